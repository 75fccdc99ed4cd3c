// Each law's stress against the reference's, and its tangent against differences of its stress.
#include <gtest/gtest.h>

#include <random>

#include "kernels/plasticity/laminate_point.hpp"
#include "solver/elasticity.hpp"
#include "solver/materials/lamination.hpp"
#include "solver/reference/plastic_laws.hpp"

namespace feconv::plasticity {
namespace {

constexpr double bulk_modulus = 170;
constexpr double shear_modulus = 80;

struct LawCase {
  const char* title;
  Plasticity law;
};

/// One of its segments is steeper than the one before.
const std::vector<CurvePoint> steep_curve{{0, 0.2}, {0.001, 0.25}, {0.0015, 0.4}, {0.01, 0.45}};

const std::vector<LawCase> law_cases{{"hardening", {"von_mises", {{{0.25}, {9}}}}},
                                     {"perfect", {"von_mises", {{{0.25}, {0}}}}},
                                     {"curve", {"von_mises", {}, steep_curve}},
                                     {"cone", {"drucker_prager", {{{0.1}, {0.3}}}}},
                                     {"cone_stronger_in_tension", {"drucker_prager", {{{0.3}, {0.2}}}}},
                                     {"cylinder", {"drucker_prager", {{{0.2}, {0.2}}}}},
                                     {"pyramid", {"mohr_coulomb", {{{0.1}, {0.4}}}}},
                                     {"pyramid_stronger_in_tension", {"mohr_coulomb", {{{0.3}, {0.2}}}}},
                                     {"tresca", {"mohr_coulomb", {{{0.2}, {0.2}}}}}};

LawConstants constants_of(const Plasticity& law) {
  return {bulk_modulus,
          shear_modulus,
          {law.parameters[0].value, law.parameters[1].value},
          law.curve.data(),
          static_cast<int>(law.curve.size())};
}

/// Of all sizes. Some are nearly a change of volume, and some have two equal principal values.
Vector6 random_strain(std::mt19937& random, int turn) {
  std::normal_distribution<double> normal;
  const double size = 1e-3 * std::exp(normal(random));
  Vector6 strain{};
  for (double& component : strain) component = size * normal(random);
  const double swelling = turn % 3 == 0 ? 4 * size * normal(random) : 0;
  if (turn % 7 == 0) strain = {strain[0], strain[1], strain[1]};
  return plus(strain, swelling, {1, 1, 1});
}

double size_of(const Vector6& tensor) { return std::sqrt(work(tensor, tensor)); }

/// Returns whether the point yields there, and its eigenstress has no kink.
template <class Point>
bool expect_softening_is_derivative(const Point& point, const Vector6& strain, const Vector6& direction,
                                    const std::array<PointState, Point::laminae>& states) {
  const double step = 1e-6 * size_of(strain) / size_of(direction);
  const auto at = point.update(strain, states);
  const Vector6 ahead =
      plus(point.update(plus(strain, step, direction), states).eigenstress, -1, at.eigenstress);
  const Vector6 behind =
      plus(at.eigenstress, -1, point.update(plus(strain, -step, direction), states).eigenstress);
  const double scale = step * bulk_modulus * size_of(direction);
  if (size_of(plus(ahead, -1, behind)) > 1e-4 * scale) return false;
  std::array<double, Point::words> softening{};
  std::ranges::copy(at.softening, softening.begin());
  const Vector6 error = plus(plus(ahead, 1, behind), -2 * step, Point::soften(softening, direction));
  EXPECT_LT(size_of(error), 1e-4 * scale);
  return at.yields;
}

using PlasticLaw = testing::TestWithParam<LawCase>;
INSTANTIATE_TEST_SUITE_P(, PlasticLaw, testing::ValuesIn(law_cases),
                         [](const auto& run) { return run.param.title; });

TEST_P(PlasticLaw, HasTheStressOfTheReference) {
  const Plasticity& law = GetParam().law;
  const std::optional<Plasticity> given = law;
  const ReferenceSolid reference(stiffness_from_bulk(bulk_modulus, shear_modulus), 1, given, {});
  std::mt19937 random(1);
  with_law(law_position(law.model), [&]<class Law>(Law) {
    const SolidPoint<Law> point{constants_of(law)};
    for (int turn = 0; turn < 1000; ++turn) {
      const Vector6 strain = random_strain(random, turn);
      const PointState before{.accumulated = 4e-4 * (turn % 5)};
      PointState after = point.update(strain, {before}).states[0];
      accumulate_flow(point.material, before, after);
      const SolidResponse expected =
          reference.respond(Voigt6(strain.data()), {.accumulated = before.accumulated});
      const Vector6 stress = trial_stress(point.material, strain, after);
      ASSERT_LT((Voigt6(stress.data()) - expected.stress).norm(), 1e-11 * bulk_modulus * size_of(strain))
          << turn;
      ASSERT_NEAR(after.accumulated, expected.after.accumulated, 1e-11 * size_of(strain)) << turn;
    }
  });
}

TEST_P(PlasticLaw, HasTheTangentThatDifferencesGive) {
  const Plasticity& law = GetParam().law;
  std::mt19937 random(2);
  int checked = 0;
  with_law(law_position(law.model), [&]<class Law>(Law) {
    for (int turn = 0; turn < 1000; ++turn) {
      const Vector6 strain = random_strain(random, turn);
      const bool yields =
          expect_softening_is_derivative(SolidPoint<Law>{constants_of(law)}, strain, random_strain(random, 1),
                                         {PointState{.accumulated = 4e-4 * (turn % 5)}});
      checked += yields ? 1 : 0;
    }
  });
  EXPECT_GT(checked, 400);
}

TEST_P(PlasticLaw, InALaminateBalancesTractionsAndHasItsTangent) {
  const Plasticity& law = GetParam().law;
  const LawConstants other{2 * bulk_modulus, 3 * shear_modulus, {0.5, 1}};
  const std::array<Phase, 2> phases{{{.stiffness = stiffness_from_bulk(bulk_modulus, shear_modulus)},
                                     {.stiffness = stiffness_from_bulk(other.bulk, other.shear)}}};
  const Vector3 normal{0.3, -0.5, 0.8};
  const Lamination layers = laminate(phases, {{{0, 1, 0.6}, {1, 1, 0.4}}}, normal, {});
  const LaminateBond bond{{0.6, 0.4}, &layers.laminate.strain_jump, &layers.mismatch_jump, 1};
  std::mt19937 random(3);
  int checked = 0;
  for (int turn = 0; turn < 300; ++turn) {
    const LaminatePoint point{bond,
                              {law_position(law.model), turn % 2 == 0 ? -1 : law_position("von_mises")},
                              {constants_of(law), other},
                              {}};
    const Vector6 strain = random_strain(random, turn);
    checked += expect_softening_is_derivative(point, strain, random_strain(random, 1), {}) ? 1 : 0;

    const auto states = point.update(strain, {}).states;
    const Vector6 jump = plus(times(*bond.strain_jump, strain), 1,
                              bond.jump_of(plus(states[0].eigenstress, -1, states[1].eigenstress)));
    const auto stress_in = [&](int k) {
      const Vector6 own = plus(strain, bond.part(k), jump);
      if (k == 1 && turn % 2 == 0) return isotropic_stress(other.bulk, other.shear, own);
      return with_law(point.laws[k], [&]<class Law>(Law) {
        return trial_stress(point.materials[k], own,
                            SolidPoint<Law>{point.materials[k]}.update(own, {}).states[0]);
      });
    };
    const Vector6 difference = plus(stress_in(0), -1, stress_in(1));
    for (int i = 0; i < 3; ++i) {
      double traction = 0;
      for (int j = 0; j < 3; ++j) traction += difference[voigt(i, j)] * normal[j];
      ASSERT_LT(std::abs(traction), 1e-9 * bulk_modulus * size_of(strain)) << turn;
    }
  }
  EXPECT_GT(checked, 120);
}

}  // namespace
}  // namespace feconv::plasticity
