#include "meshes/readers/format.hpp"

#include <unistd.h>

#include <cerrno>

#include "meshes/readers/geometry.hpp"
#include "meshes/readers/isolation.hpp"
#include "meshes/readers/slice_folder.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/readers/voxel_buffer.hpp"

namespace feconv {
namespace {

const Format& find_format(const MeshSource& source) {
  check_readable(source.file);
  if (is_stl_part(source)) refuse("an image is needed here, and an STL part is none.");
  const bool folder = std::filesystem::is_directory(source.file);
  const Format* const named = folder ? nullptr : format_by_extension(source.file);
  if (named != nullptr && !(named->may_be_raw && source.size)) return *named;
  std::string known;
  for (const Format* format : all_formats()) {
    const bool passed_over = format->may_be_raw && source.size;
    if (format->recognises != nullptr && !passed_over && format->recognises(source.file)) return *format;
    known += format->extensions;
  }
  if (folder) return slice_folder_format(source);
  for (const Format* format : all_formats()) {
    if (format->takes_size && source.size) return *format;
  }
  refuse_unread_pictures(source.file);
  refuse(
      "its name does not tell the format. Unpack an archive first, and give mesh.size for raw voxels. "
      "The known endings are: {}.stl",
      known);
}

}  // namespace

void check_readable(const std::filesystem::path& path) {
  if (access(path.c_str(), R_OK) != 0) {
    refuse("cannot be opened: {}. A relative path starts at the config's folder.",
           std::generic_category().message(errno));
  }
  if (std::filesystem::is_directory(path)) return;
  if (!std::filesystem::is_regular_file(path)) refuse("is neither a file nor a folder.");
  if (std::filesystem::is_empty(path)) refuse("the file is empty. Copy or export it again.");
}

const Format* format_by_extension(const std::filesystem::path& path) {
  std::string name = lower_case(path.filename().string());
  if (const auto mark = name.rfind(';'); mark != std::string::npos && parse_number(name.substr(mark + 1)))
    name.resize(mark);
  for (const Format* format : all_formats()) {
    for (const std::string_view extension : split(format->extensions, " ")) {
      if (name.ends_with(extension)) return format;
    }
  }
  return nullptr;
}

const Format& format_of(const MeshSource& source) {
  return *naming_the_file(source.file, [&] { return &find_format(source); });
}

void refuse_foreign_keys(const MeshSource& source, const Format& format) {
  const auto check = [&](bool given, bool applies, std::string_view key, std::string_view owners) {
    if (given && !applies) refuse("mesh.{} is for {}, and this is {}. Remove it.", key, owners, format.name);
  };
  check(source.size.has_value(), format.takes_size, "size", "raw files");
  check(source.dtype.has_value(), format.takes_size, "dtype", "raw files");
  check(source.byte_order.has_value(), format.takes_size, "byte_order", "raw files");
  check(source.offset.has_value(), format.takes_size, "offset", "raw files");
  check(source.order == AxisOrder::xyz, format.takes_order, "order", "HDF5, NumPy and raw arrays");
  check(!source.dataset.empty(), format.takes_dataset, "dataset", "files that can hold several images");
}

ImagePart read_image_file(const MeshSource& source, const Portion& portion) {
  const Format& format = format_of(source);
  return naming_the_file(source.file, [&] {
    refuse_foreign_keys(source, format);
    ImagePart part =
        format.isolated ? read_in_isolation(format, source, portion) : format.read(source, portion);
    apply_scalings(part);
    settle_geometry(part, source.spacing);
    if (part.whole_size[2] == 1 && (format.slices || (format.recognises != nullptr && !format.may_be_raw))) {
      part.warnings.emplace_back("it holds a single slice. To read a stack of files, name their folder.");
    }
    for (std::string& warning : part.warnings) warning.insert(0, source.file.string() + ": ");
    return part;
  });
}

}  // namespace feconv
