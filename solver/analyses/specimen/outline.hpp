// The shape of a sample as it is seen along an axis: what a tight, rigid sleeve around it would enclose.
#pragma once

#include <optional>
#include <vector>

#include "meshes/voxels/hull.hpp"
#include "solver/analyses/specimen/voxel_sets.hpp"

namespace feconv::analyses {

/// A convex set of the image's columns of voxels along `axis`.
struct Outline {
  int axis = 2;
  /// For each index along `row_axis()`, the columns along `column_axis()` that it holds.
  std::vector<Interval> rows{};

  [[nodiscard]] int column_axis() const { return plane_axes(axis)[0]; }
  [[nodiscard]] int row_axis() const { return plane_axes(axis)[1]; }
  [[nodiscard]] Index columns() const;
  [[nodiscard]] bool fills(const Index3& size) const { return columns() * size[axis] == product(size); }
  /// For each index along the third axis, the interval that it holds along `across`.
  [[nodiscard]] std::vector<Interval> lines(int across, const Index3& size) const;
};

/// The convex hull of the voxels' shadow, such as a core's circle. A porous block leaves gaps at its edges,
/// and a lattice's cell at its corners: their outline is the whole rectangle around them. A box that was
/// `trimmed` to the voxels is no cell. Collective.
Outline find_outline(const VoxelRuns& voxels, int axis, bool trimmed);

/// If the voxels are a core or a block with void all round it, the largest box that lies inside. Collective.
std::optional<VoxelBox> box_inside_core(const VoxelRuns& voxels);

}  // namespace feconv::analyses
