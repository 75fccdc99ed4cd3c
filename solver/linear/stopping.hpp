// Decides when one load's iterations are done, and why. It sees only numbers. docs/method.md gives the
// reasons.
#pragma once

#include <functional>
#include <vector>

#include "solver/problem.hpp"
#include "solver/result.hpp"

namespace feconv {

/// Of the true residual r = b - K u.
struct ResidualNorms {
  double norm = 0;
  /// The norm that rounding in double alone would leave.
  double rounding = 0;
  /// u.r, which is the error in the work of the reactions.
  double work = 0;

  [[nodiscard]] bool is_rounding() const { return norm <= 16 * rounding; }
};

/// What one step of CG says of itself.
struct StepReport {
  double residual_norm = 0;
  /// How far the square of the error's energy norm fell.
  double gain = 0;
  /// The search direction had no positive, finite curvature, and no step was taken.
  bool broke_down = false;
};

/// How CG has fared of late.
struct Pace {
  /// What is left of the residual after a step.
  double factor = 0;
  /// Until convergence, if it goes on so.
  double steps_left = 0;
  /// Since the preconditioner changed, or the solve began.
  int steps_since_change = 0;
};

enum class Verdict { go_on, converged, stalled, given_up };

class Stopping {
 public:
  /// `contrast` is the stiffest voxel over the softest, and `initial` is the residual with all free unknowns
  /// at zero. `patience` is how many iterations may pass without a smaller residual.
  Stopping(const SolverOptions& options, double contrast, const ResidualNorms& initial, int patience);

  /// The iterations begin at a guess with this residual. `initial` is still what residuals are relative to.
  void start_from(const ResidualNorms& guess);

  /// Returns whether the true residual is now due.
  bool record(const StepReport& step);

  /// Judges the true residual. `twice_energy` is called only if the verdict hangs on it.
  void judge(const ResidualNorms& norms, const std::function<double()>& twice_energy);

  /// Over the later half of the steps since a change, and two at least. There is none before the third step.
  [[nodiscard]] Pace pace(int steps_since_change) const;

  /// After a stall, goes on with work in double.
  void promote(int patience);
  /// The work is in double from the start, because an earlier load stalled.
  void note_promotion() { convergence_.promoted = true; }
  /// The displacement was lost and reset, so the next verdict is a stall.
  void note_overflow() {
    patience_ = 0;
    residual_ = 1;
  }

  [[nodiscard]] Verdict verdict() const { return verdict_; }
  [[nodiscard]] const Convergence& convergence() const { return convergence_; }
  /// CG's own, relative.
  [[nodiscard]] double residual() const { return residual_; }

 private:
  [[nodiscard]] double error_estimate() const;
  [[nodiscard]] bool out_of_patience() const {
    return convergence_.iterations - best_iteration_ >= patience_;
  }
  bool energy_settled(const ResidualNorms& norms, double twice_energy);
  bool is_as_good_as_double(const ResidualNorms& norms, const std::function<double()>& twice_energy);
  void end(Verdict verdict, std::string reason = {});

  SolverOptions options_;
  double contrast_;
  double load_norm_;
  int patience_;
  Verdict verdict_ = Verdict::go_on;
  Convergence convergence_;
  std::vector<double> gains_;
  double total_gain_ = 0;

  double residual_ = 1;
  double peak_since_check_ = 1;
  double best_residual_ = 1;
  int best_iteration_ = 0;
  bool broke_down_ = false;
  /// The next check is due when the residual and the estimated error are under these.
  double residual_goal_;
  double error_goal_;
  double best_true_residual_ = 1;
  int failed_checks_ = 0;
};

}  // namespace feconv
