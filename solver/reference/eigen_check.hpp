// An independent check of a solution: K is assembled from Gauss-point element matrices, and solved with
// Eigen.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "solver/model/loading.hpp"
#include "solver/model/model.hpp"

namespace feconv {

/// Over all ranks, with the fluid.
Index count_solid_voxels(const Model& model);

/// The main memory that an EigenCheck of this model takes. Quick: it only counts the solid. All ranks call
/// it.
double eigen_check_bytes(const Model& model);

/// Throws InputError if the model is past the check's limit of size, and ResourceError if it would not fit
/// in the first rank's memory. All ranks call it, before anything is solved.
void require_eigen_check_fits(const Model& model);

struct EigenCheckOptions {
  /// Factorise if that takes no more arithmetic than so many products with K, and fits in memory.
  double direct_products = 2000;
  /// The limit for one iterative solve.
  Index max_iterations = 200'000;
  /// Called after every iteration. May throw, to end the check.
  std::function<void()> heartbeat{};
};

struct EigenComparison {
  /// As EigenCheck::relative_error.
  double relative_error = 0;
  /// The error of Eigen's own answer, on the same scale. Infinite if its solver gave up.
  double uncertainty = 0;

  /// Whether the error is under `limit` even with the uncertainty added.
  [[nodiscard]] bool passes(double limit) const { return relative_error + uncertainty < limit; }
  /// Eigen's answer is too rough to tell on which side of `limit` the error lies.
  [[nodiscard]] bool inconclusive(double limit) const {
    return !passes(limit) && relative_error - uncertainty < limit;
  }
};

class EigenCheck {
 public:
  /// Assembles and factorises a model that is on one rank. The model and the supports must outlast it.
  EigenCheck(const Model& model, const Supports& supports, const EigenCheckOptions& options = {});
  ~EigenCheck();
  EigenCheck(const EigenCheck&) = delete;
  EigenCheck& operator=(const EigenCheck&) = delete;

  /// "direct" or "iterative".
  [[nodiscard]] std::string method() const;

  /// Eigen's answer in the form of Solution::unknowns, up to a vector of the null space. Throws
  /// std::runtime_error if it is uncertain by more than 1e-6.
  [[nodiscard]] std::vector<double> solve(const Load& load) const;

  /// The energy norm of the difference between `unknowns` and Eigen's answer, over that of Eigen's total
  /// displacement. Where the answer has next to no energy, the energy of the load itself sets the scale.
  /// Throws as `solve` does.
  [[nodiscard]] double relative_error(const Load& load, std::span<const double> unknowns) const;

  /// The same measure with its uncertainty, for a caller that must go on if Eigen does not converge.
  [[nodiscard]] EigenComparison compare(const Load& load, std::span<const double> unknowns) const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace feconv
