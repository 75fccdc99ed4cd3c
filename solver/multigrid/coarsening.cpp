#include "solver/multigrid/coarsening.hpp"

#include <limits>

#include "kernels/algorithms/scan.hpp"
#include "kernels/runtime/for_each.hpp"
#include "solver/multigrid/coarse_interface.hpp"

namespace feconv {
namespace {

/// Where a brick lies in its parent, along one axis.
struct AxisChild {
  std::int32_t parent;
  std::array<double, 2> ends;
};

/// Whether to join bricks along each axis. One whose bricks are already about twice as long as another's
/// waits (semi-coarsening), since the smoother only smooths along the short edges.
Triple<bool> axes_to_coarsen(const CoarseMesh& mesh) {
  const Communicator& ranks = mesh.interface.ranks();
  Vector3 edges{};
  double shortest = std::numeric_limits<double>::infinity();
  for (int axis = 0; axis < 3; ++axis) {
    const std::vector<Index>& bounds = mesh.grid.bounds[axis];
    edges[axis] = mesh.grid.spacing[axis] * static_cast<double>(ranks.sum(bounds.back() - bounds.front())) /
                  static_cast<double>(ranks.sum(mesh.bricks()[axis]));
    if (ranks.max(mesh.bricks()[axis]) > 1) shortest = std::min(shortest, edges[axis]);
  }
  constexpr double about_twice = 1.8;
  return {edges[0] < about_twice * shortest, edges[1] < about_twice * shortest,
          edges[2] < about_twice * shortest};
}

/// Joins bricks in twos, and three of them where their number is odd; or leaves them as they are. Returns the
/// parents' bounds.
std::vector<Index> group_bricks(const std::vector<Index>& bounds, bool joins,
                                std::vector<AxisChild>& children) {
  const Index bricks = std::ssize(bounds) - 1;
  const Index parents = joins ? std::max<Index>(1, bricks / 2) : bricks;
  std::vector<Index> parent_bounds{bounds.front()};
  for (Index parent = 0; parent < parents; ++parent) {
    const Index first = parent * bricks / parents;
    const Index end = (parent + 1) * bricks / parents;
    const auto coordinate = [&](Index brick) {
      return static_cast<double>(bounds[brick] - bounds[first]) /
             static_cast<double>(bounds[end] - bounds[first]);
    };
    for (Index brick = first; brick < end; ++brick) {
      children.push_back({static_cast<std::int32_t>(parent), {coordinate(brick), coordinate(brick + 1)}});
    }
    parent_bounds.push_back(bounds[end]);
  }
  return parent_bounds;
}

/// The finer mesh, as it lies in the coarser bricks. A copy is 8 * element + corner.
struct Children {
  const Brick* bricks;
  Triple<const AxisChild*> axes;
  CopyLists nodes;

  [[nodiscard]] FECONV_HD Brick parent_brick(Index element) const {
    const Brick& brick = bricks[element];
    return {axes[0][brick[0]].parent, axes[1][brick[1]].parent, axes[2][brick[2]].parent};
  }
  [[nodiscard]] FECONV_HD Vector3 point(Index copy) const {
    Vector3 at{};
    for (int axis = 0; axis < 3; ++axis) {
      at[axis] = axes[axis][bricks[copy / 8][axis]].ends[corner_side(static_cast<int>(copy % 8), axis)];
    }
    return at;
  }
};

/// Elements that share a node, and lie in one parent brick, are one agglomerate.
SetNumbers find_agglomerates(Device& device, const CoarseMesh& fine, const Children children) {
  const UnionFind agglomerates(device, fine.element_count());
  const Joiner joiner = agglomerates.joiner();
  for_each(device, fine.node_count(), [=] FECONV_HD(Index node) {
    const CopyLists& lists = children.nodes;
    for (Index k = lists.starts[node] + 1; k < lists.starts[node + 1]; ++k) {
      const Brick brick = children.parent_brick(lists.copies[k] / 8);
      for (Index earlier = lists.starts[node]; earlier < k; ++earlier) {
        const Brick other = children.parent_brick(lists.copies[earlier] / 8);
        if (brick[0] != other[0] || brick[1] != other[1] || brick[2] != other[2]) continue;
        joiner.join(lists.copies[k] / 8, lists.copies[earlier] / 8);
        break;
      }
    }
  });
  return agglomerates.number_sets();
}

/// Keeps the coarse space continuous: a fine node that lies in several agglomerates must interpolate from the
/// same coarse nodes in each, so their corners that have weight there are joined.
struct JoinCorners {
  Children children;
  const std::int32_t* parents;
  Joiner corners;
  ParentPoint* points;

