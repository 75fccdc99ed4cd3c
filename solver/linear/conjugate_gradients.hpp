// Flexible CG on a batch of systems, with its vectors and scalars on the device.
#pragma once

#include <memory>
#include <span>

#include "solver/linear/preconditioner.hpp"
#include "solver/linear/stopping.hpp"

namespace feconv {

/// What a Krylov method iterates with, in the precision T.
template <class T, int n>
struct PreconditionedMatrix {
  std::unique_ptr<LinearOperator<T, n>> matrix;
  std::unique_ptr<Preconditioner<T, n>> preconditioner;
};

/// CG, whatever its precision. The caller steers: it gives residuals, asks for steps, and decides when to
/// stop.
template <int n>
class KrylovSolver {
 public:
  KrylovSolver() = default;
  KrylovSolver(const KrylovSolver&) = delete;
  KrylovSolver& operator=(const KrylovSolver&) = delete;
  virtual ~KrylovSolver() = default;

  /// Room for one vector of doubles, which CG does not need between steps.
  virtual Scratch& scratch() = 0;
  /// Room for another. Writing there destroys the search directions and, in a batch of one, the residual.
  virtual Scratch& spare() = 0;

  /// Replaces a system's residual. CG holds it over `scale`, which should be about its norm.
  virtual void set_residual(int system, ConstVector<double, n> residual, double scale) = 0;
  virtual void get_residual(int system, NodalVector<double, n> residual) = 0;
  /// The system takes no more steps until it is given a residual.
  virtual void rest(int system) = 0;
  /// Forgets the search directions.
  virtual void restart() = 0;
  /// Lets the preconditioner learn from the pace and the last directions.
  virtual Adaptation adapt(const Pace& pace) = 0;
  /// One step for every system. The reports of those at rest mean nothing.
  virtual std::span<const StepReport> step() = 0;
};

/// Works in T, and adds its steps to `solutions`. If those are floats, they get the steps over the residual's
/// scale.
template <class T, class Solved, int n>
std::unique_ptr<KrylovSolver<n>> conjugate_gradients(const VectorSpace<n>& space,
                                                     PreconditionedMatrix<T, n> matrix,
                                                     const NodalVector<Solved, n>& solutions);

}  // namespace feconv
