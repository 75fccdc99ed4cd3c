// The first coarse level's bricks, and the agglomerates and specks in them, for the host and the device.
// `is_solid(voxel)` is asked only of voxels in the slab.
#pragma once

#include "solver/multigrid/agglomerates.hpp"

namespace feconv {

/// The voxels of a brick that share a node with any of these.
FECONV_INLINE std::uint64_t dilated(std::uint64_t voxels) {
  for (int axis = 0; axis < 3; ++axis) {
    const int shift = layer_shift(axis);
    voxels |= (voxels << shift & ~first_layer(axis)) | (voxels & ~first_layer(axis)) >> shift;
  }
  return voxels;
}

/// The connected component that holds the first of the voxels, by a flood fill.
FECONV_INLINE std::uint64_t first_agglomerate(std::uint64_t voxels) {
  std::uint64_t agglomerate = 0;
  for (std::uint64_t grown = voxels & (~voxels + 1); grown != agglomerate; grown = dilated(grown) & voxels)
    agglomerate = grown;
  return agglomerate;
}

/// Bricks are as equal as the image's size allows, so that none is a sliver.
struct BrickGrid {
  Index3 voxels;
  Index3 counts;
  ContiguousIndex<3> points;

  BrickGrid(const Index3& size, const Index3& brick)
      : voxels(size),
        counts{divide_up(size[0], brick[0]), divide_up(size[1], brick[1]), divide_up(size[2], brick[2])},
        points(counts) {}

  [[nodiscard]] FECONV_HD Index bound(int axis, Index brick) const {
    return brick * voxels[axis] / counts[axis];
  }

  [[nodiscard]] FECONV_HD Agglomerate empty_agglomerate(const Index3& brick) const {
    Agglomerate agglomerate{};
    for (int axis = 0; axis < 3; ++axis) {
      agglomerate.first[axis] = static_cast<std::int32_t>(bound(axis, brick[axis]));
      agglomerate.size[axis] =
          static_cast<std::uint8_t>(bound(axis, brick[axis] + 1) - agglomerate.first[axis]);
    }
    return agglomerate;
  }
};

/// As in Agglomerate::voxels.
template <class IsSolid>
FECONV_INLINE std::uint64_t solid_voxels(const IsSolid& is_solid, const Agglomerate& brick) {
  std::uint64_t solid = 0;
  for (int z = 0; z < brick.size[2]; ++z) {
    for (int y = 0; y < brick.size[1]; ++y) {
      for (int x = 0; x < brick.size[0]; ++x)
        solid |= static_cast<std::uint64_t>(is_solid(brick.at(x, y, z))) << (x + 4 * y + 16 * z);
    }
  }
  return solid;
}

/// Whether the solid voxels around a node touch no others. All beyond the slab counts as solid.
template <class IsSolid>
FECONV_HD bool is_centre_of_speck(const IsSolid& is_solid, const Index3& slab_size, const Index3& node) {
  std::uint64_t near = 0;
  FECONV_ROLLED
  for (int bit = 0; bit < 64; ++bit) {
    const Index3 voxel{node[0] - 2 + bit % 4, node[1] - 2 + bit / 4 % 4, node[2] - 2 + bit / 16};
    bool beyond = false;
    for (int axis = 0; axis < 3; ++axis) beyond = beyond || voxel[axis] < 0 || voxel[axis] >= slab_size[axis];
    near |= static_cast<std::uint64_t>(beyond || is_solid(voxel)) << bit;
  }
  const std::uint64_t around = near & voxels_around({2, 2, 2});
  return (dilated(around) & near) == around;
}

/// A brick's `solid` voxels, less those of specks that touch no face of the slab.
template <class IsSolid>
FECONV_HD std::uint64_t without_specks(const IsSolid& is_solid, const Index3& slab_size,
                                       const Agglomerate& brick, std::uint64_t solid) {
  for (std::uint64_t left = solid; left != 0;) {
    const std::uint64_t agglomerate = first_agglomerate(left);
    left ^= agglomerate;
    int first = 0;
    while ((agglomerate >> first & 1) == 0) ++first;
    // A speck's centre is a corner of each of its voxels.
    for (int corner = 0; corner < 8 && (solid & agglomerate) != 0; ++corner) {
      const Triple<int> node{first % 4 + corner_side(corner, 0), first / 4 % 4 + corner_side(corner, 1),
                             first / 16 + corner_side(corner, 2)};
      if ((agglomerate & ~voxels_around(node)) == 0 &&
          is_centre_of_speck(is_solid, slab_size, brick.at(node[0], node[1], node[2])))
        solid ^= agglomerate;
    }
  }
  return solid;
}

}  // namespace feconv
