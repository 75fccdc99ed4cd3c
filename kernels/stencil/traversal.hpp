// What the factored stencil asks of a back end.
#pragma once

#include "kernels/linear/pass.hpp"
#include "kernels/stencil/factored.hpp"

namespace feconv {

/// The grid is cut into tiles, each of which marches along z and leaves one partial sum.
template <class T, int n>
struct Traversal {
  NodeMap nodes;
  VoxelMaterials<T> materials;
  Pass<T, n> pass;
  /// The pass's rows, as planes of nodes.
  Index first_plane;
  Index end_plane;
  int cases;
  /// [system][tile], with room for `max_tiles` a system.
  Sums* parts;
  Index max_tiles;
  StencilShape shape;

  /// The layer of voxels above the plane z. It is void if it is past the materials' last.
  [[nodiscard]] FECONV_INLINE Index layer(Index z) const { return wrap(z, nodes.size()[2]); }
};

// Each returns the number of tiles.
namespace cpu {
template <class T, int n>
Index run_traversal(const Traversal<T, n>& traversal);
}
namespace cuda {
template <class T, int n>
Index run_traversal(const Device& device, const Traversal<T, n>& traversal);
}

}  // namespace feconv
