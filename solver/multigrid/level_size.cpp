#include "solver/multigrid/level_size.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "solver/multigrid/bricks.hpp"
#include "solver/multigrid/host_window.hpp"
#include "solver/multigrid/voxel_galerkin.hpp"

namespace feconv {
namespace {

/// Enough for an error of a few per cent.
constexpr Index most_sampled_bricks = 2048;

/// Whether a voxel has an element. Beyond the slab lies void, or its periodic copy.
class SlabSolid {
 public:
  SlabSolid(const Model& model, double least_modulus)
      : window_(model, least_modulus), size_(model.slab_size()), nodes_(model.slab_nodes()) {}

  bool operator()(Index3 voxel) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (nodes_[axis] == size_[axis]) voxel[axis] = wrap(voxel[axis], size_[axis]);
      if (voxel[axis] < 0 || voxel[axis] >= size_[axis]) return false;
    }
    return window_.has(flat_index(voxel, size_));
  }

 private:
  HostWindow window_;
  Index3 size_;
  Index3 nodes_;
};

/// Whether the agglomerate touches solid beyond its brick's lower (0) or upper (1) side.
bool goes_on(const SlabSolid& is_solid, const Agglomerate& agglomerate, int axis, int side) {
  const int layer = side * (agglomerate.size[axis] - 1);
  const std::uint64_t on_side = agglomerate.voxels & first_layer(axis) << layer * layer_shift(axis);
  for (int bit = 0; bit < 64; ++bit) {
    if ((on_side >> bit & 1) == 0) continue;
    for (int k = 0; k < 9; ++k) {
      Index3 beyond = agglomerate.at(bit % 4, bit / 4 % 4, bit / 16);
      beyond[axis] += 2 * side - 1;
      beyond[(axis + 1) % 3] += k % 3 - 1;
      beyond[(axis + 2) % 3] += k / 3 - 1;
      if (is_solid(beyond)) return true;
    }
  }
  return false;
}

/// Along one axis, an element has 2 nodes and 4 entries. It shares one of each with a neighbour.
LevelSize share_of(const SlabSolid& is_solid, const Agglomerate& agglomerate) {
  LevelSize share{1, 1, 1};
  for (int axis = 0; axis < 3; ++axis) {
    double given_away = 0;
    for (int side = 0; side < 2; ++side) given_away += goes_on(is_solid, agglomerate, axis, side) ? 0.5 : 0;
    share.nodes *= 2 - given_away;
    share.entries *= 4 - given_away;
  }
  return share;
}

}  // namespace

LevelSize estimate_first_level(const Model& model, const CoarseSpace& space, double stress_unit) {
  const SlabSolid is_solid(model, space.window.least * stress_unit);
  const BrickGrid grid(model.slab_size(), space.brick);
  const Index bricks = grid.points.count();
  const Index samples = std::min(bricks, most_sampled_bricks);
  // A brick at random from each stretch, since even steps could fall in with a lattice's period.
  std::mt19937_64 random(bricks);
  LevelSize size;
  for (Index sample = 0; sample < samples; ++sample) {
    const Index first = sample * bricks / samples;
    const Index stretch = (sample + 1) * bricks / samples - first;
    Agglomerate agglomerate =
        grid.empty_agglomerate(grid.points(first + static_cast<Index>(random() % stretch)));
    std::uint64_t left = solid_voxels(is_solid, agglomerate);
    if (space.specks == Specks::dropped) left = without_specks(is_solid, grid.voxels, agglomerate, left);
    for (const auto weight = static_cast<double>(stretch); left != 0; left ^= agglomerate.voxels) {
      agglomerate.voxels = first_agglomerate(left);
      const LevelSize share = share_of(is_solid, agglomerate);
      size.elements += weight * share.elements;
      size.nodes += weight * share.nodes;
      size.entries += weight * share.entries;
    }
  }
  return size;
}

template <int n>
HierarchyBytes hierarchy_bytes(const LevelSize& first, double stored_nodes, int batch, double real_bytes) {
  // The matrix, which stores each pair of blocks once; the mesh's and the transfers' lists; and the vectors.
  const double level = 8 * first.entries + n * n * real_bytes * (first.entries + first.nodes) / 2 +
                       70 * first.elements + (50 + std::max(4 * n, 9) * real_bytes * batch) * first.nodes;
  // A part of the first level's element matrices, and all of the second's.
  const auto at_once = static_cast<double>(elements_at_once<n>(static_cast<Index>(stored_nodes)));
  const double element_matrices =
      first.elements / std::max(1.0, std::ceil(first.elements / at_once)) + first.elements / 3;
  constexpr double with_further_levels = 4.0 / 3;
  return {with_further_levels * level, sizeof(CoarseElement<n>) * element_matrices};
}

FECONV_INSTANTIATE(hierarchy_bytes);

}  // namespace feconv
