#include "solver/analyses/load_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/runtime/stopwatch.hpp"
#include "solver/analyses/warnings.hpp"

namespace feconv::analyses {
namespace {

/// Beyond these, what small strains leave out is no longer small.
constexpr double most_second_order_work = 0.1;
constexpr double most_turned = 0.01;
/// A yield point that may be further off is sought again, in so many parts of its step and at most so often.
constexpr double most_yield_error = 0.01;
constexpr int yield_parts = 8;
constexpr int most_yield_searches = 6;

class LoadStepper {
 public:
  LoadStepper(CaseRunner& runner, const Supports& supports, std::span<const FreeBody> bodies,
              const Stepping& stepping)
      : runner_(runner),
        stepping_(stepping),
        factors_(runner.problem().steps.factors),
        entry_(runner.result().cases.back()),
        curve_{stepping.axes.travel_name, stepping.axes.effort_name},
        path_(runner, supports, bodies, stepping, 0, std::bind_front(&LoadStepper::check, this)) {
    if (runner.problem().validate)
      validator_.emplace(runner.specimen().model(), supports, Validator::Kind::plastic,
                         runner.check_options());
  }

  /// Gives the case all but its yield point.
  LoadCurve run() {
    std::optional<Obstacle> obstacle;
    while (!obstacle && curve_.steps.size() < factors_.size()) obstacle = take_step();
    curve_.interrupted = obstacle && obstacle->is_interruption;
    judge(obstacle);
    conclude();
    return std::move(curve_);
  }

  [[nodiscard]] const std::vector<LoadStep>& states() const { return path_.states(); }

 private:
  std::optional<Obstacle> take_step() {
    const std::size_t done = curve_.steps.size();
    const std::string from =
        done > 0 ? fmt::format(", from {} {:.5g}", curve_.effort_name, curve_.steps.back().point.effort) : "";
    if (std::optional<Obstacle> obstacle =
            path_.go_to(factors_[done], static_cast<int>(done),
                        fmt::format("step {} of {}{}", done + 1, factors_.size(), from)))
      return obstacle;
    curve_.steps.push_back(states().back());
    if (!runner_.problem().steps.with_fields) return {};
    const Stopwatch watch;
    path_.equilibrium().inspect([&](const Solution& solution) {
      runner_.pass_fields(step_name(entry_.name, done + 1), solution, true);
    });
    runner_.result().field_seconds += watch.seconds();
    return {};
  }

  void check(const Solution& solution, const LoadState& state, const YieldMeasures& yield) {
    // The work on the strains is a fair measure only under the largest load so far.
    if (std::abs(state.factor) == path_.largest_factor()) warn_of_rotation(yield, state.factor);
    if (validator_) runner_.validate(*validator_, load_at(stepping_.load, state), solution);
  }

  void warn_of_rotation(const YieldMeasures& yield, double factor) {
    const bool buckles = yield.second_order_work > most_second_order_work;
    if ((!buckles && yield.turned <= most_turned) || std::exchange(warned_of_rotation_, true)) return;
    runner_.result().warnings.push_back(fmt::format(
        "From the factor {:.3g} on, rotations are large: {}. The equations hold only for small ones, so real "
        "struts may buckle first, and carry less.",
        factor,
        buckles
            ? fmt::format("compression would do {:.0f} % more work on them", 100 * yield.second_order_work)
            : fmt::format("{:.2g} % of the solid has turned by over {} radians", 100 * yield.turned,
                          YieldMeasures::large_rotation)));
  }

  void judge(const std::optional<Obstacle>& obstacle) {
    Convergence& convergence = entry_.convergence;
    const std::string elastic_reason = std::exchange(convergence, path_.convergence()).reason;
    if (!elastic_reason.empty()) {
      convergence.reason = "in the elastic solve, " + elastic_reason;
    } else if (obstacle) {
      convergence.reason = fmt::format("{} at the factor {:.4g}, with {} of {} steps done{}", obstacle->what,
                                       path_.equilibrium().state().factor, curve_.steps.size(),
                                       factors_.size(), obstacle->rest);
    }
    convergence.converged = convergence.reason.empty();
    convergence.iterations = static_cast<int>(convergence.history.size());
    runner_.result().converged = runner_.result().converged && convergence.converged;
  }

