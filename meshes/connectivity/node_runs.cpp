#include "meshes/connectivity/node_runs.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "meshes/connectivity/parallel_lists.hpp"

namespace feconv {
namespace {

/// Finds the spans in which part of a row of nodes touches the four rows of voxels around it.
class RowSpans {
 public:
  explicit RowSpans(const VoxelRuns& voxels) : voxels_(&voxels), nodes_(voxels.nodes()) {}

  /// The spans among the nodes from `from` to the index `to` along x, sorted by first node. They may overlap,
  /// and are valid until the next call.
  const std::vector<NodeSpan>& find(const Index3& from, Index to) {
    sorted_.clear();
    for (int corner = 0; corner < 4; ++corner) {
      one_row_.clear();
      add_voxel_row({0, from[1] - corner % 2, from[2] - corner / 2}, from, to);
      merged_.clear();
      std::ranges::merge(sorted_, one_row_, std::back_inserter(merged_), {}, &NodeSpan::first_node,
                         &NodeSpan::first_node);
      sorted_.swap(merged_);
    }
    return sorted_;
  }

  /// Appends the nodes of those spans, each once.
  void add_nodes(const Index3& from, Index to, std::vector<Index>& nodes) {
    Index next = 0;
    for (const NodeSpan& span : find(from, to)) {
      for (next = std::max(next, span.first_node); next < span.end_node(); ++next) nodes.push_back(next);
    }
  }

 private:
  void add_voxel_row(Index3 voxel, const Index3& from, Index to) {
    const Index3& size = voxels_->size();
    CellShift wrap;
    for (const int axis : {1, 2}) wrap.steps[axis] = voxel[axis] < 0 && voxels_->periodic()[axis] ? 1 : 0;
    voxel = wrap.moved(voxel, size);
    if (voxel[1] < 0 || voxel[1] >= size[1] || voxel[2] < 0 || voxel[2] >= size[2]) return;
    const auto row = voxels_->row(voxel[1], voxel[2]);
    const Index row_start = flat_index({0, from[1], from[2]}, nodes_);
    if (from[0] == 0 && !row.empty() && row.back().end == nodes_[0]) {
      one_row_.push_back({row_start, row.back().section, 1, wrap + CellShift{{1, 0, 0}}});
    }
    auto run = std::ranges::lower_bound(row, from[0], {}, &VoxelRun::end);
    for (; run != row.end() && run->begin <= to; ++run) {
      const Index first = std::max<Index>(run->begin, from[0]);
      const Index last = std::min<Index>(run->end, to);
      one_row_.push_back(
          {row_start + first, run->section, static_cast<std::int32_t>(last - first + 1), wrap});
    }
  }

  const VoxelRuns* voxels_;
  Index3 nodes_;
  std::vector<NodeSpan> sorted_;
  std::vector<NodeSpan> one_row_;
  std::vector<NodeSpan> merged_;
};

bool slab_has_plane(const VoxelRuns& voxels, Index z) {
  return voxels.slab().holds(z) || z == voxels.slab().end % voxels.nodes()[2];
}

/// As nodes_in_box, for a box that does not reach the last index of a periodic axis.
std::vector<Index> nodes_in_plain_box(const VoxelRuns& voxels, const Index3& from, const Index3& to) {
  return collect<Index>(to[2] - from[2] + 1, [&](Index plane, std::vector<Index>& nodes) {
    if (!slab_has_plane(voxels, from[2] + plane)) return;
    RowSpans spans(voxels);
    for (Index y = from[1]; y <= to[1]; ++y) spans.add_nodes({from[0], y, from[2] + plane}, to[0], nodes);
  });
}

/// A percolating piece has a great many hinges with its own periodic copies. Only their periods matter, so
/// this list takes one hinge for each piece and period.
class HingeList {
 public:
  HingeList(const Grouping& pieces, std::vector<Hinge>& hinges) : pieces_(&pieces), hinges_(&hinges) {}

  void add(const Hinge& hinge) {
    const Index piece = pieces_->group[hinge.a.section];
    const CellShift period = shift_in_group(*pieces_, hinge.a) - shift_in_group(*pieces_, hinge.b);
    if (piece != pieces_->group[hinge.b.section] || seen_.insert({piece, period.steps}).second)
      hinges_->push_back(hinge);
  }

