// The first coarse mesh, whose bricks hold up to 4 x 4 x 4 voxels.
#pragma once

#include "solver/multigrid/coarse_mesh.hpp"
#include "solver/multigrid/coarse_space.hpp"

namespace feconv {

/// An element of the first coarse mesh: voxels of one brick that are connected through their nodes.
struct Agglomerate {
  /// Bit x + 4 y + 16 z is a voxel of the agglomerate.
  std::uint64_t voxels;
  /// Bit x + 5 y of entry z is a node that the agglomerate owns, and so interpolates to. Each node of the
  /// solid has one owner, on one rank, unless its speck was dropped.
  std::array<std::uint32_t, brick_edge + 1> nodes;
  /// The brick's first voxel, and how many it has along each axis.
  Brick first;
  std::array<std::uint8_t, 3> size;

  [[nodiscard]] FECONV_INLINE bool has_voxel(int x, int y, int z) const {
    return (voxels >> (x + 4 * y + 16 * z) & 1) != 0;
  }
  [[nodiscard]] FECONV_INLINE Index3 at(int x, int y, int z) const {
    return {Index{first[0]} + x, Index{first[1]} + y, Index{first[2]} + z};
  }

  /// Calls visit(x, y, z) for the nodes that it owns.
  template <class Visit>
  FECONV_INLINE void for_each_node(const Visit& visit) const {
    for (int z = 0; z <= size[2]; ++z) {
      for (int bit = 0; nodes[z] >> bit != 0; ++bit) {
        if ((nodes[z] >> bit & 1) != 0) visit(bit % 5, bit / 5, z);
      }
    }
  }
  FECONV_INLINE void disown(int x, int y, int z) { nodes[z] &= ~(1U << (x + 5 * y)); }
};

/// As a bit mask, the voxels of a brick whose coordinate along the axis is 0. A shift by `layer_shift` moves
/// a mask one voxel along the axis.
constexpr std::uint64_t first_layer(int axis) {
  if (axis == 0) return 0x1111111111111111;
  return axis == 1 ? 0x000f000f000f000f : 0xffff;
}
constexpr int layer_shift(int axis) { return 1 << 2 * axis; }

/// The voxels of a brick that touch one of its nodes.
FECONV_INLINE std::uint64_t voxels_around(const Triple<int>& node) {
  std::uint64_t voxels = ~std::uint64_t{0};
  FECONV_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const std::uint64_t after =
        node[axis] < brick_edge ? first_layer(axis) << node[axis] * layer_shift(axis) : 0;
    const std::uint64_t before =
        node[axis] > 0 ? first_layer(axis) << (node[axis] - 1) * layer_shift(axis) : 0;
    voxels &= before | after;
  }
  return voxels;
}

struct FirstCoarsening {
  CoarseMesh mesh;
  Buffer<Agglomerate> agglomerates;
};

/// Voxels that share a node are in one agglomerate, and two corners are one node only if a fine node
/// interpolates from both. So struts that are near in space and far apart in the structure stay apart. A
/// speck that touches a face of the slab is always kept, since it may go on beyond it.
FirstCoarsening coarsen_voxels(const DeviceModel& on_device, const CoarseSpace& space);

}  // namespace feconv
