// Eigen's solvers, set up for a K that may be singular.
#pragma once

#include <memory>
#include <vector>

#include "solver/reference/assembly.hpp"
#include "solver/reference/eigen_check.hpp"
#include "solver/reference/sealed_pores.hpp"

namespace feconv {

/// Solves (K + shift D) x = f over the free unknowns, where D is `stiffness_scales`. The shift is a little
/// above rounding, and makes the matrix positive definite whatever K's null space holds: rigid motions
/// and hinges. The caller removes the shift's error by iterative refinement.
///
/// A sealed pore would fill K with a dense block. Its pressure is an unknown of its own instead, which
/// borders K with a row and a column and makes the matrix indefinite.
class ShiftedSolver {
 public:
  /// A `tangent` takes the place of the solid's K, whose pattern it has.
  ShiftedSolver(const Model& model, const Supports& supports, const SealedPores& pores,
                const EigenCheckOptions& options, const StiffnessMatrix* tangent = nullptr);
  ~ShiftedSolver();
  ShiftedSolver(const ShiftedSolver&) = delete;
  ShiftedSolver& operator=(const ShiftedSolver&) = delete;

  [[nodiscard]] bool direct() const { return factor_ != nullptr; }

  struct Step {
    /// Zero in the unknowns that are held.
    Eigen::VectorXd displacement{};
    bool converged = false;
  };

  /// An iterative solve goes on until the residual has fallen by the factor `reduction`.
  [[nodiscard]] Step solve(const Eigen::VectorXd& forces, double reduction) const;

 private:
  struct Factor;

  EigenCheckOptions options_;
  bool indefinite_;
  /// For each equation, its unknown and the factor that gives the matrix a diagonal near 1.
  std::vector<Index> unknowns_;
  std::vector<double> scales_;
  /// The matrix is kept for an iterative solve, or the factor for a direct solve; never both.
  StiffnessMatrix matrix_;
  std::unique_ptr<Factor> factor_;
};

}  // namespace feconv
