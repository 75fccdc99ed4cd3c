// Lists of nodes that both ranks at an interface agree on.
#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "solver/model/model.hpp"

namespace feconv {

inline Index nodes_in_a_plane(const Model& model) { return model.nodes()[0] * model.nodes()[1]; }

/// Adds the nodes that the neighbours list on this slab's interfaces, so that both sides agree. The result
/// ascends, without repeats. All ranks call it.
inline std::vector<Index> with_interface_nodes(const Model& model, std::vector<Index> nodes) {
  const Sides<Index> planes{model.slab().begin, model.slab().end % model.nodes()[2]};
  const Index in_a_plane = nodes_in_a_plane(model);
  Sides<std::vector<Index>> on_faces;
  for (int side = 0; side < 2; ++side) {
    if (model.ranks.neighbours(model.periodic[2])[side] == no_rank) continue;
    std::ranges::copy_if(nodes, std::back_inserter(on_faces[side]),
                         [&](Index node) { return node / in_a_plane == planes[side]; });
  }
  for (const std::vector<Index>& theirs : model.ranks.exchange(model.periodic[2], on_faces)) {
    nodes.insert(nodes.end(), theirs.begin(), theirs.end());
  }
  std::sort(nodes.begin(), nodes.end());
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

}  // namespace feconv
