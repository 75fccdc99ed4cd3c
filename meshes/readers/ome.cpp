#include "meshes/readers/ome.hpp"

#include <algorithm>
#include <map>
#include <pugixml.hpp>

#include "meshes/readers/geometry.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {
namespace {

/// Some writers give the elements a namespace's prefix.
std::vector<pugi::xml_node> ome_children(const pugi::xml_node& parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node& child : parent.children()) {
    const std::string_view whole = child.name();
    if (whole.substr(whole.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

Index ome_count(const pugi::xml_node& node, const char* name, Index absent) {
  return node.attribute(name).empty() ? absent : parse_integer(node.attribute(name).value(), name);
}

/// Each TiffData element lays a run of pages, of this file or another, on a run of slices.
std::vector<Index> ome_pages(const pugi::xml_node& pixels, std::string_view file_id,
                             const std::string& file_name, Index pages, Index samples) {
  const std::array lengths{ome_count(pixels, "SizeZ", 1), ome_count(pixels, "SizeC", 1) / samples,
                           ome_count(pixels, "SizeT", 1)};
  if (std::ranges::count_if(lengths, [](Index length) { return length > 1; }) > 1)
    refuse(
        "its pages run along several axes, such as channels or times as well as slices. Save one volume "
        "alone.");
  const Index slices = std::ranges::max(lengths);
  check_size({1, 1, slices});
  std::map<Index, Index> page_of_slice;
  bool all_here = true;
  std::vector<pugi::xml_node> runs = ome_children(pixels, "TiffData");
  if (runs.empty()) runs.emplace_back();
  for (const pugi::xml_node& run : runs) {
    const std::vector<pugi::xml_node> file = ome_children(run, "UUID");
    if (!file.empty() && file[0].child_value() != file_id &&
        file[0].attribute("FileName").value() != file_name) {
      all_here = false;
      continue;
    }
    const Index first =
        ome_count(run, "FirstZ", 0) + ome_count(run, "FirstC", 0) + ome_count(run, "FirstT", 0);
    const Index count = ome_count(run, "PlaneCount", run.attribute("IFD").empty() ? pages : 1);
    for (Index k = 0; k < std::min(count, slices); ++k)
      page_of_slice[first + k] = ome_count(run, "IFD", 0) + k;
  }
  std::vector<Index> found;
  for (const auto& [slice, page] : page_of_slice) {
    if (page >= 0 && page < pages) found.push_back(page);
  }
  if (std::ssize(found) == slices) return found;
  if (all_here) refuse_damaged(fmt::format("it announces {} slices, and holds {}", slices, found.size()));
  if (pages == 1) return {0};
  refuse(
      "it holds {} of its image's {} slices, and the others are in other files. Save it as one file, or a "
      "slice a file.",
      found.size(), slices);
}

}  // namespace

std::optional<OmeImage> choose_ome_image(std::string_view description, const MeshSource& source, Index pages,
                                         Index samples) {
  if (description.find("<OME") == std::string_view::npos &&
      description.find(":OME") == std::string_view::npos)
    return {};
  pugi::xml_document document;
  if (const auto parsed = document.load_buffer(description.data(), description.size()); !parsed)
    refuse_damaged(fmt::format("its OME description: {}", parsed.description()));
  const pugi::xml_node root = document.document_element();
  const std::vector<pugi::xml_node> images = ome_children(root, "Image");
  if (images.empty()) return {};
  std::vector<std::string> names;
  for (const pugi::xml_node& image : images) {
    const std::string name = image.attribute("Name").value();
    const std::string id = image.attribute("ID").value();
    names.push_back(name.empty() || id == source.dataset || std::ranges::count(names, name) > 0 ? id : name);
  }
  const std::vector<pugi::xml_node> pixels =
      ome_children(images[choose_dataset(names, source.dataset, "image")], "Pixels");
  if (pixels.empty()) refuse_damaged("its OME description has no Pixels");
  OmeImage image{
      ome_pages(pixels[0], root.attribute("UUID").value(), source.file.filename(), pages, samples), {}, {}};
  for (int axis = 0; axis < 3; ++axis) {
    const std::string key = fmt::format("PhysicalSize{}", "XYZ"[axis]);
    image.spacing[axis] = parse_number(pixels[0].attribute(key.c_str()).value()).value_or(no_spacing);
    image.units[axis] = pixels[0].attribute((key + "Unit").c_str()).as_string("um");
  }
  return image;
}

}  // namespace feconv
