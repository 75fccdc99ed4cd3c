// A coarse level's mesh. A grid cuts the image into *bricks*. Each connected part of the solid in a brick, an
// *agglomerate*, is one trilinear element with the brick's shape, so several elements may overlap in a brick.
#pragma once

#include "kernels/algorithms/union_find.hpp"
#include "kernels/linear/interface.hpp"
#include "kernels/stencil/element.hpp"

namespace feconv {

/// A brick's indices in its grid.
using Brick = std::array<std::int32_t, 3>;

struct CoarseGrid {
  /// For each axis, where the bricks begin and the last one ends, in voxels of the whole image.
  std::array<std::vector<Index>, 3> bounds;
  /// Of the voxels.
  Vector3 spacing;
};

/// The elements around each node. A copy in a node's list is 8 * element + corner.
struct NodeElements {
  CopyLists lists;
  const std::int32_t* node_of_corner;

  /// The nodes of the k-th copy's element.
  [[nodiscard]] FECONV_INLINE const std::int32_t* nodes(Index k) const {
    return node_of_corner + (lists.copies[k] & ~7);
  }
};

struct CoarseMesh {
  CoarseGrid grid;
  /// A level drops it once the next one is made.
  Buffer<Brick> brick_of_element;
  /// [element][corner].
  Buffer<std::int32_t> node_of_corner;
  /// Joins the elements' corners into nodes.
  GatherScatter corners;
  Interface interface;

  /// `nodes` says which corners are one node.
  static CoarseMesh from(Device& device, CoarseGrid grid, Buffer<Brick> bricks, SetNumbers nodes,
                         Interface interface) {
    GatherScatter plan(device, nodes.set_of_item, nodes.count);
    return {std::move(grid), std::move(bricks), std::move(nodes.set_of_item), std::move(plan),
            std::move(interface)};
  }

  [[nodiscard]] Index element_count() const { return node_of_corner.size() / 8; }
  [[nodiscard]] Index node_count() const { return corners.unknown_count(); }
  [[nodiscard]] Index3 bricks() const {
    return {std::ssize(grid.bounds[0]) - 1, std::ssize(grid.bounds[1]) - 1, std::ssize(grid.bounds[2]) - 1};
  }
  [[nodiscard]] NodeElements node_elements() const { return {corners.lists(), node_of_corner.data()}; }
};

/// A corner's trilinear weight at a point, whose coordinates in the brick run from 0 to 1.
template <class T>
FECONV_INLINE T corner_weight(int corner, const Triple<T>& point) {
  return (corner_side(corner, 0) == 1 ? point[0] : 1 - point[0]) *
         (corner_side(corner, 1) == 1 ? point[1] : 1 - point[1]) *
         (corner_side(corner, 2) == 1 ? point[2] : 1 - point[2]);
}

/// An element matrix. It is symmetric, so it keeps the blocks between corners a <= b. Galerkin products stay
/// in double down to the last level, where a rigid motion must be told from one of little energy.
template <int n>
struct CoarseElement {
  static constexpr int pairs = 36;
  std::array<Block<n>, pairs> blocks;

  static constexpr int pair(int a, int b) { return b * (b + 1) / 2 + a; }
  static constexpr std::array<int, 2> corners_of_pair(int index) {
    int b = 0;
    while (pair(0, b + 1) <= index) ++b;
    return {index - pair(0, b), b};
  }

  FECONV_INLINE void add_block(int a, int b, double weight, Block<n>& to) const {
    const Block<n>& block = blocks[a <= b ? pair(a, b) : pair(b, a)];
    FECONV_UNROLL
    for (int k = 0; k < n * n; ++k) to[k] += weight * block[a <= b ? k : transposed_entry<n>(k)];
  }
};

}  // namespace feconv
