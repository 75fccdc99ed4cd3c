// An image that accompanies another, as a mask does.
#pragma once

#include "meshes/readers/image_part.hpp"

namespace feconv {

/// One way to take the numbers of a second header in the first one's world.
struct WorldReading {
  /// From the first world's coordinates to the second's.
  Vector3 factors;
  /// In the second image's voxels.
  double shift;
};

/// The first is the one that the formats prescribe, where a header that does not name its world or its unit
/// has LPS and millimetres, as in ITK. The others are those of converters, which copy numbers between
/// headers.
std::vector<WorldReading> world_readings(const ImagePart& first, const ImagePart& second);

/// The indices of a point in the second image, which are whole at its voxels' centres.
Vector3 index_in(const Image& second, const Vector3& in_first_world, const WorldReading& reading);

/// Its size and its place, for messages.
std::string describe_grid(const ImagePart& part);

/// Reads `source` onto the grid and the layers of `first`, with 0 where it does not reach. If both files have
/// a geometry, the headers place it: flipped, permuted, shifted or cropped. Otherwise it matches by index.
/// Only the result's values and warnings are set. Throws an InputError if its voxels do not coincide with the
/// first one's.
ImagePart read_second_image(const MeshSource& source, const ImagePart& first, double memory);

}  // namespace feconv
