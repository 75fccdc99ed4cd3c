// The last level's matrix, inverted on the host. It may be singular.
#pragma once

#include <vector>

#include "solver/multigrid/element_matrices.hpp"

namespace feconv {

/// Sparse rows, with a dense block for each connected body. An unknown is component * nodes + node.
struct InverseRows {
  std::vector<Index> starts;
  std::vector<std::int32_t> columns;
  std::vector<double> values;
};

/// Once the matrix is scaled by its diagonal, a pivot under `least_pivot` counts as a free motion, and its
/// unknown is held at zero.
InverseRows invert_coarsest(const CoarseMesh& mesh, const ElementMatrices& elements, double least_pivot);

}  // namespace feconv
