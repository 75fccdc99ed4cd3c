#include "solver/analyses/load_path.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace feconv::analyses {
namespace {

/// A step is not cut below this share of the largest factor so far, nor more often than this in a row.
constexpr double shortest_cut = 2.5e-3;
constexpr int most_cuts = 20;

/// Thrown on all ranks, once Callbacks::stop has said so on any.
struct StopRequest {};

/// Whether forces are given, which a solid that does not harden may be unable to carry.
bool can_collapse(const SteppedLoad& load, const Communicator& ranks) {
  const Load& whole = load.elastic;
  return ranks.any(!whole.forces.empty()) || whole.body_force != Vector3{} || whole.gravity != Vector3{} ||
         std::ranges::any_of(load.releases, [](const Release& one) { return one.force != 0; });
}

}  // namespace

LoadPath::LoadPath(CaseRunner& runner, const Supports& supports, std::span<const FreeBody> bodies,
                   const Stepping& stepping, int steps_done, Observer observer)
    : runner_(runner),
      stepping_(stepping),
      observer_(std::move(observer)),
      name_(runner.result().cases.back().name),
      steps_done_(steps_done),
      equilibrium_(runner.device(), runner.specimen().model(), supports, bodies, runner.problem().solver,
                   stepping.load, [this](int iteration, double residual) {
                     runner_.tell_step(name_, steps_done_, iteration, residual);
                   }) {}

std::optional<Obstacle> LoadPath::go_to(double factor, int steps_done, std::string name) {
  name_ = std::move(name);
  steps_done_ = steps_done;
  iterations_ = linear_iterations_ = 0;
  runner_.tell_step(name_, steps_done_, 0, 1);
  try {
    return go_in_parts(factor);
  } catch (const StopRequest&) {
    return Obstacle{.what = "it was interrupted", .is_interruption = true};
  } catch (const NoRoomToYield& error) {
    return Obstacle{error.what(), ". Crop or coarsen the image, or use more ranks."};
  }
}

// A part that fails is halved, and one that has worked twice is doubled.
std::optional<Obstacle> LoadPath::go_in_parts(double target) {
  double part = target - equilibrium_.state().factor;
  for (int cuts = 0, successes = 0;;) {
    const double from = equilibrium_.state().factor;
    const bool arrives = std::abs(target - from) <= 1.001 * std::abs(part);
    if (arrives) part = target - from;
    const StepAttempt tried = attempt(arrives ? target : from + part);
    if (tried.converged) {
      measure();
      if (arrives) return {};
      part *= ++successes > 1 ? 2 : 1;
      cuts = 0;
      continue;
    }
    if (std::abs(part) <= shortest_cut * largest_factor_ || ++cuts > most_cuts) return explain(tried);
    part /= 2;
    successes = 0;
  }
}

void LoadPath::check_for_stop() const {
  if (ranks().any(runner_.callbacks().stop && runner_.callbacks().stop())) throw StopRequest();
}

StepAttempt LoadPath::attempt(double factor) {
  check_for_stop();
  const Stopwatch watch;
  StepAttempt tried = equilibrium_.advance(factor, [this](int iteration, double residual) {
    runner_.tell_step(name_, steps_done_, iteration, residual);
    check_for_stop();
  });
  runner_.result().solve_seconds += watch.seconds();
  iterations_ += tried.iterations;
  linear_iterations_ += static_cast<int>(tried.history.size());
  convergence_.history.insert(convergence_.history.end(), tried.history.begin(), tried.history.end());
  if (tried.converged) convergence_.residual = tried.residual;
  return tried;
}

Obstacle LoadPath::explain(const StepAttempt& last) const {
  const bool cut_off = std::ssize(last.history) >= runner_.problem().solver.max_iterations;
  const char* const limit = cut_off ? "max_iterations" : "tolerance";
  if (!can_collapse(stepping_.load, ranks())) {
    return {
        "Newton's method failed",
        fmt::format(", even in short steps. Raise solver.{}, or give the solid a little hardening.", limit)};
  }
  return {
      "no equilibrium was found for more load",
      last.ran_away
          ? ": the solid collapses. Only a given displacement or strain can be followed past that."
          : fmt::format(": the solid probably collapses there. A given displacement or strain would tell. "
                        "If it does not, raise solver.{}.",
                        limit)};
}

void LoadPath::measure() {
  const Stopwatch watch;
  const LoadState& state = equilibrium_.state();
  largest_factor_ = std::max(largest_factor_, std::abs(state.factor));
  equilibrium_.inspect([&](const Solution& solution) {
    CaseResult means;
    runner_.measure(solution, means);
    const YieldMeasures yield = solution.yield_measures();
    LoadStep& step = states_.emplace_back(LoadStep{.factor = state.factor,
                                                   .iterations = iterations_,
                                                   .linear_iterations = linear_iterations_,
                                                   .mean_strain = means.mean_strain,
                                                   .mean_stress = means.mean_stress,
                                                   .yielded_fraction = yield.yielded,
                                                   .point = {state.factor, yield.yielded}});
    stepping_.measure(solution, state, step);
    runner_.result().field_seconds += watch.seconds();
    if (observer_) observer_(solution, state, yield);
  });
}

}  // namespace feconv::analyses
