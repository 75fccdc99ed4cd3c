#include "solver/linear/stopping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace feconv {
namespace {

/// A residual updated in float is trusted over this fall, and then recomputed.
constexpr double trusted_fall = 1e-4;
/// Below this share of the energy that the iterations released, a body has none: it moved freely.
constexpr double no_energy = 1e-17;
/// On a plateau the estimate of the error is several times too small.
constexpr double estimate_margin = 10;
/// The largest contrast that is allowed for in full, and that at which double no longer sees the softest.
constexpr double hidden_contrast = 1e7;
constexpr double resolved_contrast = 1e11;
constexpr int max_failed_checks = 3;
/// Where the residual is rounding, its work must be under this share of the energy. That of a load which
/// nothing resists is far above the energy.
constexpr double rounding_work = 1e-3;
/// No problem reaches a smaller tolerance.
constexpr double least_tolerance = 1e-15;
constexpr const char* stall_advice =
    "Raise solver.tolerance, and check that no load acts on a part that next to nothing holds.";

}  // namespace

Stopping::Stopping(const SolverOptions& options, double contrast, const ResidualNorms& initial, int patience)
    : options_(options),
      contrast_(contrast),
      load_norm_(initial.norm),
      patience_(patience),
      residual_goal_(options.tolerance),
      error_goal_(std::numeric_limits<double>::infinity()) {
  if (!std::isfinite(initial.norm)) {
    convergence_.residual = 1;
    end(Verdict::given_up, "the load overflows double precision. Check its size and the units.");
  } else if (initial.is_rounding()) {
    residual_ = 0;
    end(Verdict::converged);
  }
}

void Stopping::start_from(const ResidualNorms& guess) {
  convergence_.residual = guess.norm / load_norm_;
  residual_ = peak_since_check_ = best_residual_ = best_true_residual_ = convergence_.residual;
  // A residual that is merely small proves nothing until a step has shown how much error is left.
  if (guess.is_rounding() && residual_ < options_.tolerance && contrast_ < resolved_contrast)
    end(Verdict::converged);
}

bool Stopping::record(const StepReport& step) {
  broke_down_ = step.broke_down || !std::isfinite(step.residual_norm);
  if (!broke_down_) {
    residual_ = step.residual_norm / load_norm_;
    gains_.push_back(step.gain);
    total_gain_ += step.gain;
  }
  convergence_.history.push_back(residual_);
  ++convergence_.iterations;
  peak_since_check_ = std::max(peak_since_check_, residual_);
  if (residual_ < 0.9 * best_residual_) {
    best_residual_ = residual_;
    best_iteration_ = convergence_.iterations;
  }
  if (broke_down_ || out_of_patience() || convergence_.iterations >= options_.max_iterations) return true;
  if (options_.precision == Precision::single_precision) return residual_ < options_.tolerance;
  return residual_ < trusted_fall * peak_since_check_ ||
         (residual_ < residual_goal_ && error_estimate() <= error_goal_);
}

Pace Stopping::pace(int steps_since_change) const {
  const std::vector<double>& history = convergence_.history;
  const int steps = std::max(2, steps_since_change / 2);
  if (std::ssize(history) <= steps) return {};
  const double factor = std::pow(history.back() / history.end()[-1 - steps], 1.0 / steps);
  if (!(factor < 1)) return {1, std::numeric_limits<double>::infinity(), steps_since_change};
  const double fall = std::min(residual_goal_ / residual_, std::sqrt(error_goal_ / error_estimate()));
  return {factor, std::log(fall) / std::log(factor), steps_since_change};
}

/// What the last quarter of the iterations gained: the error before them, nearly, and more than is left.
double Stopping::error_estimate() const {
  const auto window = std::min(std::ssize(gains_), 1 + std::ssize(gains_) / 4);
  return std::accumulate(gains_.end() - window, gains_.end(), 0.0);
}

