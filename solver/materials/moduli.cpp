#include "solver/materials/moduli.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "solver/elasticity.hpp"
#include "solver/mandel.hpp"

namespace feconv {
namespace {

/// Of the largest entry: what a tensor typed with four digits may lack of symmetry, and what is rounding.
constexpr double typed_asymmetry = 1e-3;
constexpr double tensor_rounding = 1e-12;

Matrix6 as_moduli(const Matrix3& conductivity) {
  Matrix6 moduli{};
  for (int k = 0; k < 9; ++k) moduli[k / 3][k % 3] = conductivity[k / 3][k % 3];
  return moduli;
}

}  // namespace

Matrix3 checked_conductivity(const Matrix3& conductivity) {
  double largest = 0;
  for (int k = 0; k < 9; ++k) {
    if (!std::isfinite(conductivity[k / 3][k % 3])) throw InputError("the conductivity must be finite");
    largest = std::max(largest, std::abs(conductivity[k / 3][k % 3]));
  }
  Matrix3 symmetric{};
  for (int k = 0; k < 9; ++k) {
    const double entry = conductivity[k / 3][k % 3];
    const double mirrored = conductivity[k % 3][k / 3];
    if (std::abs(entry - mirrored) > typed_asymmetry * largest) {
      throw InputError(
          fmt::format("the conductivity must be symmetric, but its entry {0}{1} is {2} and {1}{0} is {3}",
                      "xyz"[k / 3], "xyz"[k % 3], entry, mirrored));
    }
    symmetric[k / 3][k % 3] = entry / 2 + mirrored / 2;
  }
  // The three modes that the tensor does not fill are zero, and come first unless one of its own is lower.
  const std::array<KelvinMode, 6> modes = kelvin_modes(as_moduli(symmetric));
  if (modes[0].modulus < -tensor_rounding * largest)
    throw InputError(fmt::format("the conductivity must not be negative, but in some direction it is {:.6g}",
                                 modes[0].modulus));
  if (largest > 0 && modes[3].modulus <= tensor_rounding * largest) {
    throw InputError(
        "the conductivity is zero in some directions and not in others; give those a small one, such as a "
        "millionth of the largest");
  }
  return symmetric;
}

Matrix3 conductivity_in(const Matrix6& moduli) {
  Matrix3 conductivity{};
  for (int k = 0; k < 9; ++k) conductivity[k / 3][k % 3] = moduli[k / 3][k % 3];
  return conductivity;
}

Phase unturned_phase(const Material& material, Physics physics) {
  Phase phase{.density = material.density.value_or(0)};
  if (physics == Physics::conduction) {
    phase.stiffness = as_moduli(checked_conductivity(material.conductivity.value_or(Matrix3{})));
    phase.young = (phase.stiffness[0][0] + phase.stiffness[1][1] + phase.stiffness[2][2]) / 3;
    return phase;
  }
  phase.stiffness = checked_stiffness(material.stiffness.value_or(Matrix6{}));
  phase.young = voigt_young(phase.stiffness);
  std::ranges::copy(material.expansion.value_or(Vector3{}), phase.expansion.begin());
  return phase;
}

bool is_isotropic(const Phase& phase, Physics physics) {
  return phase.has_isotropic_moduli(physics) && phase.expansion[0] == phase.expansion[1] &&
         phase.expansion[0] == phase.expansion[2];
}

Phase turned_phase(Phase phase, Physics physics, const Matrix3& rotation) {
  if (physics == Physics::elasticity) {
    phase.stiffness = rotated_stiffness(phase.stiffness, rotation);
    phase.expansion =
        rotated_expansion({phase.expansion[0], phase.expansion[1], phase.expansion[2]}, rotation);
  } else if (!is_isotropic(phase, physics)) {
    const Matrix3 own = conductivity_in(phase.stiffness);
    phase.stiffness =
        symmetric_part(as_moduli(matrix_product(rotation, matrix_product(own, transposed(rotation)))));
  }
  return phase;
}

double least_shear_modulus(const Phase& phase, Physics physics) {
  const int first = physics == Physics::conduction ? 0 : 3;
  return std::min({phase.stiffness[first][first], phase.stiffness[first + 1][first + 1],
                   phase.stiffness[first + 2][first + 2]});
}

}  // namespace feconv