  FECONV_HD void operator()(Index node) const {
    const CopyLists& lists = children.nodes;
    const Index first = lists.copies[lists.starts[node]];
    const ParentPoint own{children.point(first), parents[first / 8]};
    points[node] = own;
    if (own.element < 0) return;
    for (Index k = lists.starts[node] + 1; k < lists.starts[node + 1]; ++k) {
      const Vector3 point = children.point(lists.copies[k]);
      const Index parent = parents[lists.copies[k] / 8];
      // On a face between bricks, one brick's upper side is the other's lower.
      int mirror = 0;
      for (int axis = 0; axis < 3; ++axis) mirror |= (point[axis] != own.point[axis] ? 1 : 0) << axis;
      if (mirror == 0 && parent == own.element) continue;
      for (int corner = 0; corner < 8; ++corner) {
        if (corner_weight(corner, point) > 0)
          corners.join(8 * parent + corner, 8 * Index{own.element} + (corner ^ mirror));
      }
    }
  }
};

/// Numbers the agglomerates anew without the specks, whose elements get the number -1.
void drop_specks(Device& device, const CoarseMesh& fine, const std::int32_t* speck_centres,
                 SetNumbers& agglomerates) {
  const auto speck_buffer = Buffer<std::int32_t>::zeros(device, agglomerates.count);
  std::int32_t* is_speck = speck_buffer.data();
  std::int32_t* parents = agglomerates.set_of_item.data();
  const std::int32_t* node_of_corner = fine.node_of_corner.data();
  for_each(device, fine.element_count(), [=] FECONV_HD(Index element) {
    if (speck_centres[node_of_corner[8 * element]] >= 0) atomic_write(is_speck + parents[element], 1);
  });
  Buffer<Index> number_buffer(device, agglomerates.count + 1);
  Index* numbers = number_buffer.data();
  for_each(device, agglomerates.count, [=] FECONV_HD(Index k) { numbers[k] = 1 - is_speck[k]; });
  agglomerates.count = counts_to_starts(device, number_buffer);
  for_each(device, fine.element_count(), [=] FECONV_HD(Index element) {
    const std::int32_t parent = parents[element];
    parents[element] = is_speck[parent] != 0 ? -1 : static_cast<std::int32_t>(numbers[parent]);
  });
}

/// Adds a part's share of the Galerkin product P^T K P, one block of a coarse element a thread.
template <int n>
struct ProjectElements {
  Children children;
  CopyLists agglomerates;
  ElementPart<n> fine;
  Brick* bricks;
  CoarseElement<n>* coarse;

  FECONV_HD void operator()(Index thread) const {
    const Index parent = thread / CoarseElement<n>::pairs;
    const int pair = static_cast<int>(thread % CoarseElement<n>::pairs);
    const auto [a, b] = CoarseElement<n>::corners_of_pair(pair);
    const Index first_child = agglomerates.copies[agglomerates.starts[parent]];
    if (first_child >= fine.end || agglomerates.copies[agglomerates.starts[parent + 1] - 1] < fine.first)
      return;
    Block<n> block = fine.has(first_child) ? Block<n>{} : coarse[parent].blocks[pair];
    for (Index k = agglomerates.starts[parent]; k < agglomerates.starts[parent + 1]; ++k) {
      const Index child = agglomerates.copies[k];
      if (!fine.has(child)) continue;
      std::array<double, 8> of_a{};
      std::array<double, 8> of_b{};
      for (int corner = 0; corner < 8; ++corner) {
        const Vector3 point = children.point(8 * child + corner);
        of_a[corner] = corner_weight(a, point);
        of_b[corner] = corner_weight(b, point);
      }
      for (int m = 0; m < 8; ++m) {
        for (int l = 0; l < 8 && of_a[m] > 0; ++l) {
          if (of_b[l] > 0) fine[child].add_block(m, l, of_a[m] * of_b[l], block);
        }
      }
    }
    coarse[parent].blocks[pair] = block;
    if (pair == 0) bricks[parent] = children.parent_brick(first_child);
  }
};

Sides<Buffer<InterfaceCorners>> corners_of_interface_nodes(Device& device, const Interface& interface,
                                                           const ParentPoint* points) {
  Sides<Buffer<InterfaceCorners>> buffers = blank_interface_corners(device, interface);
  for (int side = 0; side < 2; ++side) {
    InterfaceCorners* corners = buffers[side].data();
    const ParentPoint* on_interface = points + interface.nodes_on(side).begin;
    for_each(device, buffers[side].size(), [=] FECONV_HD(Index k) {
      corners[k] = interface_corners(on_interface[k].element, on_interface[k].point[0],
                                     on_interface[k].point[1], side);
    });
  }
  return buffers;
}

}  // namespace

template <int n>
Coarsening<n> coarsen_mesh(Device& device, const CoarseMesh& fine, const ElementMatrices<n>& fine_elements,
                           const Buffer<std::int32_t>& speck_centres) {
  CoarseGrid grid = fine.grid;
  const Triple<bool> joins = axes_to_coarsen(fine);
  std::vector<AxisChild> table;
  for (int axis = 0; axis < 3; ++axis)
    grid.bounds[axis] = group_bricks(fine.grid.bounds[axis], joins[axis], table);
  const Buffer<AxisChild> axes(device, table);
  const Index3 counts = fine.bricks();
  const Children children{fine.brick_of_element.data(),
                          {axes.data(), axes.data() + counts[0], axes.data() + counts[0] + counts[1]},
                          fine.corners.lists()};

  SetNumbers agglomerates = find_agglomerates(device, fine, children);
  if (speck_centres.size() > 0) drop_specks(device, fine, speck_centres.data(), agglomerates);
  const UnionFind corners(device, 8 * agglomerates.count);
  Buffer<ParentPoint> points(device, fine.node_count());
  for_each(device, points.size(),
           JoinCorners{children, agglomerates.set_of_item.data(), corners.joiner(), points.data()});

  const GatherScatter members(device, agglomerates.set_of_item, agglomerates.count);
  Buffer<Brick> bricks(device, agglomerates.count);
  Buffer<CoarseElement<n>> elements(device, agglomerates.count);
  fine_elements.for_each_part([&](const ElementPart<n>& part) {
    for_each(device, agglomerates.count * CoarseElement<n>::pairs,
             ProjectElements<n>{children, members.lists(), part, bricks.data(), elements.data()});
  });
  SetNumbers nodes = corners.number_sets();
  Interface interface = merge_across_interface(
      device, fine.interface, corners_of_interface_nodes(device, fine.interface, points.data()), nodes);
  return {
      CoarseMesh::from(device, std::move(grid), std::move(bricks), std::move(nodes), std::move(interface)),
      ElementMatrices<n>(std::move(elements)), std::move(points)};
}

FECONV_INSTANTIATE(coarsen_mesh);

}  // namespace feconv
