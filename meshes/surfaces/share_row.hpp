// How much of each voxel of a row along x is solid. Coordinates count voxels.
#pragma once

#include "meshes/surfaces/fragments.hpp"
#include "meshes/surfaces/triangle_tree.hpp"

namespace feconv {

/// The fragments of the surface within one voxel, added up.
struct SurfaceInVoxel {
  Index x = 0;
  /// Of their area vectors; of the same, each turned to the side of those before it; and of their areas.
  SurfacePoint sum = SurfacePoint::Zero();
  SurfacePoint aligned_sum = SurfacePoint::Zero();
  double area = 0;
  int patch = 0;
  bool one_patch = true;

  /// If so, no two bodies overlap in the voxel but where both fill it.
  [[nodiscard]] bool is_one_flat_sheet() const { return one_patch && sum.norm() > 0.98 * area; }
  /// The two faces of a thin wall cancel in the plain sum.
  [[nodiscard]] SurfacePoint normal() const {
    return (2 * sum.norm() >= aligned_sum.norm() ? sum : aligned_sum).normalized();
  }
};

/// A voxel's mean winding number follows exactly from the fragments in it and before it. That is the solid's
/// share, unless the surfaces of overlapping bodies meet in the voxel. There, rays tell how much of it is
/// counted twice.
class ShareRow {
 public:
  /// The surface lies between the voxels -1 and `length`.
  ShareRow(const TriangleSurface& surface, Index length) : surface_(surface), shares_(length + 2 * margin) {}

  /// Starts anew, with the row at y and z, and sorts its fragments.
  void add_up(Index y, Index z, std::span<SurfaceFragment> fragments);
  /// Then one of these may follow.
  void unite_bodies(const TriangleTree& tree, Index rays);
  void take_centres(const TriangleTree& tree);

  /// It may lie outside 0 to 1, and then stands for the nearer of them.
  [[nodiscard]] double share(Index x) const { return shares_[x + margin]; }
  [[nodiscard]] std::span<const double> shares(Index first, Index count) const {
    return std::span(shares_).subspan(first + margin, count);
  }
  /// The voxels that the surface passes through, in ascending order.
  [[nodiscard]] std::span<const SurfaceInVoxel> crossed() const { return crossed_; }

 private:
  /// So that the row starts and ends with a voxel that the surface does not reach.
  static constexpr Index margin = 3;

  void note_fragment(const SurfaceFragment& fragment);
  void unite_in_run(std::span<const SurfaceInVoxel> run, const TriangleTree& tree, Index rays);

  const TriangleSurface& surface_;
  double y_ = 0;
  double z_ = 0;
  std::vector<double> shares_;
  std::vector<SurfaceInVoxel> crossed_;
};

}  // namespace feconv
