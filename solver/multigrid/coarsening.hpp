// From one coarse mesh to the next, twice as coarse. Elements that touch within a larger brick merge.
#pragma once

#include "solver/multigrid/element_matrices.hpp"

namespace feconv {

/// Where a node lies in an element of the next mesh, in coordinates from 0 to 1.
struct ParentPoint {
  Vector3 point;
  /// -1 for a node of a speck that was dropped.
  std::int32_t element;
};

template <int n>
struct Coarsening {
  CoarseMesh mesh;
  /// P^T K P, agglomerate by agglomerate.
  ElementMatrices<n> elements;
  /// Of the finer mesh's nodes.
  Buffer<ParentPoint> points;
};

/// The specks that `speck_centres` names, as find_speck_centres gives them, get no coarser elements.
template <int n>
Coarsening<n> coarsen_mesh(Device& device, const CoarseMesh& fine, const ElementMatrices<n>& fine_elements,
                           const Buffer<std::int32_t>& speck_centres);

}  // namespace feconv
