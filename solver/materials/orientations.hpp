// A material's array of orientations, read voxel by voxel.
#pragma once

#include <array>
#include <span>

#include "kernels/distributed/communicator.hpp"
#include "solver/problem.hpp"

namespace feconv {

/// Voxels with the same one share a phase. It is a unit vector with one sign for v and -v, three Euler
/// angles, or a quaternion.
using Orientation = std::array<double, 4>;

class OrientationArray {
 public:
  /// Both must outlast it. Throws an InputError unless the image has the material's array.
  OrientationArray(const Image& image, const Material& material);

  /// It has no value where the array holds none: a zero vector, or a number that is not finite.
  [[nodiscard]] std::optional<Orientation> at(Index voxel) const;

  /// Throws an InputError for Euler angles that do not look to be in their unit. Each rank passes those of
  /// its voxels.
  void check_unit(std::span<const Orientation> orientations, const Communicator& ranks) const;

  /// Its columns are the material's axes, along the image's.
  [[nodiscard]] Matrix3 rotation(const Orientation& orientation) const;

 private:
  const Material* material_;
  const float* numbers_;
  Matrix3 frame_;
};

}  // namespace feconv
