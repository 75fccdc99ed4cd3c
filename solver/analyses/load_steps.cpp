#include "solver/analyses/load_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "kernels/runtime/stopwatch.hpp"
#include "solver/analyses/warnings.hpp"

namespace feconv::analyses {
namespace {

/// A step is not cut below this share of the largest factor so far, nor more often than this in a row.
constexpr double shortest_cut = 2.5e-3;
constexpr int most_cuts = 20;
/// Beyond these, what small strains leave out is no longer small.
constexpr double most_second_order_work = 0.1;
constexpr double most_turned = 0.01;

/// Thrown on all ranks, once Callbacks::stop has said so on any.
struct StopRequest {};

/// Whether forces are given, which a solid that does not harden may be unable to carry.
bool can_collapse(const SteppedLoad& load, const Communicator& ranks) {
  const Load& whole = load.elastic;
  return ranks.any(!whole.forces.empty()) || whole.body_force != Vector3{} || whole.gravity != Vector3{} ||
         std::ranges::any_of(load.releases, [](const Release& one) { return one.force != 0; });
}

class LoadStepper {
 public:
  LoadStepper(CaseRunner& runner, const Supports& supports, std::span<const FreeBody> bodies,
              const Stepping& stepping)
      : runner_(runner),
        stepping_(stepping),
        factors_(runner.problem().steps.factors),
        entry_(runner.result().cases.back()),
        curve_{stepping.axes.travel_name, stepping.axes.effort_name},
        name_(entry_.name),
        equilibrium_(runner.device(), runner.specimen().model(), supports, bodies, runner.problem().solver,
                     stepping.load, [this](int iteration, double residual) { tell(iteration, residual); }) {
    if (runner.problem().validate)
      validator_.emplace(runner.specimen().model(), supports, Validator::Kind::plastic,
                         runner.check_options());
  }

  void run() {
    Convergence& convergence = entry_.convergence;
    const std::string elastic_reason = std::exchange(convergence, {}).reason;
    try {
      for (std::size_t step = 0; step < factors_.size() && convergence.reason.empty(); ++step)
        take_step(factors_[step]);
    } catch (const StopRequest&) {
      curve_.interrupted = true;
      convergence.reason = fmt::format("it was interrupted {}.", where_it_stands());
    }
    if (convergence.reason.empty() && !elastic_reason.empty())
      convergence.reason = "in the elastic solve, " + elastic_reason;
    convergence.converged = convergence.reason.empty();
    convergence.iterations = static_cast<int>(convergence.history.size());
    runner_.result().converged = runner_.result().converged && convergence.converged;
    conclude();
  }

 private:
  [[nodiscard]] const Communicator& ranks() const { return runner_.specimen().ranks(); }

  [[nodiscard]] std::string where_it_stands() const {
    return fmt::format("at the factor {:.4g}, with {} of {} steps done", equilibrium_.state().factor,
                       curve_.steps.size(), factors_.size());
  }

  void tell(int iteration, double residual) {
    runner_.tell_step(name_, static_cast<int>(curve_.steps.size()), iteration, residual);
  }

  void check_for_stop() const {
    if (ranks().any(runner_.callbacks().stop && runner_.callbacks().stop())) throw StopRequest();
  }

  /// Returns whether it converged.
  bool attempt(double factor, LoadStep& counts) {
    check_for_stop();
    const Stopwatch watch;
    StepAttempt tried;
    try {
      tried = equilibrium_.advance(factor, [this](int iteration, double residual) {
        tell(iteration, residual);
        check_for_stop();
      });
    } catch (const NoRoomToYield& error) {
      entry_.convergence.reason = fmt::format("{} {}. Crop or coarsen the image, or use more ranks.",
                                              error.what(), where_it_stands());
    }
    runner_.result().solve_seconds += watch.seconds();
    counts.iterations += tried.iterations;
    counts.linear_iterations += static_cast<int>(tried.history.size());
    std::vector<double>& history = entry_.convergence.history;
    history.insert(history.end(), tried.history.begin(), tried.history.end());
    if (tried.converged) entry_.convergence.residual = tried.residual;
    return tried.converged;
  }

