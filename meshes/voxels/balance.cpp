#include "meshes/voxels/balance.hpp"

#include <algorithm>
#include <numeric>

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
template <class T>
void move_layers(std::vector<T>& values, Index layers, const Communicator& before,
                 const Communicator& after) {
  if (values.empty()) return;
  const Index area = std::ssize(values) / before.slab(layers).layers();
  std::vector<T> moved(area * after.slab(layers).layers());
  for (int from = 0; from < before.count(); ++from) {
    for (int to = 0; to < after.count(); ++to) {
      const Slab had = before.slab_of(from, layers);
      const Slab gets = after.slab_of(to, layers);
      const Index first = std::max(had.begin, gets.begin);
      const Index count = area * (std::min(had.end, gets.end) - first);
      if (count <= 0) continue;
      const auto source = [&] {
        return std::span<const T>(values).subspan(area * (first - had.begin), count);
      };
      const auto target = [&] { return std::span(moved).subspan(area * (first - gets.begin), count); };
      if (from == before.rank() && to == from) {
        std::ranges::copy(source(), target().begin());
      } else if (from == before.rank()) {
        before.send(to, source());
      } else if (to == before.rank()) {
        before.receive(from, target());
      }
    }
  }
  values = std::move(moved);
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
  const auto move = [&](auto& values) { move_layers(values, partition.size[2], before, after); };
  std::visit(move, slab.values);
  move(slab.mask);
  for (auto& [name, directions] : slab.directions) move(directions);
  partition.ranks = after;
  slab.size[2] = partition.slab().layers();
}

}  // namespace feconv
