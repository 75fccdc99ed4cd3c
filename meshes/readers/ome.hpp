// The XML with which OME describes the images in a TIFF file.
#pragma once

#include <string_view>

#include "meshes/readers/image_part.hpp"

namespace feconv {

struct OmeImage {
  /// The numbers of this file's pages that hold its slices, in order. Others may lie in other files.
  std::vector<Index> pages;
  Vector3 spacing;
  std::array<std::string, 3> units;
};

/// The image that `source.dataset` names, by its name or its ID. It has no value if the description is not
/// OME's, or leaves the images to another file. Throws an InputError for channels or times as well as slices.
std::optional<OmeImage> choose_ome_image(std::string_view description, const MeshSource& source, Index pages,
                                         Index samples);

}  // namespace feconv
