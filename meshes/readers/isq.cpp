// Scanco's ISQ: a header in blocks of 512 bytes, then 16-bit attenuation values.
#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

ImagePart read_isq(const MeshSource& source, const Portion& portion) {
  constexpr Index block_bytes = 512;
  ByteStream stream(source.file);
  const std::string header = stream.read_exactly(block_bytes);
  const auto field = [&](Index offset) { return Index{number_at<std::int32_t>(header, offset)}; };
  constexpr Index short_integers = 3;
  if (!header.starts_with("CTDATA-HEADER_V1") || field(16) != short_integers) {
    refuse_damaged("it does not start like an ISQ file");
  }
  const Index3 size{field(44), field(48), field(52)};
  const Index further_blocks = field(508);
  stream.skip(further_blocks * block_bytes);
  ImagePart part = stream.read_voxels({size, VoxelType::int16}, portion);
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
