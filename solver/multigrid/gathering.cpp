#include "solver/multigrid/gathering.hpp"

namespace feconv {
namespace {

struct SlabCounts {
  Index nodes;
  Index owned;
  Index brick_layers;
};

/// Where a rank's part of the whole mesh begins.
struct SlabStart {
  Index node = 0;
  Index brick_layer = 0;
};

}  // namespace

template <int n>
GatheredMesh<n> gather_mesh(Device& device, const CoarseMesh& slab, const ElementMatrices<n>& elements) {
  const Communicator& ranks = slab.interface.ranks();
  const std::vector<SlabCounts> counts =
      ranks.each(SlabCounts{slab.node_count(), slab.interface.owned(), slab.bricks()[2]});
  std::vector<SlabStart> starts(1);
  for (const SlabCounts& of : counts) {
    starts.push_back({starts.back().node + of.owned, starts.back().brick_layer + of.brick_layers});
  }
  const Index nodes = starts.back().node;
  // The upper side of a slab's interface is the first nodes of the next.
  const auto whole_number = [&](int rank, Index node) {
    const Index beyond = node - counts[rank].owned;
    return beyond < 0 ? starts[rank].node + node : starts[(rank + 1) % ranks.count()].node + beyond;
  };

  std::vector<Brick> bricks = slab.brick_of_element.download();
  for (Brick& brick : bricks) brick[2] += static_cast<std::int32_t>(starts[ranks.rank()].brick_layer);
  std::vector<std::int32_t> corners = slab.node_of_corner.download();
  for (std::int32_t& node : corners) node = static_cast<std::int32_t>(whole_number(ranks.rank(), node));
  CoarseGrid grid = slab.grid;
  grid.bounds[2] = {0};
  for (const Index bound : ranks.joined(slab.grid.bounds[2])) {
    if (bound > grid.bounds[2].back()) grid.bounds[2].push_back(bound);
  }

  std::vector<Index> lengths;
  std::vector<std::int32_t> unknowns;
  for (int rank = 0; rank < ranks.count(); ++rank) {
    const Index own = counts[rank].nodes;
    lengths.push_back(n * own);
    for (Index k = 0; k < n * own; ++k) {
      unknowns.push_back(static_cast<std::int32_t>(k / own * nodes + whole_number(rank, k % own)));
    }
  }
  return {CoarseMesh::from(device, std::move(grid), Buffer<Brick>(device, ranks.joined(bricks)),
                           {Buffer<std::int32_t>(device, ranks.joined(corners)), nodes}, Interface(nodes)),
          ElementMatrices<n>({device, ranks.joined(elements.download())}), std::move(lengths),
          GatherScatter(device, Buffer<std::int32_t>(device, unknowns), n * nodes)};
}

FECONV_INSTANTIATE(gather_mesh);

}  // namespace feconv
