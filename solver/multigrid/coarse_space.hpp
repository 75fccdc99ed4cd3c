// What a hierarchy of coarse levels is built on.
#pragma once

#include <limits>

#include "solver/discretization/device_model.hpp"

namespace feconv {

/// The most voxels that a brick of the first level has along an axis.
inline constexpr int brick_edge = 4;
inline constexpr Index3 largest_brick{brick_edge, brick_edge, brick_edge};

/// How a hierarchy sees the voxels' stiffness, which is taken over that of the stiffest. The default sees all
/// of them as they are.
struct StiffnessWindow {
  /// A softer voxel has no element.
  double least = 0;
  /// A stiffer one is softened to this.
  double most = std::numeric_limits<double>::infinity();

  [[nodiscard]] FECONV_INLINE VoxelMaterial material(const ModelView& model, const Index3& voxel) const {
    const VoxelMaterial actual = model.material(voxel);
    const double stiffness = model.stiffness(actual);
    if (stiffness < least) return {0, 0};
    return {actual.phase, stiffness > most ? actual.modulus * most / stiffness : actual.modulus};
  }
};

/// A *speck* is a body whose elements all meet in one node. Its level resolves it, and in a larger brick its
/// corners would act so much alike that rounding could throw it about. So it has no coarser elements.
enum class Specks {
  /// It is free or held, and the smoother finds all of its motion that matters.
  dropped,
  /// It lies on soft springs, and its rigid motion is solved for on the first coarse level that drops it.
  on_springs
};

struct CoarseSpace {
  /// In voxels, up to `largest_brick`.
  Index3 brick = largest_brick;
  StiffnessWindow window{};
  Specks specks = Specks::dropped;
};

}  // namespace feconv
