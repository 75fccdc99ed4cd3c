// Between an image's own axes and the world of its file.
#pragma once

#include <cmath>
#include <numbers>

#include "meshes/image.hpp"

namespace feconv {

/// The world's components of a vector that is given along the image's axes.
constexpr Vector3 to_world(const Matrix3& direction, const Vector3& along_image) {
  Vector3 result{};
  for (int k = 0; k < 9; ++k) result[k / 3] += direction[k / 3][k % 3] * along_image[k % 3];
  return result;
}

/// The reverse.
constexpr Vector3 from_world(const Matrix3& direction, const Vector3& in_world) {
  Vector3 result{};
  for (int k = 0; k < 9; ++k) result[k % 3] += direction[k / 3][k % 3] * in_world[k / 3];
  return result;
}

/// The point that lies so many voxels from the image's origin.
constexpr Vector3 point_in_world(const Image& image, Vector3 voxels) {
  for (int axis = 0; axis < 3; ++axis) voxels[axis] *= image.spacing[axis];
  Vector3 point = to_world(image.direction, voxels);
  for (int axis = 0; axis < 3; ++axis) point[axis] += image.origin[axis];
  return point;
}

/// A voxel's corner on the side of the origin.
constexpr Vector3 corner_in_world(const Image& image, const Index3& voxel) {
  return point_in_world(
      image, {static_cast<double>(voxel[0]), static_cast<double>(voxel[1]), static_cast<double>(voxel[2])});
}

/// By the right hand. It is exact for a multiple of a quarter turn.
inline Matrix3 rotation_about(int axis, double degrees) {
  int quarters = 0;
  const double rest = std::remquo(degrees, 90.0, &quarters) * std::numbers::pi / 180;
  const std::array<double, 4> cosines{std::cos(rest), -std::sin(rest), -std::cos(rest), std::sin(rest)};
  const int turn = (quarters % 4 + 4) % 4;
  const int from = (axis + 1) % 3;
  const int to = (axis + 2) % 3;
  Matrix3 rotation{};
  rotation[axis][axis] = 1;
  rotation[from][from] = rotation[to][to] = cosines[turn];
  rotation[to][from] = cosines[(turn + 3) % 4];
  rotation[from][to] = -rotation[to][from];
  return rotation;
}

}  // namespace feconv
