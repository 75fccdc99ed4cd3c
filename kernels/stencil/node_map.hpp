// The nodes of a slab, and the voxels between them.
#pragma once

#include "kernels/stencil/grid_map.hpp"
#include "kernels/stencil/modes.hpp"

namespace feconv {

/// The nodes' map, which also knows the voxels between them. Every axis wraps. One that is not periodic has a
/// voxel fewer than nodes, and the voxel that would close it counts as void.
class NodeMap : public GridMap {
 public:
  NodeMap() = default;
  explicit NodeMap(const GridMap& grid) : GridMap(grid) {}

  /// Of a node that may be up to one period outside the box.
  [[nodiscard]] FECONV_INLINE Index3 wrapped(const Index3& node) const {
    return {wrap(node[0], size()[0]), wrap(node[1], size()[1]), wrap(node[2], size()[2])};
  }

  [[nodiscard]] FECONV_INLINE Index corner_offset(const Index3& voxel, int corner) const {
    const auto along = [&](int axis) {
      if (corner_side(corner, axis) == 0) return voxel[axis];
      return voxel[axis] + 1 < size()[axis] ? voxel[axis] + 1 : 0;
    };
    return offset({along(0), along(1), along(2)});
  }

  /// The voxel that has the node as that corner.
  [[nodiscard]] FECONV_INLINE Index3 voxel_at(const Index3& node, int corner) const {
    return wrapped({node[0] - corner_side(corner, 0), node[1] - corner_side(corner, 1),
                    node[2] - corner_side(corner, 2)});
  }

  /// A voxel's modes in the first system of a vector, found in the type Result. They mean nothing if one of
  /// its corners is not stored.
  template <class Result, class T, int n>
  [[nodiscard]] FECONV_INLINE Modes<Result, n> modes(const NodalVector<T, n>& vector,
                                                     const Index3& voxel) const {
    Corners<Result, n> values{};
    FECONV_UNROLL
    for (int corner = 0; corner < 8; corner += 2) {
      const Index left = corner_offset(voxel, corner);
      const Index right = voxel[0] + 1 < size()[0] ? left + 1 : corner_offset(voxel, corner + 1);
      FECONV_UNROLL
      for (int c = 0; c < n; ++c) {
        values[corner][c] = vector(c, left);
        values[corner + 1][c] = vector(c, right);
      }
    }
    return modes_of(values);
  }
};

}  // namespace feconv
