// The displacement is continuous, so the laminae's strains differ only by the symmetric product of the normal
// and some vector. That vector is the one that makes their tractions equal.
// In conduction the vector has one component. The rows of zeros that this leaves stay zero in an LDLT solve.
#include "solver/materials/lamination.hpp"

#include <Eigen/Cholesky>
#include <cmath>

#include "solver/elasticity.hpp"
#include "solver/materials/eigen_maps.hpp"

namespace feconv {

int flat_axis(const Vector3& normal) {
  constexpr double least_slope = 1e-3;
  for (int axis = 0; axis < 3; ++axis) {
    if (std::hypot(normal[(axis + 1) % 3], normal[(axis + 2) % 3]) < least_slope * std::abs(normal[axis]))
      return axis;
  }
  return -1;
}

Lamination laminate(std::span<const Phase> phases, const std::array<Lamina, 2>& laminae,
                    const Vector3& normal, const LaminaBond& bond, Physics physics) {
  using Voigt = Eigen::Matrix<double, 6, 1>;
  // From that vector to the strain. Its transpose takes a stress to its traction.
  Eigen::Matrix<double, 6, 3> strain_of = Eigen::Matrix<double, 6, 3>::Zero();
  const int n = components_of(physics);
  for (int k = 0; k < 3 * n; ++k) strain_of(strain_index(n, k / 3, k % 3), k / 3) = normal[k % 3];

  const std::array<const Phase*, 2> pure{&phases[laminae[0].phase], &phases[laminae[1].phase]};
  const std::array<double, 2> shares{laminae[0].share, laminae[1].share};
  std::array<SquareMatrix<6>, 2> stiffness;
  std::array<Voigt, 2> thermal_stress;
  for (int k = 0; k < 2; ++k) {
    stiffness[k] = laminae[k].modulus * as_eigen(pure[k]->stiffness);
    thermal_stress[k] = stiffness[k] * Voigt::Map(pure[k]->expansion.data());
  }
  const SquareMatrix<6> difference = stiffness[0] - stiffness[1];
  // `relief` takes a difference of their stresses to the difference of strains that removes it.
  SquareMatrix<6> crossed = shares[1] * stiffness[0] + shares[0] * stiffness[1];
  const Eigen::Matrix3d acoustic = strain_of.transpose() * crossed * strain_of;
  SquareMatrix<6> relief = (1 - bond.grip) * strain_of * acoustic.ldlt().solve(strain_of.transpose());
  if (bond.slip > 0) {
    SquareMatrix<6> freed = SquareMatrix<6>::Identity();
    for (int axis = 0; axis < 3; ++axis) freed(axis, axis) = bond.tied[axis] ? 0 : 1;
    crossed = freed * crossed * freed + crossed.trace() * (SquareMatrix<6>::Identity() - freed);
    relief = (1 - bond.slip) * relief + bond.slip * crossed.ldlt().solve(freed);
  }
  const SquareMatrix<6> strain_jump = -relief * difference;
  const Voigt thermal_jump = relief * (thermal_stress[0] - thermal_stress[1]);

  const double mixing = shares[0] * shares[1];
  const SquareMatrix<6> mean =
      shares[0] * stiffness[0] + shares[1] * stiffness[1] + mixing * difference * strain_jump;
  const Voigt mean_thermal_stress =
      shares[0] * thermal_stress[0] + shares[1] * thermal_stress[1] - mixing * difference * thermal_jump;

  Phase phase = *pure[0];
  phase.stiffness = as_array((mean + mean.transpose()) / 2);
  if (!mean_thermal_stress.isZero(0))
    Voigt::Map(phase.expansion.data()) = mean.ldlt().solve(mean_thermal_stress);
  // Rounding must not cost an isotropic mixture its faster kernel.
  if (bond.ignores_normal() && bond.tied == LaminaBond().tied && physics == Physics::elasticity &&
      lame_constants(pure[0]->stiffness) && lame_constants(pure[1]->stiffness))
    phase.stiffness = stiffness_from_bulk(voigt_bulk(phase.stiffness), voigt_shear(phase.stiffness));
  phase.density = shares[0] * pure[0]->density + shares[1] * pure[1]->density;
  Laminate layered{laminae, as_array(strain_jump)};
  Voigt::Map(layered.thermal_jump.data()) = thermal_jump;
  layered.slip = bond.slip;
  layered.grip = bond.grip;
  layered.firm_share =
      1 -
      bond.grip * shares[voigt_shear(as_array(stiffness[0])) < voigt_shear(as_array(stiffness[1])) ? 0 : 1];
  return {phase, layered, as_array((relief + relief.transpose()) / 2)};
}

}  // namespace feconv
