#include "solver/multigrid/level_size.hpp"

#include <algorithm>
#include <random>

#include "solver/multigrid/bricks.hpp"

namespace feconv {
namespace {

/// Enough for an error of a few per cent.
constexpr Index most_sampled_bricks = 2048;

/// Whether a voxel has an element. Beyond the slab lies void, or its periodic copy.
class SlabSolid {
 public:
  explicit SlabSolid(const Model& model)
      : model_(model), size_(model.slab_size()), nodes_(model.slab_nodes()) {
    solid_.reserve(model.phases.size());
    for (const Phase& phase : model.phases) solid_.push_back(phase.is_solid());
  }

  bool operator()(Index3 voxel) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (nodes_[axis] == size_[axis]) voxel[axis] = wrap(voxel[axis], size_[axis]);
      if (voxel[axis] < 0 || voxel[axis] >= size_[axis]) return false;
    }
    const auto phase = [&](const auto& phases) -> std::size_t { return phases[flat_index(voxel, size_)]; };
    return solid_[std::visit(phase, model_.phase_of_voxel)];
  }

 private:
  const Model& model_;
  Index3 size_;
  Index3 nodes_;
  std::vector<bool> solid_;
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

LevelSize estimate_first_level(const Model& model) {
  const SlabSolid is_solid(model);
  const BrickGrid grid(model.slab_size());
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
    std::uint64_t left =
        without_specks(is_solid, grid.voxels, agglomerate, solid_voxels(is_solid, agglomerate));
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

}  // namespace feconv
