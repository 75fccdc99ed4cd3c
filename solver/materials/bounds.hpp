// Hashin and Shtrikman's bounds on the moduli of a mixture of isotropic materials.
#pragma once

#include <optional>
#include <span>

#include "solver/constants.hpp"
#include "solver/problem.hpp"

namespace feconv {

/// Of an isotropic material.
struct IsotropicModuli {
  double bulk = 0;
  double shear = 0;

  [[nodiscard]] double young() const { return shear > 0 ? 9 * bulk * shear / (3 * bulk + shear) : 0; }
};

/// They hold for any isotropic mixture, and for the Voigt, Reuss and Hill averages of any periodic cell. A
/// modulus along one direction may lie outside them.
struct ModulusBounds {
  IsotropicModuli lower{};
  IsotropicModuli upper{};
};

/// In Walpole's form, which takes any number of materials, with voids and fluids. What the volume fractions
/// leave of the box is void. Nothing if the box holds a material that is anisotropic or has a law.
std::optional<ModulusBounds> hashin_shtrikman_bounds(std::span<const Material> materials,
                                                     std::span<const double> volume_fractions);

/// What to set beside the bounds: a cell's moduli, averaged over all directions.
inline IsotropicModuli hill_moduli(const ElasticConstants& constants) {
  return {.bulk = constants.bulk.hill, .shear = constants.shear.hill};
}

}  // namespace feconv
