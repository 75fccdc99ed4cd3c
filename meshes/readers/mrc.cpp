// MRC, as electron tomography and IMOD write it: a header of 256 words, further bytes, then the voxels.
#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

constexpr Index mrc_header_bytes = 1024;

/// The first word of each field, counted from 0. Triples start there.
enum MrcWord {
  mrc_size = 0,
  mrc_mode = 3,
  mrc_start = 4,
  mrc_samples = 7,
  mrc_cell = 10,
  mrc_angles = 13,
  mrc_axes = 16,
  mrc_further_bytes = 23,
  mrc_imod_stamp = 38,
  mrc_imod_flags = 39,
  mrc_origin = 49,
  mrc_stamp = 52
};

struct MrcHeader {
  std::string bytes;
  /// Old files have no stamp for it, but a mode is a small number, and so is the first axis.
  ByteOrder order = (number_at<std::uint32_t>(bytes, std::size_t{4} * mrc_mode) |
                     number_at<std::uint32_t>(bytes, std::size_t{4} * mrc_axes)) < 256
                        ? ByteOrder::little
                        : ByteOrder::big;

  [[nodiscard]] Index integer(int word) const {
    return number_at<std::int32_t>(bytes, std::size_t{4} * word, order);
  }
  [[nodiscard]] double real(int word) const {
    return as_decimal(number_at<float>(bytes, std::size_t{4} * word, order));
  }
  [[nodiscard]] bool by_imod() const {
    return bytes.substr(std::size_t{4} * mrc_imod_stamp, 4) == (order == ByteOrder::little ? "IMOD" : "DOMI");
  }
};

VoxelType mrc_type(const MrcHeader& header) {
  switch (header.integer(mrc_mode)) {
    case 0:
      // The standard's bytes are signed. IMOD's are only if it says so.
      return header.by_imod() && (header.integer(mrc_imod_flags) & 1) == 0 ? VoxelType::uint8
                                                                           : VoxelType::int8;
    case 1:
      return VoxelType::int16;
    case 2:
      return VoxelType::float32;
    case 6:
      return VoxelType::uint16;
    case 12:
      return VoxelType::float16;
    default:
      refuse("its voxels have the mode {}, which feconv does not read. Save it with mode 0, 1, 2, 6 or 12.",
             header.integer(mrc_mode));
  }
}

/// The cell and the origin are along the world's axes, and each of the image's axes is one of those.
void place_mrc(ImagePart& part, const MrcHeader& header) {
  const bool has_origin =
      header.real(mrc_origin) != 0 || header.real(mrc_origin + 1) != 0 || header.real(mrc_origin + 2) != 0;
  Vector3 spacing{};
  Vector3 centre{};
  AxisVectors axes{};
  for (int axis = 0; axis < 3; ++axis) {
    const Index named = header.integer(mrc_axes + axis);
    const int world = named >= 1 && named <= 3 ? static_cast<int>(named) - 1 : axis;
    if (const double angle = header.real(mrc_angles + axis); angle != 0 && std::abs(angle - 90) > 0.05)
      refuse("its grid is sheared: its cell has an angle of {} degrees. Resample it to a square grid.",
             angle);
    const double edge = header.real(mrc_cell + world);
    const auto samples = static_cast<double>(header.integer(mrc_samples + world));
    spacing[axis] = edge > 0 && samples > 0 ? to_digits(edge / samples, 7) : no_spacing;
    axes[axis] = upright[world];
    // IMOD counts the origin the other way, unless it says that it follows the standard.
    const double sign = header.by_imod() && (header.integer(mrc_imod_flags) & 4) == 0 ? -1 : 1;
    centre[world] = has_origin ? sign * header.real(mrc_origin + world)
                               : static_cast<double>(header.integer(mrc_start + axis)) * spacing[axis];
  }
  set_spacing(part, spacing, "angstrom");
  set_direction(part, axes);
  set_origin(part, centre, Anchor::centre);
}

ImagePart read_mrc(const MeshSource& source, const Portion& portion) {
  ByteStream stream(source.file, has_gzip_name(source.file));
  const MrcHeader header{stream.read_exactly(mrc_header_bytes)};
  stream.skip(header.integer(mrc_further_bytes));
  const Index3 size{header.integer(mrc_size), header.integer(mrc_size + 1), header.integer(mrc_size + 2)};
  ImagePart part = stream.read_voxels({size, mrc_type(header), header.order}, portion);
  stream.finish();
  place_mrc(part, header);
  return part;
}

/// Its other endings, such as .rec and .map, are also those of other formats.
bool recognises_mrc(const std::filesystem::path& path) {
  constexpr Index stamp_end = 4 * mrc_stamp + 4;
  return std::filesystem::is_regular_file(path) && file_head(path, stamp_end).rfind("MAP ") == stamp_end - 4;
}

}  // namespace

extern const Format mrc_format{.name = "an MRC file",
                               .extensions = ".mrc .mrc.gz .map.gz ",
                               .read = read_mrc,
                               .recognises = recognises_mrc,
                               .may_be_raw = true};

}  // namespace feconv
