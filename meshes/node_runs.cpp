#include "meshes/node_runs.hpp"

#include <algorithm>

#include "meshes/parallel_lists.hpp"

namespace feconv {
namespace {

/// Appends the spans in which the nodes [from, to] of a row touch the four rows of voxels around them.
void add_row_spans(const VoxelRuns& voxels, const Index3& from, Index to, std::vector<NodeSpan>& spans) {
  const Index3& size = voxels.size();
  const Index3 nodes = voxels.nodes();
  const Index row_start = flat_index({0, from[1], from[2]}, nodes);
  for (int corner = 0; corner < 4; ++corner) {
    Index3 voxel{0, from[1] - corner % 2, from[2] - corner / 2};
    CellShift wrap;
    for (const int axis : {1, 2}) wrap.steps[axis] = voxel[axis] < 0 && voxels.periodic()[axis] ? 1 : 0;
    voxel = wrap.moved(voxel, size);
    if (voxel[1] < 0 || voxel[1] >= size[1] || voxel[2] < 0 || voxel[2] >= size[2]) continue;
    const auto row = voxels.row(voxel[1], voxel[2]);
    if (from[0] == 0 && !row.empty() && row.back().end == nodes[0]) {
      spans.push_back({row_start, row.back().patch, 1, wrap + CellShift{{1, 0, 0}}});
    }
    auto run = std::ranges::lower_bound(row, from[0], {}, &VoxelRun::end);
    for (; run != row.end() && run->begin <= to; ++run) {
      const Index first = std::max<Index>(run->begin, from[0]);
      const Index last = std::min<Index>(run->end, to);
      spans.push_back({row_start + first, run->patch, static_cast<std::int32_t>(last - first + 1), wrap});
    }
  }
}

void sorted_row_spans(const VoxelRuns& voxels, const Index3& from, Index to, std::vector<NodeSpan>& spans) {
  spans.clear();
  add_row_spans(voxels, from, to, spans);
  std::ranges::sort(spans, {}, &NodeSpan::first_node);
}

/// The box must not reach the repeated end of a periodic axis.
std::vector<Index> nodes_in_plain_box(const VoxelRuns& voxels, const Index3& from, const Index3& to) {
  return collect<Index>(to[2] - from[2] + 1, [&](Index plane, std::vector<Index>& nodes) {
    std::vector<NodeSpan> spans;
    Index next = 0;
    for (Index y = from[1]; y <= to[1]; ++y) {
      sorted_row_spans(voxels, {from[0], y, from[2] + plane}, to[0], spans);
      for (const NodeSpan& span : spans) {
        for (next = std::max(next, span.first_node); next < span.end_node(); ++next) nodes.push_back(next);
      }
    }
  });
}

/// Joins the sorted spans of a row that overlap. Each is compared only with the one that reaches furthest so
/// far, which is enough to connect all that meet at a node.
void join_row(const std::vector<NodeSpan>& spans, const Grouping& pieces, std::vector<NodeSpan>& joined,
              std::vector<Hinge>& hinges) {
  const NodeSpan* furthest = nullptr;
  for (const NodeSpan& span : spans) {
    if (furthest == nullptr || span.first_node >= furthest->end_node()) {
      joined.push_back(span);
      furthest = &span;
      continue;
    }
    if (pieces.group[span.patch] != pieces.group[furthest->patch] ||
        pieces.shift[span.patch] + span.wrap != pieces.shift[furthest->patch] + furthest->wrap) {
      const auto length =
          static_cast<std::int32_t>(std::min(span.end_node(), furthest->end_node()) - span.first_node);
      hinges.push_back({{span.first_node, furthest->patch, length, furthest->wrap},
                        {span.first_node, span.patch, length, span.wrap}});
    }
    if (span.end_node() > furthest->end_node()) {
      furthest = &span;
      joined.back().length = static_cast<std::int32_t>(span.end_node() - joined.back().first_node);
    }
  }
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

std::vector<NodeContact> find_contacts(const VoxelRuns& voxels, std::span<const Index> nodes) {
  constexpr Index block = 4096;
  const Index3 counts = voxels.nodes();
  return collect<NodeContact>((std::ssize(nodes) + block - 1) / block, [&](Index i, auto& contacts) {
    const Index stop = std::min(std::ssize(nodes), (i + 1) * block);
    std::vector<NodeSpan> spans;
    for (Index entry = i * block; entry < stop;) {
      const Index3 from = point_at(nodes[entry], counts);
      const Index room = std::min(stop - entry, counts[0] - from[0]);
      Index length = 1;
      while (length < room && nodes[entry + length] == nodes[entry] + length) ++length;
      spans.clear();
      add_row_spans(voxels, from, from[0] + length - 1, spans);
      for (const NodeSpan& span : spans) contacts.push_back({span, entry + span.first_node - nodes[entry]});
      entry += length;
    }
  });
}

NodeCover cover_nodes(const VoxelRuns& voxels, const Grouping& pieces) {
  const Index3 nodes = voxels.nodes();
  NodeCover cover;
  cover.planes.resize(nodes[2]);
  cover.hinges = collect<Hinge>(nodes[2], [&](Index z, std::vector<Hinge>& hinges) {
    std::vector<NodeSpan> spans;
    std::vector<NodeSpan> joined;
    for (Index y = 0; y < nodes[1]; ++y) {
      sorted_row_spans(voxels, {0, y, z}, nodes[0] - 1, spans);
      join_row(spans, pieces, joined, hinges);
    }
    cover.planes[z] = std::move(joined);
  });
  return cover;
}

}  // namespace feconv
