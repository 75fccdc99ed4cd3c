// The plastic laws a second time, for the Eigen check. They share no arithmetic with those of the kernels:
// each is a closest-point projection among principal stresses, and its tangent is taken by differences.
#pragma once

#include <Eigen/Core>

#include "solver/model/model.hpp"

namespace feconv {

using Voigt6 = Eigen::Matrix<double, 6, 1>;
using Stiffness6 = Eigen::Matrix<double, 6, 6>;

struct PlasticStrain {
  Voigt6 tensor = Voigt6::Zero();
  double accumulated = 0;
};

struct SolidResponse {
  Voigt6 stress;
  Stiffness6 tangent;
  PlasticStrain after;
};

/// One solid at one point.
class ReferenceSolid {
 public:
  /// Without a law it is elastic. The law must outlast it.
  ReferenceSolid(const Matrix6& stiffness, double modulus, const std::optional<Plasticity>& law,
                 const GradedParameters& graded);

  [[nodiscard]] const Stiffness6& stiffness() const { return stiffness_; }
  /// One step of backward Euler, to a strain without its thermal part.
  [[nodiscard]] SolidResponse respond(const Voigt6& strain, const PlasticStrain& before) const;

 private:
  [[nodiscard]] Voigt6 stress_at(const Voigt6& elastic_strain, double accumulated) const;
  [[nodiscard]] double yield_stress(double accumulated) const;
  [[nodiscard]] Eigen::Vector3d onto_cylinder(const Eigen::Vector3d& trial, double accumulated) const;
  [[nodiscard]] Eigen::Vector3d onto_cone(const Eigen::Vector3d& trial) const;
  [[nodiscard]] Eigen::Vector3d onto_pyramid(const Eigen::Vector3d& trial) const;

  Stiffness6 stiffness_;
  const Plasticity* law_;
  std::array<double, 2> parameters_{};
};

}  // namespace feconv
