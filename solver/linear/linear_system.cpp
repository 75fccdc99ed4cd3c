#include "solver/linear/linear_system.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/errors.hpp"
#include "kernels/runtime/trace.hpp"
#include "solver/linear/true_residual.hpp"

namespace feconv {

/// One system of the batch, while it is solved.
template <int n>
struct LinearSystem<n>::Case {
  int system;
  Task task;
  Stopping stopping;
  /// The norm of the residual at the start.
  double scale;
  /// It takes no steps. Under single precision its true residual then waits until the whole batch rests,
  /// since that needs CG's memory.
  bool resting = false;
  /// The relative residual when it was last projected off the null space.
  double projected_at = 1;
};

/// When, in the iterations of one batch, the preconditioner is asked to adapt.
template <int n>
struct LinearSystem<n>::Schedule {
  /// A pace is judged from two steps at least. The first after a change removes what the old preconditioner
  /// left.
  static constexpr int settling_steps = 3;

  int last_change = 0;
  int next_question = settling_steps;
};

/// Where a system's solution is in double. Under single precision that is CG's spare memory, with undefined
/// values, until the end of the scope.
template <int n>
class LinearSystem<n>::Iterate : public Vector {
 public:
  Iterate(LinearSystem& owner, int index) {
    static_cast<Vector&>(*this) = owner.single()
                                      ? Vector(lease_.emplace(owner.solver_->spare(), owner.space_.stride))
                                      : owner.solutions_.system(index);
  }

