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

/// A mesh with its matrices, on the host.
template <int n>
struct HostLevel {
  Index nodes;
  std::vector<std::int32_t> node_of_corner;
  std::vector<CoarseElement<n>> elements;

  HostLevel(const CoarseMesh& mesh, const ElementMatrices<n>& matrices)
      : nodes(mesh.node_count()),
        node_of_corner(mesh.node_of_corner.download()),
        elements(matrices.download()) {}
};

/// Once the matrix is scaled by its diagonal, a pivot under `least_pivot` counts as a free motion, and its
/// unknown is held at zero.
template <int n>
InverseRows invert_coarsest(const HostLevel<n>& level, double least_pivot);

}  // namespace feconv
