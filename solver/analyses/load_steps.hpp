// Applies a load in steps where the solid can yield: cuts those that fail, and keeps those that are done.
#pragma once

#include <functional>

#include "solver/analyses/case_runner.hpp"
#include "solver/analyses/load_curve.hpp"
#include "solver/drivers/plastic_equilibrium.hpp"

namespace feconv::analyses {

/// What an analysis says of its stepped case.
struct Stepping {
  SteppedLoad load{};
  CurveAxes axes{};
  /// Completes a step that has its means, with its places and its point. The point is that of the default
  /// axes until then.
  std::function<void(const Solution&, const LoadState&, LoadStep&)> measure{};
  /// Completes the case at the end of the curve. May be empty.
  std::function<void(const Solution&, CaseResult&)> conclude{};
};

/// Takes the place of the runner's supports. Its result must have the stepped case as its last, from the
/// elastic solution: that becomes the plastic one. Collective.
const LoadCurve& follow_steps(CaseRunner& runner, const Supports& supports, std::span<const FreeBody> bodies,
                              const Stepping& stepping);

}  // namespace feconv::analyses