 private:
  std::optional<LeasedVector<double, n>> lease_;
};

template <int n>
LinearSystem<n>::LinearSystem(SystemMatrix<n>& matrix, const SolverOptions& options)
    : matrix_(matrix), space_(matrix.space()), options_(options) {
  options.precision == Precision::double_precision ? start_in_double() : start_in_float();
}

// The preconditioner's set-up comes before the vectors, so that the two never need memory at once.
template <int n>
void LinearSystem<n>::start_in_float() {
  PreconditionedMatrix<float, n> prepared = matrix_.prepare_in_float();
  if (single()) {
    corrections_ = {space_.device(), space_.stride, space_.systems};
    solver_ = conjugate_gradients(space_, std::move(prepared), corrections_);
    return;
  }
  if (!solutions_.data) solutions_ = {space_.device(), space_.stride, space_.systems};
  solver_ = conjugate_gradients(space_, std::move(prepared), solutions_);
}

template <int n>
void LinearSystem<n>::start_in_double() {
  PreconditionedMatrix<double, n> prepared = matrix_.prepare_in_double();
  if (!solutions_.data) solutions_ = {space_.device(), space_.stride, space_.systems};
  solver_ = conjugate_gradients(space_, std::move(prepared), solutions_);
  in_double_ = true;
}

template <int n>
void LinearSystem<n>::solve(std::span<const Task> tasks, const Monitor& monitor, const Sink& sink) {
  if (std::ssize(tasks) > space_.systems) throw std::logic_error("more tasks than the batch has systems");
  std::deque<Case> cases;
  for (int system = 0; system < space_.systems; ++system) {
    if (system < std::ssize(tasks)) cases.push_back(start_case(tasks[system], system));
    if (system >= std::ssize(tasks) || cases.back().resting) solver_->rest(system);
  }
  if (single()) corrections_.zero(space_.device());
  solver_->restart();
  iterate(cases, monitor);
  for (const Case& solved : cases) {
    const Iterate u(*this, solved.system);
    write_current(solved, u);
    matrix_.remove_null_space(u);
    sink(solved.system, solved.stopping.convergence(), u, solver_->scratch());
  }
}

template <int n>
void LinearSystem<n>::evaluate(const Task& task, const Sink& sink) {
  const Iterate u(*this, 0);
  const auto measure = [&](const Task& start) {
    write_start(start, u);
    return residual(start, u, LeasedVector<double, n>(solver_->scratch(), space_.stride));
  };
  const ResidualNorms initial = measure({task.rhs});
  const ResidualNorms left = measure(task);
  sink(0, {.residual = initial.is_rounding() ? 0 : left.norm / initial.norm}, u, solver_->scratch());
}

template <int n>
void LinearSystem<n>::start_correction(const Vector& residual) {
  if (single() || space_.systems != 1) throw std::logic_error("a correction needs one solution in double");
  // No step could remove what rounding has left there.
  matrix_.remove_null_space(residual);
  correction_norm_ = std::sqrt(dot(space_, residual.read_only(), residual.read_only()));
  solver_->set_residual(0, residual, correction_norm_);
  solver_->restart();
  solutions_.zero(space_.device());
}

template <int n>
typename LinearSystem<n>::Correction LinearSystem<n>::find_correction(const Goal& goal,
                                                                      const Monitor& monitor) {
  double gain = 0;
  for (int iteration = 1; iteration <= goal.most_iterations && correction_norm_ > 0; ++iteration) {
    const StepReport report = solver_->step().front();
    if (report.broke_down || !std::isfinite(report.residual_norm)) break;
    gain += report.gain;
    monitor(iteration, report.residual_norm);
    if (report.residual_norm <= std::max(goal.fall * correction_norm_, goal.enough)) break;
  }
  matrix_.remove_null_space(solutions_);
  return {solutions_, gain};
}

template <int n>
void LinearSystem<n>::write_start(const Task& task, const Vector& u) {
  u.zero(space_.device());
  if (task.guess) {
    task.guess(u);
    keep_free(space_, u);
  }
  task.rhs->add_held_values(u);
}

/// Fills an Iterate, unless it is the stored solution itself.
template <int n>
void LinearSystem<n>::write_current(const Case& of, const Vector& u) {
  if (!single()) return;
  write_start(of.task, u);
  if (of.stopping.convergence().iterations > 0)
    add_scaled(space_.device(), of.scale, corrections_.system(of.system).read_only(), u);
}

template <int n>
ResidualNorms LinearSystem<n>::residual(const Task& task, ConstVector<double, n> u, const Vector& out) const {
  const Trace trace("true residual");
  const double load_magnitude = task.rhs->assemble(out);
  return find_true_residual(space_, matrix_.exact(), u, load_magnitude, out);
}

/// Puts a system at the task's start, and gives CG the residual there.
template <int n>
ResidualNorms LinearSystem<n>::begin_at(const Task& task, int system) {
  std::optional<Iterate> u(std::in_place, *this, system);
  write_start(task, *u);
  const LeasedVector<double, n> r(solver_->scratch(), space_.stride);
  const bool at_zero = !task.guess && !task.rhs->has_held_values();
  const ResidualNorms norms =
      at_zero ? residual_at_zero(space_, *u, task.rhs->assemble(r), r) : residual(task, *u, r);
  u.reset();  // It may lie where CG keeps its residual.
  solver_->set_residual(system, r, norms.norm);
  return norms;
}

template <int n>
typename LinearSystem<n>::Case LinearSystem<n>::start_case(const Task& task, int system) {
  // Residuals are relative to that without a guess, so the tolerance means the same from any start.
  const Task plain{task.rhs};
  const ResidualNorms initial = begin_at(plain, system);
  Case started{
      system, plain, {options_, matrix_.contrast(), initial, matrix_.patience(in_double_)}, initial.norm};
  if (task.guess && started.stopping.verdict() == Verdict::go_on) {
    if (const ResidualNorms guessed = begin_at(task, system); std::isfinite(guessed.norm)) {
      started.task = task;
      started.scale = guessed.norm;
      started.stopping.start_from(guessed);
      started.projected_at = started.stopping.residual();
    } else {
      begin_at(plain, system);
    }
  }
  started.resting = started.stopping.verdict() != Verdict::go_on;
  if (in_double_ && options_.precision == Precision::mixed && !started.resting)
    started.stopping.note_promotion();
  return started;
}

template <int n>
void LinearSystem<n>::iterate(std::deque<Case>& cases, const Monitor& monitor) {
  const auto active = [](const Case& of) { return !of.resting; };
  Schedule schedule;
  for (int iteration = 1; std::ranges::any_of(cases, active) || promote(cases); ++iteration) {
    const std::span<const StepReport> reports = solver_->step();
    double worst = 0;
    for (Case& of : cases) {
      if (!of.resting) follow_step(of, reports[of.system]);
      worst = std::max(worst, of.stopping.residual());
    }
    if (iteration >= schedule.next_question) adapt(cases, iteration, schedule);
    if (monitor) monitor(iteration, worst);
  }
  for (Case& of : cases) {
    if (of.stopping.verdict() == Verdict::go_on) check(of);
  }
}

template <int n>
void LinearSystem<n>::follow_step(Case& of, const StepReport& report) {
  if (of.stopping.record(report)) {
    if (!single()) check(of);
    of.resting = single() || of.stopping.verdict() != Verdict::go_on;
    if (of.resting) solver_->rest(of.system);
  }
  if (!of.resting && single()) project_residual(of);
}

/// Has the true residual judged. If the case goes on, that replaces CG's own, which has drifted.
template <int n>
void LinearSystem<n>::check(Case& of) {
  const Iterate u(*this, of.system);
  write_current(of, u);
  const LeasedVector<double, n> r(solver_->scratch(), space_.stride);
  ResidualNorms norms = residual(of.task, u, r);
  if (!std::isfinite(norms.norm)) {
    // An overflow must not reach the results: go back to zero.
    if (single()) corrections_.system(of.system).zero(space_.device());
    of.task.guess = {};
    write_start(of.task, u);
    norms = residual(of.task, u, r);
    of.stopping.note_overflow();
  }
  if (!single() && norms.is_rounding()) {
    // CG may have drifted far along the null space, and the rounding of that motion would excuse any
    // residual.
    matrix_.remove_null_space(u);
    norms = residual(of.task, u, r);
  }
  of.stopping.judge(norms, [&] { return of.task.rhs->twice_energy(u); });
  if (of.stopping.verdict() == Verdict::go_on) solver_->set_residual(of.system, r, norms.norm);
}

/// Rounding leaves a part of the residual in the null space, which no step can remove and which in the end
/// drives CG away. The other precisions lose it whenever they recompute the residual.
template <int n>
void LinearSystem<n>::project_residual(Case& of) {
  if (of.stopping.residual() > 1e-2 * of.projected_at) return;
  of.projected_at = of.stopping.residual();
  const LeasedVector<double, n> r(solver_->scratch(), space_.stride);
  solver_->get_residual(of.system, r);
  matrix_.remove_null_space(r);
  solver_->set_residual(of.system, r, of.scale);
}

/// The pace is that of the case with the longest way to go.
template <int n>
void LinearSystem<n>::adapt(const std::deque<Case>& cases, int iteration, Schedule& schedule) {
  Pace slowest;
  for (const Case& of : cases) {
    const Pace pace = of.resting ? Pace{} : of.stopping.pace(iteration - schedule.last_change);
    if (pace.steps_left > slowest.steps_left) slowest = pace;
  }
  const Adaptation outcome = solver_->adapt(slowest);
  if (outcome == Adaptation::changed) schedule = {iteration, iteration + Schedule::settling_steps};
  // A search costs about half an iteration, so searches that fail grow rarer.
  if (outcome == Adaptation::failed) schedule.next_question = iteration + iteration / 2 + 1;
}

/// Starts CG in double if every rank has room for it, and says whether it did.
template <int n>
bool LinearSystem<n>::try_double() {
  const Communicator& ranks = space_.ranks();
  ranks.wait_for_all();  // What the other ranks are still freeing counts too.
  if (!ranks.all(matrix_.bytes_in_double() <= space_.device().available_bytes())) return false;
  try {
    start_in_double();
  } catch (const ResourceError&) {
    // The estimate was too low. Other ranks would be waiting in the middle of their set-up.
    if (!ranks.alone()) throw;
  }
  return in_double_;
}

/// Where float work has stalled, goes on in double if there is room. Returns whether it does.
template <int n>
bool LinearSystem<n>::promote(std::deque<Case>& cases) {
  const auto stalled = [](const Case& of) { return of.stopping.verdict() == Verdict::stalled; };
  if (in_double_ || single() || std::ranges::none_of(cases, stalled)) return false;
  solver_.reset();
  if (!try_double()) {
    start_in_float();
    return false;
  }
  for (Case& of : cases) {
    if (!stalled(of)) continue;
    of.stopping.promote(matrix_.patience(in_double_));
    of.resting = false;
    const LeasedVector<double, n> r(solver_->scratch(), space_.stride);
    solver_->set_residual(of.system, r, residual(of.task, solutions_.system(of.system), r).norm);
  }
  return true;
}

FECONV_INSTANTIATE_CLASS(LinearSystem);

}  // namespace feconv
