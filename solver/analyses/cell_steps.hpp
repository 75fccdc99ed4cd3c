// A cell's load in steps, with any mix of mean strains and stresses.
#pragma once

#include "solver/analyses/case_runner.hpp"

namespace feconv::analyses {

/// Which of a cell's supports its load takes in steps, as cell_supports names them. Where they vary, throws
/// InputError for a load that would need several.
int supported_component(const CellLoad& load, CellBoundary boundary);

/// `strain` is what the whole load gives an elastic cell, whose stiffness up to `noise` counts as none.
/// Collective.
void load_cell_in_steps(CaseRunner& runner, const CellLoad& load, CellBoundary boundary,
                        const Vector6& strain, double noise);

}  // namespace feconv::analyses
