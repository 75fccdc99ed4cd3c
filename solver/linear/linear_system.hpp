// K u = b for one K, solved to the tolerance for any right-hand side and from any start.
//
// CG works in float where it can. This layer makes up for that: it replaces CG's residual by the true one,
// judges convergence, and goes on in double after a stall. It knows nothing of voxels or of elasticity.
#pragma once

#include <deque>
#include <functional>
#include <span>

#include "solver/linear/conjugate_gradients.hpp"

namespace feconv {

/// K, with what it takes to solve with it. K is symmetric and positive semidefinite.
template <int n>
class SystemMatrix {
 public:
  SystemMatrix() = default;
  SystemMatrix(const SystemMatrix&) = delete;
  SystemMatrix& operator=(const SystemMatrix&) = delete;
  virtual ~SystemMatrix() = default;

  [[nodiscard]] virtual VectorSpace<n> space() const = 0;
  /// In double, for one system. It defines the true residual.
  [[nodiscard]] virtual const LinearOperator<double, n>& exact() const = 0;
  /// Each sets up an operator and a preconditioner for a batch.
  virtual PreconditionedMatrix<float, n> prepare_in_float() = 0;
  virtual PreconditionedMatrix<double, n> prepare_in_double() = 0;
  /// The orthogonal projection off the null space.
  virtual void remove_null_space(NodalVector<double, n> vector) = 0;

  /// As Stopping takes them.
  [[nodiscard]] virtual double contrast() const = 0;
  [[nodiscard]] virtual int patience(bool in_double) const = 0;
  /// What CG and `prepare_in_double` would take on this rank.
  [[nodiscard]] virtual std::size_t bytes_in_double() const = 0;
};

/// b and the Dirichlet values. It is asked for them whenever they are needed, so it need not store a vector.
template <int n>
class RightHandSide {
 public:
  RightHandSide() = default;
  RightHandSide(const RightHandSide&) = delete;
  RightHandSide& operator=(const RightHandSide&) = delete;
  virtual ~RightHandSide() = default;

  /// Writes b, which must be orthogonal to the null space, at the held unknowns too. Returns the norm that b
  /// would have if nothing in it cancelled.
  [[nodiscard]] virtual double assemble(NodalVector<double, n> b) const = 0;
  /// Whether any Dirichlet value, on any rank, may be other than zero.
  [[nodiscard]] virtual bool has_held_values() const = 0;
  /// Adds the Dirichlet values to the held unknowns.
  virtual void add_held_values(NodalVector<double, n> u) const = 0;
  /// Twice the energy of a solution, which errors are measured against.
  [[nodiscard]] virtual double twice_energy(ConstVector<double, n> u) const = 0;
};

template <int n>
class LinearSystem {
 public:
  using Vector = NodalVector<double, n>;

  struct Task {
    const RightHandSide<n>* rhs = nullptr;
    /// Writes a consistent first guess into a vector of zeros, the same one whenever it is called. Only its
    /// free unknowns count. If it is empty, they start at zero.
    std::function<void(Vector u)> guess{};
  };
  /// Is told the largest relative residual after every iteration. May throw.
  using Monitor = std::function<void(int iteration, double residual)>;
  /// Is handed a task's solution, and room for one more vector. Both last until it returns.
  using Sink = std::function<void(std::size_t task, const Convergence&, ConstVector<double, n> u, Scratch&)>;

  /// Sets the preconditioner up. The matrix must outlast it.
  LinearSystem(SystemMatrix<n>& matrix, const SolverOptions& options);

  /// Solves up to the space's `systems` tasks together. The solutions are orthogonal to the null space.
  void solve(std::span<const Task> tasks, const Monitor& monitor, const Sink& sink);

  /// Hands over the task's guess as it is. The sink's Convergence holds only its residual.
  void evaluate(const Task& task, const Sink& sink);

  // For Newton's method, which finds its own residuals and needs each solved for only roughly. The batch must
  // be one system, and the precision not single. The preconditioner stays as `solve` has left it.

  /// CG stops once its own residual has fallen by the factor `fall`, or has a norm under `enough`.
  struct Goal {
    double fall;
    double enough;
    int most_iterations;
  };
  struct Correction {
    /// It lasts until the next one is started.
    NodalVector<const double, n> values;
    /// Its work on the residual.
    double gain;
  };
  /// As KrylovSolver's.
  [[nodiscard]] Scratch& scratch() { return solver_->scratch(); }
  [[nodiscard]] Scratch& spare() { return solver_->spare(); }
  /// The residual is zero where it is held. It may lie in `scratch`, whose lease must then end.
  void start_correction(const Vector& residual);
  /// The monitor is told the residual's norm.
  Correction find_correction(const Goal& goal, const Monitor& monitor);

 private:
  struct Case;
  struct Schedule;
  class Iterate;

  [[nodiscard]] bool single() const { return options_.precision == Precision::single_precision; }
  void start_in_float();
  void start_in_double();

  void write_start(const Task& task, const Vector& u);
  void write_current(const Case& of, const Vector& u);
  [[nodiscard]] ResidualNorms residual(const Task& task, ConstVector<double, n> u, const Vector& out) const;
  ResidualNorms begin_at(const Task& task, int system);
  Case start_case(const Task& task, int system);

  void iterate(std::deque<Case>& cases, const Monitor& monitor);
  void follow_step(Case& of, const StepReport& report);
  void check(Case& of);
  void project_residual(Case& of);
  void adapt(const std::deque<Case>& cases, int iteration, Schedule& schedule);
  bool try_double();
  bool promote(std::deque<Case>& cases);

  SystemMatrix<n>& matrix_;
  VectorSpace<n> space_;
  SolverOptions options_;
  /// A batch of solutions or, under single precision, of what is added to their starts.
  OwnedVector<double, n> solutions_;
  OwnedVector<float, n> corrections_;
  std::unique_ptr<KrylovSolver<n>> solver_;
  bool in_double_ = false;
  double correction_norm_ = 0;
};

}  // namespace feconv