  /// A part that fails is halved, and one that has worked twice is doubled.
  void take_step(double target) {
    const LoadStep* last = curve_.steps.empty() ? nullptr : &curve_.steps.back();
    name_ = fmt::format(
        "step {} of {}{}", curve_.steps.size() + 1, factors_.size(),
        last != nullptr ? fmt::format(", from {} {:.5g}", curve_.effort_name, last->point.effort) : "");
    tell(0, 1);
    LoadStep counts;
    double part = target - equilibrium_.state().factor;
    for (int cuts = 0, successes = 0; entry_.convergence.reason.empty();) {
      const double from = equilibrium_.state().factor;
      const bool arrives = std::abs(target - from) <= 1.001 * std::abs(part);
      if (arrives) part = target - from;
      if (attempt(arrives ? target : from + part, counts)) {
        measure(counts);
        if (arrives) return finish_step();
        part *= ++successes > 1 ? 2 : 1;
        cuts = 0;
        continue;
      }
      if (std::abs(part) <= shortest_cut * largest_factor_ || ++cuts > most_cuts) give_up();
      part /= 2;
      successes = 0;
    }
  }

  void give_up() {
    if (!entry_.convergence.reason.empty()) return;
    entry_.convergence.reason =
        can_collapse(stepping_.load, ranks())
            ? fmt::format(
                  "no equilibrium was found for more load {}: the solid collapses. "
                  "To follow it on, give a displacement or a strain.",
                  where_it_stands())
            : fmt::format(
                  "Newton's method failed {}, even in short steps. Raise "
                  "solver.max_iterations or solver.tolerance, or give the solid a little hardening.",
                  where_it_stands());
  }

  /// Adds the present state to the path.
  void measure(const LoadStep& counts) {
    const Stopwatch watch;
    const LoadState& state = equilibrium_.state();
    largest_factor_ = std::max(largest_factor_, std::abs(state.factor));
    equilibrium_.inspect([&](const Solution& solution) {
      CaseResult means;
      runner_.measure(solution, means);
      const YieldMeasures yield = solution.yield_measures();
      LoadStep& step = path_.emplace_back(LoadStep{state.factor,
                                                   counts.iterations,
                                                   counts.linear_iterations,
                                                   means.mean_strain,
                                                   means.mean_stress,
                                                   {},
                                                   yield.yielded,
                                                   {state.factor, yield.yielded}});
      stepping_.measure(solution, state, step);
      // The work on the strains is a fair measure only under the largest load so far.
      if (std::abs(state.factor) == largest_factor_) warn_of_rotation(yield, state.factor);
      runner_.result().field_seconds += watch.seconds();
      if (validator_) runner_.validate(*validator_, load_at(stepping_.load, state), solution);
    });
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

  void finish_step() {
    curve_.steps.push_back(path_.back());
    if (!runner_.problem().steps.with_fields) return;
    const Stopwatch watch;
    equilibrium_.inspect([&](const Solution& solution) {
      runner_.pass_fields(step_name(entry_.name, curve_.steps.size()), solution, true);
    });
    runner_.result().field_seconds += watch.seconds();
  }

  void conclude() {
    if (path_.empty()) measure({});
    const Stopwatch watch;
    std::vector<std::string>& warnings = runner_.result().warnings;
    curve_.end = path_.back();
    read_strengths(stepping_.axes, path_, curve_, warnings);
    equilibrium_.inspect([&](const Solution& solution) {
      runner_.measure(solution, entry_);
      entry_.mean_strain = curve_.end.mean_strain;
      entry_.places = curve_.end.places;
      entry_.slices = solution.slices();
      curve_.yield_projections = solution.yield_projections();
      if (stepping_.conclude) stepping_.conclude(solution, entry_);
      runner_.pass_fields(entry_.name, solution);
    });
    entry_.curve = std::move(curve_);
    warn_of_large_strain(entry_, 0, warnings);
    runner_.result().field_seconds += watch.seconds();
  }

  CaseRunner& runner_;
  const Stepping& stepping_;
  const std::vector<double>& factors_;
  CaseResult& entry_;
  LoadCurve curve_;
  /// For the progress.
  std::string name_;
  PlasticEquilibrium equilibrium_;
  std::optional<Validator> validator_;
  /// Every state that was reached, within steps too.
  std::vector<LoadStep> path_;
  double largest_factor_ = 0;
  bool warned_of_rotation_ = false;
};

}  // namespace

const LoadCurve& follow_steps(CaseRunner& runner, const Supports& supports, std::span<const FreeBody> bodies,
                              const Stepping& stepping) {
  const Stopwatch watch;
  runner.drop_supports();
  LoadStepper stepper(runner, supports, bodies, stepping);
  runner.result().setup_seconds += watch.seconds();
  stepper.run();
  return *runner.result().curve();
}

}  // namespace feconv::analyses
