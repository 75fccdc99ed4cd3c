// A level that has become small costs less to solve on every rank than to share.
#pragma once

#include "solver/multigrid/element_matrices.hpp"

namespace feconv {

template <int n>
struct GatheredMesh {
  /// The slabs of all ranks as one mesh, without an interface.
  CoarseMesh mesh;
  ElementMatrices<n> elements;
  /// The length of each rank's vector.
  std::vector<Index> lengths;
  /// From the ranks' vectors, one after the other, to the mesh's.
  GatherScatter copies;
};

template <int n>
GatheredMesh<n> gather_mesh(Device& device, const CoarseMesh& slab, const ElementMatrices<n>& elements);

}  // namespace feconv
