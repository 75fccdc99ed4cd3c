// VGStudio's .vgi, as Nikon's scanners write it too: sections of text that describe a raw volume beside it.
#include <map>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

/// By section and key in lower case, such as "[file1]size". Of several objects' entries, the first counts.
using VgiEntries = std::map<std::string, std::string>;

VgiEntries read_vgi_entries(const std::filesystem::path& file) {
  VgiEntries entries;
  std::string section;
  ByteStream stream(file);
  while (const std::optional<std::string> line = stream.read_line()) {
    const std::string_view text = trimmed_text(*line);
    if (text.starts_with('[') || text.starts_with('{')) section = lower_case(text);
    if (section == "[file2]" || section == "{volume2}")
      refuse("it joins several files or volumes. Export one volume as a single raw file.");
    if (const auto mark = text.find('='); mark != std::string_view::npos)
      entries.emplace(section + lower_case(trimmed_text(text.substr(0, mark))),
                      trimmed_text(text.substr(mark + 1)));
  }
  return entries;
}

/// [representation] has the type that VGStudio converts to, and only [file1] the one that is stored.
VoxelLayout vgi_layout(VgiEntries& entries) {
  const std::string type = lower_case(entries["[file1]datatype"]);
  const char integer_kind = type.starts_with("unsigned") ? 'u' : 'i';
  const char kind = type == "float" ? 'f' : (type.ends_with("integer") ? integer_kind : '?');
  const std::string order = lower_case(entries["[file1]byteorder"] + entries["[file1]endian"]);
  return {parse_integers(entries["[file1]size"], "Size"),
          voxel_type(kind, parse_integer(entries["[file1]bitsperelement"], "BitsPerElement") / 8),
          order.starts_with("big") ? ByteOrder::big : ByteOrder::little};
}

Crop vgi_region(VgiEntries& entries, const Index3& size) {
  if (!entries.contains("[file1]regionofinterestend")) return {{}, size};
  Crop box{parse_integers(entries["[file1]regionofintereststart"], "RegionOfInterestStart"),
           parse_integers(entries["[file1]regionofinterestend"], "RegionOfInterestEnd")};
  for (int axis = 0; axis < 3; ++axis) {
    // The end is the last voxel, but some writers give the size.
    box.size[axis] = std::min(box.size[axis] + 1, size[axis]) - box.from[axis];
    if (box.from[axis] < 0 || box.size[axis] < 1) refuse_damaged("its region of interest is empty");
  }
  return box;
}

ImagePart read_vgi(const MeshSource& source, const Portion& portion) {
  VgiEntries entries = read_vgi_entries(source.file);
  if (const std::string kind = lower_case(entries["[file1]fileformat"]); !kind.empty() && kind != "raw")
    refuse("its voxels are not in a raw file. Name their own file or folder in mesh.file.");
  const VoxelLayout layout = vgi_layout(entries);
  const std::string& skip = entries["[file1]skipheader"];
  const std::filesystem::path file = detached_file(source.file, entries["[file1]name"]);
  ByteStream stream(file, has_gzip_name(file));
  stream.skip(skip.empty() ? 0 : parse_integer(skip, "SkipHeader"));
  ImagePart part = read_box(layout.size, vgi_region(entries, layout.size), portion,
                            [&](const Portion& stored) { return stream.read_voxels(layout, stored); });
  if (const Index extra = stream.finish(); extra > 0)
    part.warnings.push_back(fmt::format("{} bytes follow its voxels. Check Size and BitsPerElement.", extra));
  set_spacing(part, parse_triple(entries["[geometry]resolution"]).value_or(Vector3{no_spacing}),
              entries["[geometry]unit"]);
  return part;
}

}  // namespace

extern const Format vgi_format{.name = "a VGStudio file", .extensions = ".vgi ", .read = read_vgi};

}  // namespace feconv
