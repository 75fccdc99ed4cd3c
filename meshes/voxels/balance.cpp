#include "meshes/voxels/balance.hpp"

#include <algorithm>
#include <numeric>

#include "meshes/voxels/arrays.hpp"
#include "meshes/voxels/layers.hpp"

namespace feconv {
namespace {

double heaviest_slab(std::span<const double> weights, const Communicator& ranks) {
  double most = 0;
  for (int rank = 0; rank < ranks.count(); ++rank) {
    const Slab slab = ranks.slab_of(rank, std::ssize(weights));
    most = std::max(most, std::reduce(weights.begin() + slab.begin, weights.begin() + slab.end));
  }
  return most;
}

/// All ranks go through the layers upwards, so none waits for one that waits for it.
void move_cut_voxels(std::vector<CutVoxel>& cuts, const Index3& size, const Communicator& before,
                     const Communicator& after) {
  const Index area = size[0] * size[1];
  const auto renumber = [&](std::vector<CutVoxel>& list, Index layers) {
    for (CutVoxel& cut : list) cut.voxel += area * layers;
  };
  renumber(cuts, before.slab(size[2]).begin);
  const auto from_layer = [&](Index layer) {
    return std::ranges::lower_bound(cuts, area * layer, {}, &CutVoxel::voxel);
  };
  std::vector<CutVoxel> moved;
  for (int from = 0; from < before.count(); ++from) {
    for (int to = 0; to < after.count(); ++to) {
      const Slab had = before.slab_of(from, size[2]);
      const Slab gets = after.slab_of(to, size[2]);
      if (std::min(had.end, gets.end) <= std::max(had.begin, gets.begin)) continue;
      const std::span<const CutVoxel> own(from_layer(gets.begin), from_layer(gets.end));
      Index count = std::ssize(own);
      if (from == before.rank() && to == from) {
        moved.insert(moved.end(), own.begin(), own.end());
      } else if (from == before.rank()) {
        before.send(to, std::span<const Index>(&count, 1));
        if (count > 0) before.send(to, own);
      } else if (to == before.rank()) {
        before.receive(from, std::span(&count, 1));
        moved.resize(moved.size() + count);
        if (count > 0) before.receive(from, std::span(moved).last(count));
      }
    }
  }
  renumber(moved, -after.slab(size[2]).begin);
  cuts = std::move(moved);
}

}  // namespace

std::vector<Index> cut_by_weight(std::span<const double> weights, int slabs) {
  const Index layers = std::ssize(weights);
  const double total = std::reduce(weights.begin(), weights.end());
  std::vector<Index> cuts{0};
  Index cut = 0;
  double below = 0;
  for (int slab = 1; slab < slabs; ++slab) {
    // A layer goes to the side of the cut on which its middle lies.
    do {
      below += weights[cut++];
    } while (cut < layers - (slabs - slab) && below + weights[cut] / 2 < total * slab / slabs);
    cuts.push_back(cut);
  }
  cuts.push_back(layers);
  return cuts;
}

void balance_slabs(std::span<const double> weights, Image& slab, Partition& partition) {
  const Communicator before = partition.ranks;
  const std::vector<double> all = before.joined(std::vector(weights.begin(), weights.end()));
  const Communicator after = before.cut_at(cut_by_weight(all, before.count()));
  if (heaviest_slab(all, after) > 0.9 * heaviest_slab(all, before)) return;
  transform_arrays(slab, slab, LayerExchange(partition.slab(), after.slab(partition.size[2]), before));
  if (slab.partial) move_cut_voxels(slab.cuts, partition.size, before, after);
  partition.ranks = after;
  slab.size[2] = partition.slab().layers();
}

}  // namespace feconv
