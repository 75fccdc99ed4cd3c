// The element matrices of the first coarse mesh: P^T K P, agglomerate by agglomerate.
#pragma once

#include "solver/multigrid/agglomerates.hpp"
#include "solver/multigrid/element_matrices.hpp"

namespace feconv {

/// How many fit in the memory that four float vectors of so many nodes take later, or in a few megabytes.
template <int n>
constexpr Index elements_at_once(Index nodes) {
  return std::max<Index>(1024, nodes * 4 * n * Index{sizeof(float)} / Index{sizeof(CoarseElement<n>)});
}

/// For each of the voxels' unknowns, a spring to the ground. It may be empty.
template <int n>
using NodeSprings = NodalVector<const float, n>;

/// The K of the product: that of the voxels as the window shows them, and the springs.
template <int n>
struct FineMatrix {
  ModelView model;
  StiffnessWindow window{};
  NodeSprings<n> springs{};
};

/// The agglomerates and the springs must outlast the matrices.
template <int n>
ElementMatrices<n> integrate_agglomerates(Device& device, const FineMatrix<n>& matrix,
                                          const Buffer<Agglomerate>& agglomerates, Index most_at_once);

}  // namespace feconv
