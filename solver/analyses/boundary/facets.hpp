// Faces of the solid's voxels, on which a load is spread by area.
//
// Those of a face of the box, a surface or a material's end are found by looking inwards from one side of the
// image: each column of voxels gives the outer face of its first solid voxel, if that lies within a range of
// depths. A facet goes to the rank that has its voxel. The functions that take voxels are collective.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "solver/analyses/specimen/voxel_sets.hpp"
#include "solver/problem.hpp"

namespace feconv::analyses {

struct Facet {
  Index3 voxel{};
  /// Its normal, and the index of its nodes along that.
  int axis = 0;
  Index plane = 0;
  /// How much of it is solid.
  double share = 1;

  /// The indices of one of its four nodes, before any periodic wrap.
  [[nodiscard]] Index3 corner(int number) const;
  [[nodiscard]] std::array<Index, 4> corners(const Index3& node_counts) const;
  [[nodiscard]] Vector3 centre(const Vector3& spacing) const;
};

using Facets = std::vector<Facet>;

inline double face_area(const Model& model, int axis) {
  return model.spacing[(axis + 1) % 3] * model.spacing[(axis + 2) % 3];
}

/// The corners of all ranks' facets that lie in this rank's slab, ascending. Collective.
std::vector<Index> nodes_of(const Facets& facets, const Model& model);

/// How many layers of voxels lie between a face of the box and the nearest of these voxels.
Index gap_before(const VoxelRuns& voxels, const Face& side);

/// The outer face of the first voxel in each column, looking in from `side`. Only the depths from `nearest`
/// to `farthest` are searched.
Facets first_seen(const VoxelRuns& voxels, const Face& side, Index nearest, Index farthest);

/// It has no value unless the box is flat along one axis alone.
std::optional<Facets> facets_in_flat_box(const VoxelRuns& voxels, const NodeBox& box);

}  // namespace feconv::analyses
