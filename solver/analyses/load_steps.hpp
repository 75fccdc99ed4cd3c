// Applies a load in the steps that were asked for, and makes the case's result of those that are done.
#pragma once

#include "solver/analyses/load_path.hpp"

namespace feconv::analyses {

/// Takes the place of the runner's supports. Its result must have the stepped case as its last, from the
/// elastic solution: that becomes the plastic one. Collective.
const LoadCurve& follow_steps(CaseRunner& runner, const Supports& supports, std::span<const FreeBody> bodies,
                              const Stepping& stepping);

}  // namespace feconv::analyses
