#include "app/output/hdf5_writer.hpp"

#include <hdf5.h>

#include <array>
#include <cerrno>
#include <vector>

#include "app/output/chunks.hpp"
#include "app/output/result_files.hpp"
#include "app/version.hpp"
#include "meshes/readers/hdf5_handle.hpp"

namespace feconv {
namespace {

/// Carries errno from a failed call to where the file's name is known.
struct Hdf5Failure : std::exception {
  int error = errno;
};

hid_t checked(hid_t status) {
  if (status < 0) throw Hdf5Failure();
  return status;
}

using Id = Hdf5Handle<checked>;

template <typename Work>
void with_file(const std::filesystem::path& path, bool create, const Work& work) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  errno = 0;
  try {
    Id file(create ? H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT)
                   : H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
    work(file.id());
    file.close();
  } catch (const Hdf5Failure& failure) {
    fail_to_write(path, failure.error);
  }
}

template <typename T>
hid_t native_type() {
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  if constexpr (sizeof(T) == 1) return std::is_signed_v<T> ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8;
  if constexpr (sizeof(T) == 2) return std::is_signed_v<T> ? H5T_NATIVE_INT16 : H5T_NATIVE_UINT16;
  return std::is_signed_v<T> ? H5T_NATIVE_INT32 : H5T_NATIVE_UINT32;
}

struct Dataset {
  std::string path;
  hid_t type = H5I_INVALID_HID;
  SlabArray array;
};

template <typename T>
Dataset dataset_of(std::string path, const T* values, int components = 1, bool nodal = false) {
  return {std::move(path), native_type<T>(), {values, sizeof(T), components, nodal}};
}

/// [z][y][x], and [component] if there are several.
void write_dataset(hid_t root, const Dataset& dataset, const Partition& partition) {
  const SlabArray& array = dataset.array;
  const Index3 size = array_size(array, partition);
  const int axes = array.components == 1 ? 3 : 4;
  std::array<hsize_t, 4> extents{static_cast<hsize_t>(size[2]), static_cast<hsize_t>(size[1]),
                                 static_cast<hsize_t>(size[0]), static_cast<hsize_t>(array.components)};
  const Id space(H5Screate_simple(axes, extents.data(), nullptr));
  extents[0] = planes_a_chunk(array, partition);
  const Id layout(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_chunk(layout.id(), axes, extents.data()));
  checked(H5Pset_shuffle(layout.id()));
  checked(H5Pset_deflate(layout.id(), 1));
  const Id link(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_create_intermediate_group(link.id(), 1));
  Id stored(
      H5Dcreate2(root, dataset.path.c_str(), dataset.type, space.id(), link.id(), layout.id(), H5P_DEFAULT));
  funnel_chunks(array, partition, [&](Index plane, std::span<const unsigned char> chunk) {
    const std::array<hsize_t, 4> corner{static_cast<hsize_t>(plane)};
    checked(H5Dwrite_chunk(stored.id(), H5P_DEFAULT, 0, corner.data(), chunk.size(), chunk.data()));
  });
  stored.close();
}

void add_datasets(const std::filesystem::path& file, const std::vector<Dataset>& datasets,
                  const Partition& partition) {
  if (!partition.ranks.first()) {
    for (const Dataset& dataset : datasets) funnel_chunks(dataset.array, partition, {});
    return;
  }
  with_file(file, false, [&](hid_t root) {
    for (const Dataset& dataset : datasets) write_dataset(root, dataset, partition);
  });
}

void write_attribute(hid_t file, const char* name, hid_t type, const Id& space, const void* value) {
  const Id attribute(H5Acreate2(file, name, type, space.id(), H5P_DEFAULT, H5P_DEFAULT));
  checked(H5Awrite(attribute.id(), type, value));
}

void make_text_type(const Id& type) {
  checked(H5Tset_size(type.id(), H5T_VARIABLE));
  checked(H5Tset_cset(type.id(), H5T_CSET_UTF8));
}

void write_root_attributes(hid_t root, const Image& image) {
  const Id text(H5Tcopy(H5T_C_S1));
  make_text_type(text);
  write_attribute(root, "feconv", text.id(), Id(H5Screate(H5S_SCALAR)),
                  static_cast<const void*>(&generator_name));
  const hsize_t three = 3;
  const Id triple(H5Screate_simple(1, &three, nullptr));
  write_attribute(root, "spacing", H5T_NATIVE_DOUBLE, triple, image.spacing.data());
  write_attribute(root, "origin", H5T_NATIVE_DOUBLE, triple, image.origin.data());
  const std::array<hsize_t, 2> square{3, 3};
  write_attribute(root, "direction", H5T_NATIVE_DOUBLE, Id(H5Screate_simple(2, square.data(), nullptr)),
                  image.direction.data());
  const char* const unit = image.unit.c_str();
  write_attribute(root, "unit", text.id(), Id(H5Screate(H5S_SCALAR)), static_cast<const void*>(&unit));
}

}  // namespace

void create_hdf5_result(const std::filesystem::path& file, const Image& image, const Partition& partition) {
  if (partition.ranks.first()) with_file(file, true, [&](hid_t root) { write_root_attributes(root, image); });
  std::visit([&](const auto& values) { add_datasets(file, {dataset_of("label", values.data())}, partition); },
             image.values);
}

void add_hdf5_case(const std::filesystem::path& file, const Partition& partition, const CaseFields& fields,
                   bool with_solid) {
  std::vector<Dataset> datasets;
  if (with_solid) datasets.push_back(dataset_of("solid", fields.solid->data()));
  for (const Field& field : fields.fields) {
    const auto describe = [&](const auto& values) {
      return dataset_of(fields.name + "/" + field.name, values.get(), field.components, field.nodal);
    };
    datasets.push_back(std::visit(describe, field.values));
  }
  add_datasets(file, datasets, partition);
}

void add_hdf5_summary(const std::filesystem::path& file, const std::string& summary) {
  with_file(file, false, [&](hid_t root) {
    const Id text(H5Tcopy(H5T_C_S1));
    make_text_type(text);
    const Id scalar(H5Screate(H5S_SCALAR));
    Id dataset(H5Dcreate2(root, "summary", text.id(), scalar.id(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    const char* characters = summary.c_str();
    checked(H5Dwrite(dataset.id(), text.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                     static_cast<const void*>(&characters)));
    dataset.close();
  });
}

bool is_hdf5_result(const std::filesystem::path& file) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  try {
    const Id root(H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    return H5Aexists(root.id(), "feconv") > 0;
  } catch (const Hdf5Failure&) {
    return false;
  }
}

}  // namespace feconv
