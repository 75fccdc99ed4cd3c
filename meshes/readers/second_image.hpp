// An image that accompanies another, as a mask does.
#pragma once

#include "meshes/readers/image_part.hpp"

namespace feconv {

/// Reads `source` onto the grid and the layers of `first`, with 0 where it does not reach. If both files have
/// a geometry, the headers place it: flipped, permuted, shifted or cropped. Otherwise it matches by index.
/// Only the result's values and warnings are set. Throws an InputError if its voxels do not coincide with the
/// first one's.
ImagePart read_second_image(const MeshSource& source, const ImagePart& first, double memory);

}  // namespace feconv
