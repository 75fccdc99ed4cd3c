// Bare voxels, gzipped or not. The config says what a header would.
#include <fmt/ranges.h>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

/// Keys for the config, from a name such as rock_300x200x100_uint16.raw. Empty if it holds no size.
std::string keys_from_name(const std::filesystem::path& file) {
  const std::string name = lower_case(file.filename().string());
  std::string keys;
  for (const std::string_view word : split(name, "abcdefghijklmnopqrstuvwyz_-. ()[]")) {
    if (const auto size = parse_triple(word, "x"))
      keys = fmt::format("{} voxels: size: [{}]", fmt::join(*size, " x "), fmt::join(*size, ", "));
  }
  for (const auto& [type_name, type] : voxel_type_names) {
    if (!keys.empty() && std::ranges::count(split(name, "_-. "), type_name) > 0)
      keys += fmt::format(", dtype: {}", type_name);
  }
  return keys;
}

[[noreturn]] void refuse_without_size(const std::filesystem::path& file) {
  const std::string keys = keys_from_name(file);
  refuse(
      "a raw file does not say its size. Give mesh.size: [x, y, z], and mesh.dtype unless it is uint8.{} If "
      "it has "
      "a header (.hdr, .mhd, .nhdr, .vgi), name that in mesh.file.",
      keys.empty() ? "" : fmt::format(" Its name suggests {}.", keys));
}

ImagePart read_raw(const MeshSource& source, const Portion& portion) {
  if (!source.size) refuse_without_size(source.file);
  const Index offset = source.offset.value_or(0);
  if (offset < 0) refuse("mesh.offset counts the bytes before the voxels, and cannot be {}.", offset);
  const Index3 size = *source.size;
  check_size(size);
  VoxelLayout layout{.type = source.dtype.value_or(VoxelType::uint8),
                     .byte_order = source.byte_order.value_or(ByteOrder::little),
                     .order = source.order.value_or(AxisOrder::zyx)};
  layout.size = layout.turned(size);

  const bool compressed = has_gzip_name(source.file);
  ByteStream stream(source.file, compressed);
  const Index skipped = stream.skip(offset);
  const auto check_length = [&](Index held) {
    if (held == layout.bytes()) return;
    refuse("it {} {} bytes, but {} voxels of {}{} need {:.0f}. Check mesh.size, mesh.dtype and mesh.offset.",
           compressed ? "unpacks to" : "has", skipped + held, describe(size), name_of(layout.type),
           offset > 0 ? fmt::format(" after an offset of {}", offset) : "",
           static_cast<double>(offset) + static_cast<double>(layout.bytes()));
  };
  if (!compressed) check_length(static_cast<Index>(std::filesystem::file_size(source.file)) - skipped);
  try {
    ImagePart part = stream.read_voxels(layout, portion);
    check_length(layout.bytes() + stream.finish());
    return part;
  } catch (const ShortFile& error) {
    check_length(static_cast<Index>(error.held_bytes));
    throw;
  }
}

}  // namespace

extern const Format raw_format{.name = "a raw file",
                               .extensions = ".raw .raw.gz .bin .bin.gz .dat .img .vol ",
                               .read = read_raw,
                               .takes_size = true,
                               .takes_order = true};

}  // namespace feconv
