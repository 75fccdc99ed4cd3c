// From one coarse mesh to the next, twice as coarse, by connected piece.
#pragma once

#include "solver/multigrid/coarse_mesh.hpp"

namespace feconv {

/// Where a node lies in an element of the next mesh.
struct NodePlace {
  Vector3 point;
  std::int32_t element;
};

struct Coarsening {
  CoarseMesh mesh;
  /// P^T K P, piece by piece.
  Buffer<CoarseElement> elements;
  /// Of the finer mesh's nodes.
  Buffer<NodePlace> places;
};

Coarsening coarsen_mesh(Device& device, const CoarseMesh& fine, const Buffer<CoarseElement>& fine_elements);

}  // namespace feconv