  void conclude() {
    if (states().empty()) path_.measure();
    const Stopwatch watch;
    curve_.end = states().back();
    curve_.ultimate_effort = ultimate_effort(states());
    path_.equilibrium().inspect([&](const Solution& solution) {
      runner_.measure(solution, entry_);
      entry_.mean_strain = curve_.end.mean_strain;
      entry_.places = curve_.end.places;
      entry_.slices = solution.slices();
      curve_.yield_projections = solution.yield_projections();
      if (stepping_.conclude) stepping_.conclude(solution, entry_);
      runner_.pass_fields(entry_.name, solution);
    });
    std::vector<std::string>& warnings = runner_.result().warnings;
    warn_of_large_strain(entry_, 0, warnings);
    if (entry_.convergence.converged && curve_.end.yielded_fraction == 0) {
      warnings.emplace_back(
          "Nothing has yielded, so the run says nothing of strength. Raise the load, or check that the "
          "strengths have the unit of the moduli.");
    }
    runner_.result().field_seconds += watch.seconds();
  }

  CaseRunner& runner_;
  const Stepping& stepping_;
  const std::vector<double>& factors_;
  CaseResult& entry_;
  LoadCurve curve_;
  std::optional<Validator> validator_;
  bool warned_of_rotation_ = false;
  LoadPath path_;
};

/// The factors of the states, with the step that leads to the one numbered `divided` in parts.
std::vector<double> finer_factors(std::span<const LoadStep> states, std::size_t divided) {
  std::vector<double> factors;
  factors.reserve(states.size() + yield_parts);
  for (std::size_t k = 0; k < states.size(); ++k) {
    const double from = k > 0 ? states[k - 1].factor : 0;
    for (int part = 1; k == divided && part < yield_parts; ++part)
      factors.push_back(std::lerp(from, states[k].factor, part / double{yield_parts}));
    factors.push_back(states[k].factor);
  }
  return factors;
}

/// Follows the factors from the unloaded state, to one past the yield point or to an obstacle.
std::optional<Obstacle> seek_yield_point(LoadPath& path, const CurveAxes& axes,
                                         std::span<const double> factors, int steps_done) {
  for (const double factor : factors) {
    const bool passed = find_yield_point(axes, path.states()).has_value();
    std::optional<Obstacle> obstacle = path.go_to(factor, steps_done, "the yield point, in shorter steps");
    if (obstacle || passed) return obstacle;
  }
  return {};
}

/// Gives the curve the yield point of those states, or of closer ones if they are too far apart for that.
void add_yield_point(CaseRunner& runner, const Supports& supports, std::span<const FreeBody> bodies,
                     const Stepping& stepping, std::vector<LoadStep> states, LoadCurve& curve) {
  std::optional<YieldPoint> found = find_yield_point(stepping.axes, states);
  for (int search = 0; search < most_yield_searches && !curve.interrupted; ++search) {
    if (!found || found->error <= most_yield_error) break;
    const auto steps_done = static_cast<int>(curve.steps.size());
    LoadPath path(runner, supports, bodies, stepping, steps_done);
    const std::optional<Obstacle> obstacle =
        seek_yield_point(path, stepping.axes, finer_factors(states, found->next), steps_done);
    curve.interrupted = obstacle && obstacle->is_interruption;
    const std::optional<YieldPoint> closer = find_yield_point(stepping.axes, path.states());
    if (!closer) break;
    found = closer;
    states = path.states();
  }
  if (!found) return;
  if (found->error > most_yield_error) {
    runner.result().warnings.emplace_back(
        "The yield point lies between two steps that are too far apart to place it. Use more 'steps', or a "
        "smaller load.");
    return;
  }
  curve.yield_point = found->point;
  curve.yield_offset = found->offset;
  curve.yield_stress = found->mean_stress;
}

}  // namespace

const LoadCurve& follow_steps(CaseRunner& runner, const Supports& supports, std::span<const FreeBody> bodies,
                              const Stepping& stepping) {
  const Stopwatch watch;
  runner.drop_supports();
  auto stepper = std::make_unique<LoadStepper>(runner, supports, bodies, stepping);
  runner.result().setup_seconds += watch.seconds();
  LoadCurve& curve = runner.result().cases.back().curve.emplace(stepper->run());
  std::vector<LoadStep> states = stepper->states();
  // Its memory is needed, if the yield point is sought again.
  stepper.reset();
  add_yield_point(runner, supports, bodies, stepping, std::move(states), curve);
  return curve;
}

}  // namespace feconv::analyses
