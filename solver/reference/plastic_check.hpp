// An independent check of a plastic run: each step is solved again by Newton's method, with the tangent
// assembled from Gauss points and solved by Eigen.
#pragma once

#include <memory>
#include <span>

#include "solver/reference/eigen_check.hpp"

namespace feconv {

/// As require_eigen_check_fits, with the lower limit of this check.
void require_plastic_check_fits(const Model& model);

class PlasticCheck {
 public:
  /// Of a model that is on one rank. The model and the supports must outlast it.
  PlasticCheck(const Model& model, const Supports& supports, const EigenCheckOptions& options = {});
  ~PlasticCheck();
  PlasticCheck(const PlasticCheck&) = delete;
  PlasticCheck& operator=(const PlasticCheck&) = delete;

  /// Takes the next step, to that load. The displacement need not be unique where a solid does not harden,
  /// but the stress is. So the error is that of a stress, in the energy norm: the larger of that which
  /// `unknowns` give at the Gauss points, and that of `stresses`, which is the field of that name.
  [[nodiscard]] EigenComparison compare(const Load& load, std::span<const double> unknowns,
                                        std::span<const double> stresses);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace feconv
