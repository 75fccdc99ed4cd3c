// Connected-component labelling of a set of voxels, across the periodic wrap where there is one.
//
// The sections of voxel_runs.hpp are the vertices of a graph, and the voxel faces between them are its edges
// ("joints"). A union-find gives the components. Each joint also records which periodic copy it leads to, so
// that a component can be unwrapped into one contiguous shape. A cycle whose shifts do not sum to zero shows
// that the component joins its own periodic copy: it percolates, and that sum is one of its periods.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/distributed/shared_groups.hpp"
#include "meshes/connectivity/voxel_runs.hpp"
#include "meshes/voxels/hull.hpp"

namespace feconv {

/// A step from the box to one of its periodic copies, in box lengths along each axis.
struct CellShift {
  std::array<std::int32_t, 3> steps{};

  friend CellShift operator+(CellShift a, const CellShift& b) {
    for (int axis = 0; axis < 3; ++axis) a.steps[axis] += b.steps[axis];
    return a;
  }
  friend CellShift operator-(CellShift a, const CellShift& b) {
    for (int axis = 0; axis < 3; ++axis) a.steps[axis] -= b.steps[axis];
    return a;
  }
  friend bool operator==(const CellShift&, const CellShift&) = default;

  /// Where a point of the box lies in that copy.
  [[nodiscard]] Index3 moved(const Index3& point, const Index3& size) const {
    return {point[0] + steps[0] * size[0], point[1] + steps[1] * size[1], point[2] + steps[2] * size[2]};
  }
};

/// An edge of the graph: member `a` touches the periodic copy of member `b` that lies `shift` away.
struct Joint {
  Index a = 0;
  Index b = 0;
  CellShift shift{};

  friend bool operator==(const Joint&, const Joint&) = default;
};

/// The connected components ("groups") of a graph's vertices ("members"). Groups are numbered in the order of
/// their first members.
struct Grouping {
  /// For each member, its group, and the shift that unwraps it: with all members shifted, a group is
  /// contiguous.
  std::vector<Index> group{};
  std::vector<CellShift> shift{};
  /// For each group, its periods: shifts to periodic copies that it is joined to. Only those that are
  /// linearly independent are kept, so three at most.
  std::vector<std::vector<CellShift>> periods{};
  SharedGroups shared{};

  [[nodiscard]] Index count() const { return static_cast<Index>(periods.size()); }
};

Grouping group_members(Index member_count, const std::vector<Joint>& joints);

/// Each group's periods, as joints from the group to itself. They carry the periods into a grouping of the
/// groups.
std::vector<Joint> period_joints(const Grouping& groups);

/// Composes two groupings: `groups` is a grouping of the groups of `members`. A member's group of -1 stays
/// -1.
Grouping regroup(Grouping members, Grouping groups);

/// Merges the ranks' local groupings of their sections, by joining groups that have a section in common. All
/// ranks then unwrap a group in the same way. Collective; only the groups at interfaces are communicated.
Grouping join_across_ranks(const VoxelRuns& voxels, Grouping sections);

/// Groups the sections into pieces: the face-connected components of the voxels. Collective.
Grouping find_pieces(const VoxelRuns& voxels);

/// The voxels of each piece, on all ranks together. Collective.
std::vector<Index> count_piece_voxels(const VoxelRuns& voxels, const Grouping& pieces);

/// The layers along an axis that each piece spans, on all ranks together, without any wrap. Collective.
std::vector<Interval> find_piece_spans(const VoxelRuns& voxels, const Grouping& pieces, int axis);

}  // namespace feconv
