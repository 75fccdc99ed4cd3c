#include "solver/materials/bounds.hpp"

#include <algorithm>
#include <vector>

#include "solver/elasticity.hpp"

namespace feconv {
namespace {

struct Constituent {
  double fraction = 0;
  IsotropicModuli moduli{};
};

/// Any void takes the lower bounds to zero, so the rounding of the fractions' sum must not pass for one.
constexpr double least_void_fraction = 1e-11;

/// The M for which 1 / (M + shift) is the mean of 1 / (modulus + shift), in a form without cancellation.
double shifted_harmonic_mean(std::span<const Constituent> mixture, double IsotropicModuli::*modulus,
                             double shift) {
  double sum = 0;
  double weights = 0;
  for (const auto& [fraction, moduli] : mixture) {
    if (moduli.*modulus + shift == 0) return 0;
    const double weight = fraction / (moduli.*modulus + shift);
    sum += weight * moduli.*modulus;
    weights += weight;
  }
  return sum / weights;
}

/// An upper bound if no constituent has a modulus above the comparison medium's, and a lower one if none has
/// a modulus below.
IsotropicModuli bound_from(std::span<const Constituent> mixture, const IsotropicModuli& comparison) {
  const auto [bulk, shear] = comparison;
  const double shear_shift = shear > 0 ? shear / 6 * (9 * bulk + 8 * shear) / (bulk + 2 * shear) : 0;
  return {.bulk = shifted_harmonic_mean(mixture, &IsotropicModuli::bulk, 4 * shear / 3),
          .shear = shifted_harmonic_mean(mixture, &IsotropicModuli::shear, shear_shift)};
}

}  // namespace

std::optional<ModulusBounds> hashin_shtrikman_bounds(std::span<const Material> materials,
                                                     std::span<const double> volume_fractions) {
  std::vector<Constituent> mixture;
  double void_fraction = 1;
  for (std::size_t m = 0; m < volume_fractions.size(); ++m) {
    const std::optional<Matrix6>& stiffness = materials[m].stiffness;
    if (!stiffness || volume_fractions[m] == 0) continue;
    const std::optional<Lame> lame = lame_constants(*stiffness);
    if (!lame || materials[m].law) return std::nullopt;
    mixture.push_back({volume_fractions[m], {lame->lambda + 2 * lame->shear / 3, lame->shear}});
    void_fraction -= volume_fractions[m];
  }
  if (void_fraction > least_void_fraction) mixture.push_back({.fraction = void_fraction});

  IsotropicModuli least = mixture.front().moduli;
  IsotropicModuli most = least;
  for (const auto& [fraction, moduli] : mixture) {
    least = {std::min(least.bulk, moduli.bulk), std::min(least.shear, moduli.shear)};
    most = {std::max(most.bulk, moduli.bulk), std::max(most.shear, moduli.shear)};
  }
  return ModulusBounds{.lower = bound_from(mixture, least), .upper = bound_from(mixture, most)};
}

}  // namespace feconv
