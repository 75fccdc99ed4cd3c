// The states that a solid which can yield passes through, from one factor on its load to the next.
#pragma once

#include <functional>
#include <string>
#include <vector>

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

/// Why a path could not go on, in the two halves of a sentence that says where it stands.
struct Obstacle {
  std::string what;
  std::string rest = ".";
  bool is_interruption = false;
};

/// Its functions are collective.
class LoadPath {
 public:
  /// Is shown each state that is reached.
  using Observer = std::function<void(const Solution&, const LoadState&, const YieldMeasures&)>;

  /// All that it is given must outlast it. `steps_done` is for the progress, here and below.
  LoadPath(CaseRunner& runner, const Supports& supports, std::span<const FreeBody> bodies,
           const Stepping& stepping, int steps_done, Observer observer = {});

  /// Goes there in one step, or in parts if that fails. The progress shows the name.
  [[nodiscard]] std::optional<Obstacle> go_to(double factor, int steps_done, std::string name);

  /// Adds the present state to the path.
  void measure();

  /// All that were reached after the unloaded one. Each has the iterations of its step so far.
  [[nodiscard]] const std::vector<LoadStep>& states() const { return states_; }
  [[nodiscard]] double largest_factor() const { return largest_factor_; }
  /// Its history and its residual.
  [[nodiscard]] const Convergence& convergence() const { return convergence_; }
  [[nodiscard]] PlasticEquilibrium& equilibrium() { return equilibrium_; }

 private:
  [[nodiscard]] const Communicator& ranks() const { return runner_.specimen().ranks(); }
  void check_for_stop() const;
  StepAttempt attempt(double factor);
  [[nodiscard]] std::optional<Obstacle> go_in_parts(double target);
  [[nodiscard]] Obstacle explain(const StepAttempt& last) const;

  CaseRunner& runner_;
  const Stepping& stepping_;
  Observer observer_;
  std::string name_;
  int steps_done_;
  PlasticEquilibrium equilibrium_;
  std::vector<LoadStep> states_;
  double largest_factor_ = 0;
  Convergence convergence_;
  /// Newton's and CG's, in the present step.
  int iterations_ = 0;
  int linear_iterations_ = 0;
};

}  // namespace feconv::analyses
