#include "app/output/volume_writer.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <cstring>
#include <limits>

#include "app/output/gzip_file.hpp"
#include "kernels/errors.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/voxels/values.hpp"
#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The steps along the three axes, and then the first voxel's centre, in a world with this anatomy.
std::array<Vector3, 4> affine_columns(const LoadedImage& loaded, Anatomy anatomy, double scale) {
  const Image& image = loaded.image;
  std::array<Vector3, 4> columns{{{}, {}, {}, point_in_world(image, {0.5, 0.5, 0.5})}};
  for (int i = 0; i < 3; ++i) {
    for (int axis = 0; axis < 3; ++axis) columns[axis][i] = image.direction[i][axis] * image.spacing[axis];
    // Adding zero turns -0 into 0.
    for (Vector3& column : columns)
      column[i] = column[i] * scale * signs_from_lps(loaded.anatomy)[i] * signs_from_lps(anatomy)[i] + 0.0;
  }
  return columns;
}

std::int16_t nifti_datatype(const SlabArray& array) {
  if (array.kind == NumberKind::floating) return array.value_bytes == 4 ? 16 : 64;
  constexpr std::array<std::int16_t, 3> with_sign{256, 4, 8};
  constexpr std::array<std::int16_t, 3> without{2, 512, 768};
  return (array.kind == NumberKind::signed_integer ? with_sign : without)
      .at(std::countr_zero(array.value_bytes));
}

/// NIfTI-1, with the four bytes that say that it has no extensions. Its world is always RAS.
std::vector<std::byte> nifti_header(const LoadedImage& loaded, const SlabArray& array) {
  constexpr std::size_t length = 352;
  std::vector<std::byte> header(length);
  const auto put = [&](std::size_t offset, const auto& value) {
    std::memcpy(&header[offset], &value, sizeof(value));
  };
  const auto as_short = [](auto number) { return static_cast<std::int16_t>(number); };
  // It has no code for any other unit.
  constexpr std::array<std::string_view, 4> units{"", "m", "mm", "um"};
  const std::string& own_unit = loaded.image.unit;
  const std::string_view unit = std::ranges::count(units, own_unit) > 0 ? std::string_view(own_unit) : "mm";
  const double scale = unit_factor(own_unit, unit).value_or(1);
  const std::array<Vector3, 4> columns = affine_columns(loaded, Anatomy::ras, scale);
  const bool has_components = array.components > 1;

  put(0, std::int32_t{length - 4});
  put(40, std::array<std::int16_t, 8>{as_short(has_components ? 5 : 3), 1, 1, 1, 1,
                                      as_short(array.components), 1, 1});
  put(68, as_short(has_components ? 1007 : 0));  // The intent: a vector.
  put(70, std::array{nifti_datatype(array), as_short(8 * array.value_bytes)});
  put(76, std::array<float, 8>{1, 1, 1, 1, 1, 1, 1, 1});
  put(108, std::array<float, 3>{length, 1, 0});  // Where the voxels start, and their slope and intercept.
  put(123, static_cast<std::uint8_t>(std::ranges::find(units, unit) - units.begin()));
  put(254, as_short(1));  // The sform is in the scanner's world.
  for (std::size_t i = 0; i < 3; ++i) {
    put(42 + 2 * i, as_short(loaded.partition.size[i]));
    put(80 + 4 * i, static_cast<float>(scale * loaded.image.spacing[i]));
    for (std::size_t k = 0; k < 4; ++k) put(280 + 16 * i + 4 * k, static_cast<float>(columns[k][i]));
  }
  put(344, "n+1");
  return header;
}

std::string nrrd_type(const SlabArray& array) {
  if (array.kind == NumberKind::floating) return array.value_bytes == 4 ? "float" : "double";
  return fmt::format("{}int{}", array.kind == NumberKind::signed_integer ? "" : "u", 8 * array.value_bytes);
}

std::string nrrd_header(const LoadedImage& loaded, const SlabArray& array) {
  const bool in_ras = loaded.anatomy == Anatomy::ras;
  const std::array<Vector3, 4> columns = affine_columns(loaded, in_ras ? Anatomy::ras : Anatomy::lps, 1);
  const bool has_components = array.components > 1;
  const auto vector = [&](std::size_t k) { return fmt::format("({})", fmt::join(columns[k], ",")); };
  const std::string& unit = loaded.image.unit;
  return fmt::format("NRRD0004\ntype: {}\ndimension: {}\nsizes: {}{}\nkinds: domain domain domain{}\n",
                     nrrd_type(array), has_components ? 4 : 3, fmt::join(loaded.partition.size, " "),
                     has_components ? fmt::format(" {}", array.components) : "",
                     has_components ? " list" : "") +
         fmt::format("space: {}-superior\nspace directions: {} {} {}{}\nspace origin: {}\n",
                     in_ras ? "right-anterior" : "left-posterior", vector(0), vector(1), vector(2),
                     has_components ? " none" : "", vector(3)) +
         (unit.empty() ? "" : fmt::format("space units: \"{0}\" \"{0}\" \"{0}\"\n", unit)) +
         "endian: little\nencoding: gzip\n\n";
}

void append_component(GzipFile& file, const SlabArray& array, Index voxels, int component) {
  const auto at_once = static_cast<Index>(GzipFile::part_bytes() / array.value_bytes);
  std::vector<std::byte> part;
  for (Index first = 0; first < voxels; first += at_once) {
    const Index count = std::min(at_once, voxels - first);
    const auto* tuples = static_cast<const std::byte*>(array.read(first, count));
    if (array.components == 1) {
      file.append({tuples, count * array.value_bytes});
      continue;
    }
    part.resize(count * array.value_bytes);
#pragma omp parallel for
    for (Index k = 0; k < count; ++k)
      std::memcpy(&part[k * array.value_bytes],
                  tuples + k * array.tuple_bytes() + component * array.value_bytes, array.value_bytes);
    file.append(part);
  }
  file.gather();
}

}  // namespace

void check_volume_size(VolumeFormat format, const Index3& size) {
  constexpr Index most = std::numeric_limits<std::int16_t>::max();
  if (format == VolumeFormat::nifti && std::ranges::max(size) > most) {
    throw InputError(fmt::format(
        "a NIfTI file holds at most {} voxels along an axis, and the image has {}. Write NRRD instead.", most,
        describe(size)));
  }
}

void write_volume(const std::filesystem::path& file, VolumeFormat format, const LoadedImage& loaded,
                  const SlabArray& array) {
  const Communicator& ranks = loaded.partition.ranks;
  GzipFile packed(file, format == VolumeFormat::nrrd ? nrrd_header(loaded, array) : "", ranks);
  if (format == VolumeFormat::nifti && ranks.first()) packed.append(nifti_header(loaded, array));
  for (int component = 0; component < array.components; ++component)
    append_component(packed, array, product(loaded.image.size), component);
  packed.finish();
}

}  // namespace feconv
