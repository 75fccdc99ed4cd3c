#include "solver/materials/bounds.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "solver/elasticity.hpp"

namespace feconv {
namespace {

Material with_moduli(double bulk, double shear) { return {.stiffness = stiffness_from_bulk(bulk, shear)}; }

ModulusBounds bounds_of(const std::vector<Material>& materials, const std::vector<double>& fractions) {
  return hashin_shtrikman_bounds(materials, fractions).value_or(ModulusBounds{{NAN, NAN}, {NAN, NAN}});
}

// The worked example in Mavko, Mukerji and Dvorkin's Rock Physics Handbook: quartz, calcite and water.
TEST(Bounds, MatchThePublishedOnesOfASaturatedRock) {
  const auto [lower, upper] =
      bounds_of({with_moduli(36, 45), with_moduli(75, 31), with_moduli(2.2, 0)}, {0.584, 0.146, 0.27});
  EXPECT_NEAR(lower.bulk, 7.10, 0.005);
  EXPECT_NEAR(upper.bulk, 26.9, 0.05);
  EXPECT_EQ(lower.shear, 0);
  EXPECT_NEAR(upper.shear, 24.6, 0.05);
}

TEST(Bounds, OfTwoSolidsAreHashinAndShtrikmansOwnFormulas) {
  const auto formula = [](const IsotropicModuli& one, const IsotropicModuli& other, double of_other) {
    const auto [k, g] = one;
    const double rest = (1 - of_other) / (3 * k + 4 * g);
    return IsotropicModuli{k + of_other / (1 / (other.bulk - k) + 3 * rest),
                           g + of_other / (1 / (other.shear - g) + 6 * (k + 2 * g) * rest / (5 * g))};
  };
  // Cobalt and tungsten carbide. The fractions miss 1 by rounding, and the void has no voxels.
  const auto [lower, upper] =
      bounds_of({with_moduli(172, 79), with_moduli(419, 288), {}}, {0.3, 0.7 - 1e-15, 0});
  EXPECT_NEAR(lower.bulk, formula({172, 79}, {419, 288}, 0.7).bulk, 1e-9);
  EXPECT_NEAR(lower.shear, formula({172, 79}, {419, 288}, 0.7).shear, 1e-9);
  EXPECT_NEAR(upper.bulk, formula({419, 288}, {172, 79}, 0.3).bulk, 1e-9);
  EXPECT_NEAR(upper.shear, formula({419, 288}, {172, 79}, 0.3).shear, 1e-9);
}

// At a Poisson's ratio of 0.2, every modulus of the stiffest foam is the solid's times rho / (2 - rho).
TEST(Bounds, OfAFoamCountVoidsAndMaskedVoxelsAlike) {
  const Material solid{.stiffness = stiffness_from_young(36, 0.2)};
  for (const ModulusBounds& bounds : {bounds_of({{}, solid}, {0.8, 0.2}), bounds_of({solid}, {0.2})}) {
    EXPECT_NEAR(bounds.upper.young(), 36.0 / 9, 1e-12);
    EXPECT_NEAR(bounds.upper.bulk, 20.0 / 9, 1e-12);
    EXPECT_NEAR(bounds.upper.shear, 15.0 / 9, 1e-12);
    EXPECT_EQ(bounds.lower.bulk, 0);
    EXPECT_EQ(bounds.lower.young(), 0);
  }
}

// Backus's closed form for equal layers across z.
TEST(Bounds, HoldALaminatesAveragesButNotItsModuliAlongAxes) {
  const std::array<Lame, 2> layers{{{1, 1}, {60, 40}}};
  const auto mean = [&](const auto& of) {
    return (of(layers[0].lambda, layers[0].shear) + of(layers[1].lambda, layers[1].shear)) / 2;
  };
  const double c33 = 1 / mean([](double l, double g) { return 1 / (l + 2 * g); });
  const double c13 = c33 * mean([](double l, double g) { return l / (l + 2 * g); });
  const double c11 = mean([](double l, double g) { return 4 * g * (l + g) / (l + 2 * g); }) + c13 * c13 / c33;
  const double c44 = 1 / mean([](double, double g) { return 1 / g; });
  const double c66 = mean([](double, double g) { return g; });
  Matrix6 stiffness{{{c11, c11 - 2 * c66, c13}, {c11 - 2 * c66, c11, c13}, {c13, c13, c33}}};
  stiffness[3][3] = stiffness[4][4] = c44;
  stiffness[5][5] = c66;
  const ElasticConstants constants = elastic_constants(stiffness, {}, 0);

  const auto [lower, upper] = bounds_of(
      {{.stiffness = stiffness_from_lame(1, 1)}, {.stiffness = stiffness_from_lame(60, 40)}}, {0.5, 0.5});
  EXPECT_LT(lower.bulk, constants.bulk.reuss);
  EXPECT_LT(constants.bulk.voigt, upper.bulk);
  EXPECT_LT(lower.shear, constants.shear.reuss);
  EXPECT_LT(constants.shear.voigt, upper.shear);
  EXPECT_GT(constants.young[0], upper.young());
}

TEST(Bounds, AreLeftOutWhereTheyWouldBeWrong) {
  const Material fibre{.stiffness = orthotropic_stiffness({40, 20, 10}, {0, 0, 0}, {1, 1, 1})};
  const Material graded{.stiffness = stiffness_from_young(1, 0.3), .law = ModulusLaw{}};
  for (const Material& other : {fibre, graded}) {
    const std::vector materials{with_moduli(3, 2), other};
    EXPECT_FALSE(hashin_shtrikman_bounds(materials, std::array{0.5, 0.5}));
    EXPECT_NEAR(bounds_of(materials, {1, 0}).lower.shear, 2, 1e-12);
  }
}

}  // namespace
}  // namespace feconv
