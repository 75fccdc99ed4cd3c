// A part in an STL file, as an exact shape on a grid that fits it.
#pragma once

#include "meshes/readers/image_part.hpp"

namespace feconv {

struct StlPart {
  ExactShape shape{};
  /// The original image's whole size, geometry and warnings, without any voxels.
  ImagePart blank{};
  /// As in a LoadedImage.
  Index resolving_factor = 1;
};

/// Reads and mends `source.file`. Every rank does all of that. Throws an InputError or a ResourceError.
StlPart read_part(const MeshSource& source);

}  // namespace feconv