bool Stopping::energy_settled(const ResidualNorms& norms, double twice_energy) {
  // Nothing more can be learnt at rounding, which is fine unless it hides all that the softest voxels do.
  const bool exact = norms.is_rounding();
  if (contrast_ < resolved_contrast && (exact || twice_energy <= no_energy * total_gain_)) return true;

  const double energy_goal = options_.tolerance * twice_energy;
  error_goal_ = energy_goal / estimate_margin;
  const double work_excess = norms.work / (std::max(10 * options_.tolerance, 1e-5) * twice_energy);
  // A stiff grain may lie still for many iterations, while its residual acts on the softest material.
  const double hidden_excess = norms.norm * std::sqrt(std::min(contrast_, hidden_contrast) / energy_goal);
  const double excess = std::max(work_excess, hidden_excess);
  if (excess <= 1) return exact || error_estimate() <= error_goal_;
  residual_goal_ = convergence_.residual * (excess < 500 ? 0.5 / excess : 1e-3);
  return false;
}

// A slender part moves so far that the rounding of its displacement alone leaves a residual above the
// tolerance. Its error is then judged by the energy alone.
bool Stopping::is_as_good_as_double(const ResidualNorms& norms, const std::function<double()>& twice_energy) {
  if (!norms.is_rounding() || contrast_ >= resolved_contrast || options_.tolerance < least_tolerance)
    return false;
  const double energy = twice_energy();
  if (!(norms.work <= rounding_work * energy)) return false;
  error_goal_ = options_.tolerance * energy / estimate_margin;
  residual_goal_ = convergence_.residual;
  return true;
}

void Stopping::judge(const ResidualNorms& norms, const std::function<double()>& twice_energy) {
  const double residual = norms.norm / load_norm_;
  const double tolerance = options_.tolerance;
  const bool single = options_.precision == Precision::single_precision;
  convergence_.residual = residual;
  if (single ? residual_ < tolerance : residual < tolerance && energy_settled(norms, twice_energy())) {
    return end(Verdict::converged);
  }
  const bool at_floor = !single && residual >= tolerance && is_as_good_as_double(norms, twice_energy);
  if (at_floor && error_estimate() <= error_goal_) return end(Verdict::converged);
  if (convergence_.iterations >= options_.max_iterations) {
    return end(Verdict::given_up,
               fmt::format("{} after {} iteration{}. Raise solver.max_iterations.",
                           residual < tolerance ? "the energy had not settled"
                                                : fmt::format("the residual was still {:.1e}", residual),
                           convergence_.iterations, convergence_.iterations == 1 ? "" : "s"));
  }
  if (!single && !at_floor && norms.norm <= norms.rounding) {
    return end(Verdict::given_up, residual < tolerance
                                      ? "the materials differ so much that the weakest is lost in the "
                                        "rounding of the strongest. Make it void, or less different."
                                      : fmt::format("the residual of {:.1e} is rounding in double precision, "
                                                    "so the tolerance cannot be reached. {}",
                                                    residual, stall_advice));
  }
  const bool drifted = broke_down_ || (!at_floor && residual > 2 * residual_);
  failed_checks_ = drifted && residual > 0.5 * best_true_residual_ ? failed_checks_ + 1 : 0;
  best_true_residual_ = std::min(best_true_residual_, residual);
  if (single || failed_checks_ >= max_failed_checks || out_of_patience()) {
    return end(Verdict::stalled, fmt::format("the residual stopped falling at {:.1e}. {}{}",
                                             std::min(residual, best_true_residual_),
                                             single ? "Use precision: mixed. " : "", stall_advice));
  }
  residual_ = peak_since_check_ = residual;
  best_residual_ = std::max(best_residual_, best_true_residual_);
}

void Stopping::promote(int patience) {
  patience_ = patience;
  failed_checks_ = 0;
  best_iteration_ = convergence_.iterations;
  residual_ = peak_since_check_ = best_residual_ = convergence_.residual;
  convergence_.promoted = true;
  end(Verdict::go_on);
}

void Stopping::end(Verdict verdict, std::string reason) {
  verdict_ = verdict;
  convergence_.converged = verdict == Verdict::converged;
  convergence_.reason = std::move(reason);
}

}  // namespace feconv
