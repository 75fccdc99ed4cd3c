// What the tests of partial voxels share.
#pragma once

#include <numeric>

#include "tests/meshes/support.hpp"

namespace feconv::image_tests {

inline Image partial_image(const Generator& generator) { return load_image({.generate = generator}).image; }

/// How much of each voxel has this label.
inline std::vector<double> shares_in(const Image& image, std::int32_t label = 1) {
  std::vector<double> shares = values_in(image);
  for (double& share : shares) share = share == label ? 1 : 0;
  for (const CutVoxel& cut : image.cuts) {
    shares[cut.voxel] = cut.other_value == label ? 1 - cut.share : shares[cut.voxel] * cut.share;
  }
  return shares;
}

inline double share_of_image(const Image& image, std::int32_t label = 1) {
  const std::vector<double> shares = shares_in(image, label);
  return std::reduce(shares.begin(), shares.end()) / static_cast<double>(shares.size());
}

inline Index3 place_of(Index voxel, const Index3& size) {
  return {voxel % size[0], voxel / size[0] % size[1], voxel / (size[0] * size[1])};
}

/// The point of the unit cell that lies `within` a voxel, from 0 to 1 along each edge.
inline Vector3 point_in(Index voxel, const Index3& size, const Vector3& within = {0.5, 0.5, 0.5}) {
  Vector3 point{};
  for (int axis = 0; axis < 3; ++axis) {
    point[axis] =
        (static_cast<double>(place_of(voxel, size)[axis]) + within[axis]) / static_cast<double>(size[axis]);
  }
  return point;
}

/// Visits evenly scattered points of a voxel: Halton's sequence.
inline void scatter_in(Index voxel, const Index3& size, int count, auto visit) {
  const auto reversed = [](int number, int base) {
    double sum = 0;
    for (double digit = 1; number > 0; number /= base) sum += (digit /= base) * (number % base);
    return sum;
  };
  for (int i = 1; i <= count; ++i)
    visit(point_in(voxel, size, {reversed(i, 2), reversed(i, 3), reversed(i, 5)}));
}

/// The cosine of the angle between a cut's normal and a line.
inline double alignment(const CutVoxel& cut, const Vector3& line) {
  const auto& [x, y, z] = cut.normal;
  return std::abs(x * line[0] + y * line[1] + z * line[2]) / std::hypot(x, y, z) /
         std::hypot(line[0], line[1], line[2]);
}

}  // namespace feconv::image_tests
