// How large the first coarse level will be, from a sample of its bricks.
#pragma once

#include "solver/multigrid/coarse_space.hpp"

namespace feconv {

/// Of one rank. In a dense image there is a node and 27 entries for each element. A loose piece within one
/// brick has 8 nodes and 64 entries for its one element.
struct LevelSize {
  double elements = 0;
  double nodes = 0;
  /// The blocks of its matrix that are not zero.
  double entries = 0;
};

/// `stress_unit` is the modulus that the space's window is relative to.
LevelSize estimate_first_level(const Model& model, const CoarseSpace& space = {}, double stress_unit = 0);

struct HierarchyBytes {
  double kept;
  /// What its set-up takes besides.
  double passing;
};

/// For a batch of so many systems, in floats of so many bytes.
template <int n>
HierarchyBytes hierarchy_bytes(const LevelSize& first, double stored_nodes, int batch, double real_bytes);

}  // namespace feconv
