// Adds up the solid and its surface in a voxel, from the boxes that the voxel is split into.
#pragma once

#include "meshes/generators/microstructure.hpp"

namespace feconv::shapes {

/// A box is split until the surface turns by no more than this angle along its edge. That keeps a voxel's
/// share within 0.01, and the solid's volume within a few parts in 10,000.
inline constexpr double voxel_bend = 0.171;

class SolidTally {
 public:
  void add_solid(const Box& box, double share = 1) { solid_ += box.weight * share; }
  /// A piece of the surface, which has `share` of the box on one side. The normal may have any length.
  void add_surface(const Box& box, double share, const Vector3& normal);

  [[nodiscard]] double solid() const { return solid_; }
  /// The solid is label 1, and the rest 0.
  [[nodiscard]] Content content(const Box& voxel) const;

 private:
  double solid_ = 0;
  /// The orientation tensor: the sum of n n' over the surface. Opposite faces add up in it, where their
  /// normals would cancel.
  Matrix3 orientation_{};
};

}  // namespace feconv::shapes
