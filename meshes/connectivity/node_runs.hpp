// The nodes at the corners of a set of voxels, as runs along x, and the hinges at which pieces share nodes.
//
// A row of nodes touches four rows of voxels, and each run in those covers a span of the nodes. Merging these
// spans gives the solid's nodes. Where spans of two pieces overlap, the pieces meet at an edge or a corner. A
// rank handles the nodes of its slab, both end planes included, without communication.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "meshes/connectivity/pieces.hpp"
#include "meshes/connectivity/voxel_runs.hpp"

namespace feconv {

/// The point with this number in a dense [z][y][x] array: the inverse of flat_index.
constexpr Index3 point_at(Index number, const Index3& size) {
  return {number % size[0], number / size[0] % size[1], number / (size[0] * size[1])};
}

/// Consecutive nodes along x that are corners of one section.
struct NodeSpan {
  Index first_node = 0;
  Index section = 0;
  std::int32_t length = 0;
  /// The section touches the periodic copy of the nodes that lies this far away. Zero but at a periodic face.
  CellShift wrap{};

  [[nodiscard]] Index end_node() const { return first_node + length; }
};

/// The shift of the span's nodes when the group of its section is unwrapped.
inline CellShift shift_in_group(const Grouping& groups, const NodeSpan& span) {
  return groups.shift[span.section] + span.wrap;
}

/// The indices of the span's first node in the unwrapped group. They may lie outside the box.
inline Index3 unwrapped_start(const VoxelRuns& voxels, const Grouping& groups, const NodeSpan& span) {
  return shift_in_group(groups, span).moved(point_at(span.first_node, voxels.nodes()), voxels.size());
}

/// The nodes between two corners of a box of node indices, both included, in ascending order. Along a
/// periodic axis the last index is the first again.
std::vector<Index> nodes_in_box(const VoxelRuns& voxels, const Index3& from, const Index3& to);

/// Consecutive nodes of a list that are corners of one run of voxels.
struct NodeContact {
  NodeSpan span{};
  /// The index of the span's first node in the list.
  Index entry = 0;
};

/// In the nodes' order. They stay in the lists that threads made them in, since one list would cost a copy.
struct Contacts {
  std::vector<std::vector<NodeContact>> lists{};

  /// Calls visit(span, entry) for each.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const std::vector<NodeContact>& list : lists) {
      for (const NodeContact& contact : list) visit(contact.span, contact.entry);
    }
  }
};

/// Finds the sections that the nodes touch. A node is in one contact for each run of voxels that it is a
/// corner of. The nodes must ascend, without repeats.
Contacts find_contacts(const VoxelRuns& voxels, std::span<const Index> nodes);

/// Nodes at which two pieces, or a piece and its own periodic copy, meet by an edge or a corner only.
struct Hinge {
  /// The same nodes, with the section and the wrap of either side.
  NodeSpan a{};
  NodeSpan b{};
};

struct NodeCover {
  /// Each node once, ascending, in a list for each plane. An interface is listed by the rank
  /// above it. A span may run over several sections: it names the one that touches its first node.
  std::vector<std::vector<NodeSpan>> planes{};
  /// Hinges between a piece and the same periodic copy of itself are listed only once for each plane.
  std::vector<Hinge> hinges{};
};

/// Covers only the rows of nodes that touch one of the `wanted` pieces.
NodeCover cover_nodes(const VoxelRuns& voxels, const Grouping& pieces, const std::vector<bool>& wanted);

}  // namespace feconv
