#include "app/output/vti_writer.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <future>
#include <numeric>

#include "app/output/result_files.hpp"
#include "app/output/vti_header.hpp"
#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

/// Replaces each tuple by change(tuple): in place, unless someone else holds the values too.
template <typename T, typename Change>
void change_tuples(std::shared_ptr<T[]>& values, const Field& field, const Change& change) {
  const Index count = product(field.size) * field.components;
  const std::shared_ptr<T[]> result =
      values.use_count() == 1 ? values : std::make_unique_for_overwrite<T[]>(static_cast<std::size_t>(count));
  const Index width = field.components;
#pragma omp parallel for
  for (Index i = 0; i < count; i += width) std::ranges::copy(change(values.get() + i), result.get() + i);
  values = result;
}

/// VTK takes the components of vectors and tensors along the world's axes, however the grid is turned.
void vectors_to_world(Field& field, const Matrix3& direction) {
  if (field.components != 3 || direction == upright) return;
  const auto turn = [&]<typename T>(std::shared_ptr<T[]>& values) {
    change_tuples(values, field, [&](const T* v) {
      const Vector3 turned = to_world(direction, {v[0], v[1], v[2]});
      return std::array{static_cast<T>(turned[0]), static_cast<T>(turned[1]), static_cast<T>(turned[2])};
    });
  };
  std::visit(turn, field.values);
}

/// The rows and columns of XX, YY, ZZ, XY, YZ and XZ.
constexpr std::array<std::array<int, 2>, 6> vtk_tensor_entries{
    {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}}};

/// The matrix that takes a six-vector along the image's axes to VTK's along the world's.
Matrix6 vtk_tensor_map(const Matrix3& direction, double shear_factor) {
  Matrix6 map{};
  for (int row = 0; row < 6; ++row) {
    const auto [i, j] = vtk_tensor_entries[row];
    for (int k = 0; k < 9; ++k)
      map[row][voigt(k / 3, k % 3)] +=
          direction[i][k / 3] * direction[j][k % 3] * (k / 3 == k % 3 ? 1 : shear_factor);
  }
  return map;
}

void tensors_to_world(Field& field, const Matrix3& direction) {
  if (field.components != 6) return;
  const auto turn = [&]<typename T>(std::shared_ptr<T[]>& values) {
    const T shear = field.name == "strain" ? 0.5 : 1;
    if (direction == upright) {
      return change_tuples(values, field, [&](const T* t) {
        return std::array{t[0], t[1], t[2], shear * t[5], shear * t[3], shear * t[4]};
      });
    }
    const Matrix6 map = vtk_tensor_map(direction, shear);
    change_tuples(values, field, [&](const T* t) {
      std::array<T, 6> turned{};
      for (int row = 0; row < 6; ++row)
        turned[row] = static_cast<T>(std::inner_product(t, t + 6, map[row].begin(), 0.0));
      return turned;
    });
  };
  std::visit(turn, field.values);
}

/// The values of vtkGhostType.
std::vector<std::uint8_t> hidden_cells(const std::vector<std::uint8_t>& solid) {
  constexpr std::uint8_t hidden = 32;
  std::vector<std::uint8_t> ghosts(solid.size());
#pragma omp parallel for
  for (std::size_t i = 0; i < solid.size(); ++i) ghosts[i] = solid[i] != 0 ? 0 : hidden;
  return ghosts;
}

/// In the order of the file.
std::vector<VtkArray> list_arrays(const Image& image, const CaseFields& fields, bool has_void) {
  std::vector<VtkArray> arrays{
      std::visit([](const auto& values) { return vtk_array("label", values.data()); }, image.values)};
  for (const Field& field : fields.fields) {
    const auto describe = [&](const auto& values) {
      return vtk_array(field.name, values.get(), field.components, field.nodal);
    };
    arrays.push_back(std::visit(describe, field.values));
  }
  if (has_void) arrays.push_back(vtk_array("vtkGhostType", fields.solid->data()));
  return arrays;
}

void write_piece(const std::filesystem::path& file, const Image& image, const Partition& partition,
                 const std::vector<VtkArray>& arrays, CaseFields& fields, bool has_void) {
  std::ofstream stream(file, std::ios::binary);
  if (!(stream << vti_header(image, partition, arrays))) fail_to_write(file, errno);
  auto array = arrays.begin();
  const auto append = [&](const void* values) {
    const std::uint64_t bytes = vtk_array_bytes(*array++, image.size);
    stream.write(reinterpret_cast<const char*>(&bytes), sizeof(bytes));
    stream.write(static_cast<const char*>(values), static_cast<std::streamsize>(bytes));
    if (!stream) fail_to_write(file, errno);
  };
  const auto append_field = [&](const Field& field) {
    std::visit([&](const auto& values) { append(values.get()); }, field.values);
  };
  for (Field& field : fields.fields) vectors_to_world(field, image.direction);
  // A second thread writes the arrays before the first tensor, while this one reorders the tensors.
  const auto tensor = std::ranges::find(fields.fields, 6, &Field::components);
  std::future<void> front = std::async(std::launch::async, [&] {
    std::visit([&](const auto& values) { append(values.data()); }, image.values);
    std::for_each(fields.fields.begin(), tensor, append_field);
  });
  std::for_each(tensor, fields.fields.end(), [&](Field& field) { tensors_to_world(field, image.direction); });
  const std::vector<std::uint8_t> ghosts =
      has_void ? hidden_cells(*fields.solid) : std::vector<std::uint8_t>();
  front.get();
  std::for_each(tensor, fields.fields.end(), append_field);
  if (has_void) append(ghosts.data());
  stream << vti_footer;
  stream.close();
  if (!stream) fail_to_write(file, errno);
}

}  // namespace

std::vector<std::string> vtk_files(const std::string& name, int ranks) {
  if (ranks == 1) return {name + ".vti"};
  std::vector<std::string> files(ranks + 1, name + ".pvti");
  for (int rank = 0; rank < ranks; ++rank) files[rank] = piece_file(name, rank, ranks);
  return files;
}

void write_vtk(const std::filesystem::path& folder, const Image& image, const Partition& partition,
               CaseFields fields, bool has_void) {
  const Communicator& ranks = partition.ranks;
  const std::vector<std::string> files = vtk_files(fields.name, ranks.count());
  const std::vector<VtkArray> arrays = list_arrays(image, fields, has_void);
  write_piece(folder / files[ranks.rank()], image, partition, arrays, fields, has_void);
  if (!ranks.alone() && ranks.first()) {
    write_text_file(folder / files.back(), pvti_text(fields.name, image, partition, arrays));
  }
}

}  // namespace feconv
