#include "solver/analyses/boundary/facets.hpp"

#include <algorithm>

#include "meshes/connectivity/parallel_lists.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

/// The facets that `facet_in(column)` finds in the slab's columns of voxels along `axis`, from `from` up to
/// `to`.
template <class Find>
Facets search_columns(const Slab& slab, int axis, Index3 from, Index3 to, const Find& facet_in) {
  const int fast = plane_axes(axis)[0];
  const int slow = plane_axes(axis)[1];
  from[2] = std::clamp(from[2], slab.begin, slab.end);
  to[2] = std::clamp(to[2], slab.begin, slab.end);
  return collect<Facet>(to[slow] - from[slow], [&](Index line, auto& facets) {
    Index3 column = from;
    for (column[slow] += line; column[fast] < to[fast]; ++column[fast]) {
      const std::optional<Facet> facet = facet_in(column);
      if (facet && slab.holds(facet->voxel[2])) facets.push_back(*facet);
    }
  });
}

/// A column along z passes through all slabs. This drops a facet if a rank nearer to the viewing side has
/// found one in the same column.
void drop_hidden_facets(const VoxelRuns& voxels, bool from_upper, Facets& facets) {
  const Index3& size = voxels.size();
  const auto column_of = [&](const Facet& facet) { return facet.voxel[0] + size[0] * facet.voxel[1]; };
  std::vector<std::uint8_t> taken(size[0] * size[1]);
  for (const Facet& facet : facets) taken[column_of(facet)] = 1;
  const std::vector<std::uint8_t> hidden =
      flags_of_nearer_ranks(voxels.ranks(), from_upper, std::move(taken));
  std::erase_if(facets, [&](const Facet& facet) { return hidden[column_of(facet)] != 0; });
}

}  // namespace

Index3 Facet::corner(int number) const {
  Index3 node = voxel;
  node[axis] = plane;
  node[(axis + 1) % 3] += number % 2;
  node[(axis + 2) % 3] += number / 2;
  return node;
}

std::array<Index, 4> Facet::corners(const Index3& node_counts) const {
  std::array<Index, 4> numbers{};
  for (int number = 0; number < 4; ++number) {
    Index3 node = corner(number);
    for (int a = 0; a < 3; ++a) node[a] = node[a] == node_counts[a] ? 0 : node[a];
    numbers[number] = flat_index(node, node_counts);
  }
  return numbers;
}

Vector3 Facet::centre(const Vector3& spacing) const {
  return 0.5 * (position_of(corner(0), spacing) + position_of(corner(3), spacing));
}

std::vector<Index> nodes_of(const Facets& facets, const Model& model) {
  std::vector<Index> all;
  for (const Facet& facet : facets) {
    for (const Index node : facet.corners(model.nodes())) all.push_back(node);
  }
  return with_interface_nodes(model, std::move(all));
}

Index gap_before(const VoxelRuns& voxels, const Face& side) {
  const Index3& size = voxels.size();
  std::vector<Index> gaps(size[2], size[side.axis]);
  voxels.for_each_layer([&](Index z) {
    Index gap = size[side.axis];
    voxels.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      const Index3 outer{side.upper ? run.end - 1 : run.begin, y, z};
      gap = std::min(gap, side.upper ? size[side.axis] - 1 - outer[side.axis] : outer[side.axis]);
    });
    gaps[z] = gap;
  });
  return voxels.ranks().min(std::ranges::min(gaps));
}

Facets first_seen(const VoxelRuns& voxels, const Face& side, Index nearest, Index farthest) {
  const Index layers = voxels.size()[side.axis];
  const Slab held = side.axis == 2 ? voxels.slab() : Slab{0, layers};
  const Index first = std::max(nearest, side.upper ? layers - held.end : held.begin);
  const Index last = std::min(farthest, (side.upper ? layers - held.begin : held.end) - 1);
  const auto facet_in = [&](Index3 voxel) -> std::optional<Facet> {
    for (Index depth = first; depth <= last; ++depth) {
      voxel[side.axis] = side.upper ? layers - 1 - depth : depth;
      if (voxels.contains(voxel)) return {{voxel, side.axis, voxel[side.axis] + (side.upper ? 1 : 0)}};
    }
    return {};
  };
  Facets seen = search_columns(voxels.slab(), side.axis, {}, voxels.size(), facet_in);
  if (side.axis == 2 && nearest < farthest) drop_hidden_facets(voxels, side.upper, seen);
  return seen;
}

std::optional<Facets> facets_in_flat_box(const VoxelRuns& voxels, const NodeBox& box) {
  const auto flat = [&](int axis) { return box.from[axis] == box.to[axis] ? 1 : 0; };
  if (flat(0) + flat(1) + flat(2) != 1) return {};
  const int axis = flat(1) + 2 * flat(2);
  const Index plane = box.from[axis];
  return search_columns(voxels.slab(), axis, box.from, box.to, [&](Index3 voxel) -> std::optional<Facet> {
    for (const Index layer : {plane - 1, plane}) {
      voxel[axis] = layer;
      const bool held = layer >= 0 && layer < voxels.size()[axis] && voxels.holds_layer(voxel[2]);
      if (held && voxels.contains(voxel)) return {{voxel, axis, plane}};
    }
    return {};
  });
}

}  // namespace feconv::analyses
