// A cell's load in steps, with any mix of mean strains and stresses.
#pragma once

#include "solver/analyses/case_runner.hpp"

namespace feconv::analyses {

/// Which of a cell's supports its load takes in steps, as cell_supports names them. Where they vary, throws
/// InputError for a load that would need several.
int supported_component(const CellLoad& load, CellBoundary boundary);

/// Whether its curve follows the strains that are given. It follows the stresses if those do more work.
bool is_driven_by_strain(const CellLoad& load, const CaseResult& elastic);

/// What is known of the elastic cell.
struct ElasticCell {
  /// As is_driven_by_strain says.
  bool by_strain = true;
  /// Under what is left of the load without the strains, or the stresses, that drive it.
  Vector6 undriven_strain{};
  Vector6 undriven_stress{};
  /// A stiffness up to this counts as none.
  double noise = 0;
};

/// Collective.
void load_cell_in_steps(CaseRunner& runner, const CellLoad& load, CellBoundary boundary,
                        const ElasticCell& elastic);

}  // namespace feconv::analyses
