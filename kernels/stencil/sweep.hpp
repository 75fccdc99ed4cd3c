// What the factored stencil asks of a back end.
#pragma once

#include "kernels/pass.hpp"
#include "kernels/stencil/grid.hpp"

namespace feconv {

/// The grid is cut into tiles, each of which marches along z and leaves one partial sum.
template <class T>
struct Sweep {
  GridLayout nodes;
  VoxelMaterials<T> materials;
  Pass<T> pass;
  Slab<T> slab;
  int cases;
  /// [system][tile], with room for `max_tiles` a system.
  Sums* parts;
  Index max_tiles;

  struct Plane {
    const T* first;
    Index component_stride;
  };

  /// The pass's x in the plane z, which may be one outside the grid.
  [[nodiscard]] FECONV_INLINE Plane plane(int system, Index z) const {
    if (slab.below != nullptr && (z < 0 || z == nodes.size[2])) {
      return {(z < 0 ? slab.below : slab.above) + 3 * nodes.plane * system, nodes.plane};
    }
    return {pass.x + 3 * nodes.stride * system + wrap(z, nodes.size[2]) * nodes.plane, nodes.stride};
  }

  /// The layer of voxels above the plane z. It is void if it is past the materials' last.
  [[nodiscard]] FECONV_INLINE Index layer(Index z) const {
    return slab.below != nullptr ? z : wrap(z, nodes.size[2]);
  }
};

// Each returns the number of tiles.
namespace cpu {
template <class T>
Index run_sweep(const Sweep<T>& sweep);
}
namespace cuda {
template <class T>
Index run_sweep(const Device& device, const Sweep<T>& sweep);
}

}  // namespace feconv
