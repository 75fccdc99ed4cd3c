// Cutting a surface along the faces of voxels. Coordinates count voxels, so those faces lie at whole numbers.
#pragma once

#include "meshes/surfaces/surface.hpp"

namespace feconv {

/// What of one triangle lies in one voxel.
struct SurfaceFragment {
  Index x = 0;
  int triangle = 0;
  /// False if it lies on the voxel's lower face along x.
  bool cuts_voxel = true;
  /// Its area vector times the triangle's weight.
  SurfacePoint area = SurfacePoint::Zero();
  /// What it adds to the voxel's mean winding number. To each later voxel of the row it adds -area.x().
  double winding_within = 0;
};

/// Adds a triangle's fragments in the layer `z` to `rows`, the first of which is at `first_y`.
void cut_into_fragments(const TriangleSurface& surface, int triangle, Index z, Index first_y,
                        std::span<std::vector<SurfaceFragment>> rows);

/// The first and the last voxel that the stretch from `low` to `high` passes through. A point on a face is in
/// the voxel above it.
inline std::pair<Index, Index> voxels_between(double low, double high) {
  const auto first = static_cast<Index>(std::floor(low));
  return {first, std::max(first, static_cast<Index>(std::ceil(high)) - 1)};
}

}  // namespace feconv
