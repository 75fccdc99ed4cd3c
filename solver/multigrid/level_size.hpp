// How large the first coarse level will be, from a sample of its bricks.
#pragma once

#include "solver/model/model.hpp"

namespace feconv {

/// Of one rank. In a dense image there is a node and 27 entries for each element. A loose piece within one
/// brick has 8 nodes and 64 entries for its one element.
struct LevelSize {
  double elements = 0;
  double nodes = 0;
  /// The blocks of its matrix that are not zero.
  double entries = 0;
};

LevelSize estimate_first_level(const Model& model);

}  // namespace feconv
