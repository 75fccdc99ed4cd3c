// Scanco's ISQ: a header in blocks of 512 bytes, then 16-bit attenuation values.
#include <bit>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/scanco.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

constexpr Index isq_block_bytes = 512;

/// A VAX double has its four words in reverse order, and is a quarter of the IEEE one with the same bits.
double vax_double_at(std::string_view bytes, Index offset) {
  std::uint64_t bits = 0;
  for (Index word = 0; word < 4; ++word)
    bits = bits << 16 | number_at<std::uint16_t>(bytes, offset + 2 * word);
  return std::bit_cast<double>(bits) / 4;
}

/// The further blocks begin with a directory, which may follow a block named MultiHeader. Each of its entries
/// names a part and counts that part's blocks.
std::optional<Calibration> isq_calibration(std::string_view blocks, Index mu_scaling) {
  constexpr Index entry_bytes = 128;
  constexpr Index calibration_bytes = 2 * isq_block_bytes;
  if (std::ssize(blocks) < isq_block_bytes + calibration_bytes) return {};
  const auto is_named = [&](Index entry, std::string_view name) {
    return blocks.substr(entry + 8).starts_with(name);
  };
  const Index directory = is_named(0, "MultiHeader") ? isq_block_bytes : 0;
  Index part = directory + isq_block_bytes;
  for (Index entry = directory; entry < directory + isq_block_bytes; entry += entry_bytes) {
    if (part < 0 || part + calibration_bytes > std::ssize(blocks)) break;
    if (is_named(entry, "Calibration")) {
      return scanco_calibration(static_cast<double>(mu_scaling),
                                {vax_double_at(blocks, part + 664), vax_double_at(blocks, part + 672)},
                                blocks.substr(part + 648, 16));
    }
    part += isq_block_bytes * number_at<std::int32_t>(blocks, entry + 24);
  }
  return {};
}

ImagePart read_isq(const MeshSource& source, const Portion& portion) {
  ByteStream stream(source.file);
  const std::string header = stream.read_exactly(isq_block_bytes);
  const auto field = [&](Index offset) { return Index{number_at<std::int32_t>(header, offset)}; };
  constexpr Index short_integers = 3;
  if (!header.starts_with("CTDATA-HEADER_V1") || field(16) != short_integers) {
    refuse_damaged("it does not start like an ISQ file");
  }
  const Index3 size{field(44), field(48), field(52)};
  const std::string further_blocks = stream.read_exactly(field(508) * isq_block_bytes);
  ImagePart part = stream.read_voxels({size, VoxelType::int16}, portion);
  part.calibration = isq_calibration(further_blocks, field(88));
  Vector3 spacing{};
  for (int axis = 0; axis < 3; ++axis) {
    // The whole image's length gives more digits than the slice thickness, which is rounded as well.
    const auto micrometres = static_cast<double>(field(56 + 4 * axis));
    spacing[axis] = micrometres / (1000 * static_cast<double>(size[axis]));
  }
  set_spacing(part, spacing, "mm");
  return part;
}

}  // namespace

extern const Format isq_format{.name = "a Scanco ISQ file", .extensions = ".isq ", .read = read_isq};

}  // namespace feconv
