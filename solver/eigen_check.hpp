// A second opinion on a solution: K assembled from Gauss-point element matrices, and solved with Eigen.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "solver/loading.hpp"
#include "solver/model.hpp"

namespace feconv {

/// The main memory that an EigenCheck of this model takes. Quick: it only counts the solid.
double eigen_check_bytes(const Model& model);

/// Throws InputError if the model is past the check's limit of size, and ResourceError if it would not fit
/// in memory. Call it before anything is solved.
void require_eigen_check_fits(const Model& model);

class EigenCheck {
 public:
  /// Assembles and factorises. The model and the supports must outlast it.
  EigenCheck(const Model& model, const Supports& supports);
  ~EigenCheck();
  EigenCheck(const EigenCheck&) = delete;
  EigenCheck& operator=(const EigenCheck&) = delete;

  /// "direct" or "iterative".
  [[nodiscard]] std::string method() const;

  /// Eigen's answer in the form of Solution::unknowns, but for motions that cost no energy.
  [[nodiscard]] std::vector<double> solve(const Load& load) const;

  /// The energy norm of the difference between `unknowns` and Eigen's answer, over that of Eigen's total
  /// displacement. Where the answer has next to no energy, the energy of the load itself sets the scale.
  [[nodiscard]] double relative_error(const Load& load, std::span<const double> unknowns) const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace feconv