 private:
  const Grouping* pieces_;
  std::vector<Hinge>* hinges_;
  std::set<std::pair<Index, decltype(CellShift::steps)>> seen_;
};

/// Merges a row's sorted spans where they overlap, and records a hinge where the two are of different pieces
/// or periodic copies. Each span is compared only with the one that reaches furthest so far, which is enough
/// to connect all that meet at a node.
void join_row(const std::vector<NodeSpan>& spans, const Grouping& pieces, std::vector<NodeSpan>& joined,
              HingeList& hinges) {
  const NodeSpan* furthest = nullptr;
  for (const NodeSpan& span : spans) {
    if (furthest == nullptr || span.first_node >= furthest->end_node()) {
      joined.push_back(span);
      furthest = &span;
      continue;
    }
    if (pieces.group[span.section] != pieces.group[furthest->section] ||
        pieces.shift[span.section] + span.wrap != pieces.shift[furthest->section] + furthest->wrap) {
      const auto length =
          static_cast<std::int32_t>(std::min(span.end_node(), furthest->end_node()) - span.first_node);
      hinges.add({{span.first_node, furthest->section, length, furthest->wrap},
                  {span.first_node, span.section, length, span.wrap}});
    }
    if (span.end_node() > furthest->end_node()) {
      furthest = &span;
      joined.back().length = static_cast<std::int32_t>(span.end_node() - joined.back().first_node);
    }
  }
}

/// Flags the rows of the plane z of nodes that touch one of the `wanted` pieces.
std::vector<bool> rows_touching(const VoxelRuns& voxels, const Grouping& pieces,
                                const std::vector<bool>& wanted, Index z) {
  const Index3 nodes = voxels.nodes();
  const auto is_wanted = [&](const VoxelRun& run) -> bool { return wanted[pieces.group[run.section]]; };
  std::vector<bool> rows(nodes[1]);
  for (const Index layer : {(z + nodes[2] - 1) % nodes[2], z}) {
    for (Index y = 0; y < voxels.size()[1] && layer < voxels.size()[2]; ++y) {
      if (std::ranges::any_of(voxels.row(y, layer), is_wanted)) rows[y] = rows[(y + 1) % nodes[1]] = true;
    }
  }
  return rows;
}

}  // namespace

std::vector<Index> nodes_in_box(const VoxelRuns& voxels, const Index3& from, const Index3& to) {
  for (int axis = 0; axis < 3; ++axis) {
    if (to[axis] < voxels.nodes()[axis]) continue;
    Index3 inner_to = to;
    --inner_to[axis];
    if (from[axis] == 0) return nodes_in_box(voxels, from, inner_to);
    Index3 wrapped_from = from;
    Index3 wrapped_to = to;
    wrapped_from[axis] = wrapped_to[axis] = 0;
    std::vector<Index> nodes = nodes_in_box(voxels, wrapped_from, wrapped_to);
    if (from[axis] == to[axis]) return nodes;
    const std::vector<Index> inner = nodes_in_box(voxels, from, inner_to);
    const auto middle = nodes.insert(nodes.end(), inner.begin(), inner.end());
    std::inplace_merge(nodes.begin(), middle, nodes.end());
    return nodes;
  }
  return nodes_in_plain_box(voxels, from, to);
}

Contacts find_contacts(const VoxelRuns& voxels, std::span<const Index> nodes) {
  constexpr Index block = 4096;
  const Index3 counts = voxels.nodes();
  const auto find_in_block = [&](Index i, std::vector<NodeContact>& contacts) {
    const Index stop = std::min(std::ssize(nodes), (i + 1) * block);
    RowSpans spans(voxels);
    for (Index entry = i * block; entry < stop;) {
      const Index3 from = point_at(nodes[entry], counts);
      const Index room = std::min(stop - entry, counts[0] - from[0]);
      Index length = 1;
      while (length < room && nodes[entry + length] == nodes[entry] + length) ++length;
      for (const NodeSpan& span : spans.find(from, from[0] + length - 1)) {
        contacts.push_back({span, entry + span.first_node - nodes[entry]});
      }
      entry += length;
    }
  };
  return {fill_lists<NodeContact>((std::ssize(nodes) + block - 1) / block, find_in_block)};
}

NodeCover cover_nodes(const VoxelRuns& voxels, const Grouping& pieces, const std::vector<bool>& wanted) {
  const Index3 nodes = voxels.nodes();
  NodeCover cover;
  cover.planes.resize(nodes[2]);
  cover.hinges = collect<Hinge>(nodes[2], [&](Index z, std::vector<Hinge>& list) {
    if (!voxels.slab().holds(std::min(z, voxels.size()[2] - 1))) return;
    RowSpans spans(voxels);
    std::vector<NodeSpan> joined;
    HingeList hinges(pieces, list);
    const std::vector<bool> rows = rows_touching(voxels, pieces, wanted, z);
    for (Index y = 0; y < nodes[1]; ++y) {
      if (rows[y]) join_row(spans.find({0, y, z}, nodes[0] - 1), pieces, joined, hinges);
    }
    cover.planes[z] = std::move(joined);
  });
  return cover;
}

}  // namespace feconv
