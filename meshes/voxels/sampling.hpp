// How an exact shape becomes voxels: on whichever grid the transforms and the ranks leave to this rank.
#pragma once

#include <functional>

#include "meshes/image.hpp"
#include "meshes/voxels/voxel_type.hpp"

namespace feconv {

/// The config's `mesh.voxels`: whether a cut voxel counts by its share, or is all of what its centre is.
enum class Voxels { partial, whole };

/// A voxel that lacks less than this share of being all of one value is not cut.
inline constexpr double negligible_share = 1e-6;

/// A box of voxels, placed in the original image: the one before `crop`, `refine` and `coarsen`. Lengths are
/// whole numbers of ticks, so that they are exact.
struct SampleGrid {
  Index3 size{};
  /// The outer corner of the first voxel, from that of the original image.
  Index3 corner{};
  /// The edge of a voxel, and that of a voxel of the original image.
  Index edge = 1;
  Index original_edge = 1;

  /// Where voxel `i` begins along an axis, in voxels of the original image.
  [[nodiscard]] double face(int axis, Index i) const {
    return static_cast<double>(corner[axis] + i * edge) / static_cast<double>(original_edge);
  }
};

/// A shape that can be sampled on any grid. A voxel's result must not depend on which others the grid has.
struct ExactShape {
  VoxelType type = VoxelType::uint8;
  /// Sets the `values` of an image of the grid's size, which come as zeros of `type`, and its `cuts`.
  std::function<void(const SampleGrid&, Image&)> sample{};
};

}  // namespace feconv
