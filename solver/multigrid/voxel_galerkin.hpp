// The element matrices of the first coarse mesh: P^T K P, agglomerate by agglomerate.
#pragma once

#include "solver/multigrid/agglomerates.hpp"
#include "solver/multigrid/element_matrices.hpp"

namespace feconv {

/// How many fit in the memory that four float vectors of so many nodes take later, or in a few megabytes.
constexpr Index elements_at_once(Index nodes) {
  return std::max<Index>(1024, nodes * 4 * dofs * Index{sizeof(float)} / Index{sizeof(CoarseElement)});
}

/// The agglomerates must outlast the matrices.
ElementMatrices integrate_agglomerates(Device& device, const ModelView& model,
                                       const Buffer<Agglomerate>& agglomerates, Index most_at_once);

}  // namespace feconv
