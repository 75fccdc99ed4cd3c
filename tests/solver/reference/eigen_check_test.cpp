#include "solver/reference/eigen_check.hpp"

#include <cmath>
#include <functional>

#include "solver/constants.hpp"
#include "solver/elasticity.hpp"
#include "solver/reference/assembly.hpp"
#include "solver/reference/sealed_pores.hpp"
#include "tests/support/tensors.hpp"

namespace feconv {
namespace {

constexpr Periodic all_periodic{true, true, true};

Index3 position_of(Index index, const Index3& size) {
  return {index % size[0], index / size[0] % size[1], index / (size[0] * size[1])};
}

/// `phase_at` gives 0 for the void, and 1 for the first of `solids`.
Model voxel_model(const Index3& size, const Periodic& periodic, const std::vector<Matrix6>& solids,
                  const std::function<int(const Index3&)>& phase_at) {
  Model model{.size = size, .spacing = {0.5, 0.75, 1.25}, .periodic = periodic, .phases = {Phase{}}};
  for (const Matrix6& stiffness : solids) model.phases.push_back({.stiffness = stiffness});
  UnfilledVector<std::uint8_t> phases(product(size), 0);
  for (Index voxel = 0; voxel < product(size); ++voxel) phases[voxel] = phase_at(position_of(voxel, size));
  model.phase_of_voxel = phases;
  return model;
}

Model block_model(const Index3& size, const Periodic& periodic, const Matrix6& stiffness) {
  return voxel_model(size, periodic, {stiffness}, [](const Index3&) { return 1; });
}

double box_volume(const Model& model) {
  return static_cast<double>(product(model.size)) * model.spacing[0] * model.spacing[1] * model.spacing[2];
}

std::vector<double> nodal_field(const Model& model, const std::function<Vector3(const Vector3&)>& at) {
  std::vector<double> field;
  for (Index node = 0; node < product(model.nodes()); ++node) {
    Vector3 x{};
    for (int i = 0; i < 3; ++i)
      x[i] = model.spacing[i] * static_cast<double>(position_of(node, model.nodes())[i]);
    for (const double component : at(x)) field.push_back(component);
  }
  return field;
}

Eigen::VectorXd eigen_vector(const std::vector<double>& values) {
  return Eigen::Map<const Eigen::VectorXd>(values.data(), std::ssize(values));
}

Supports held_base(const Model& model, std::uint8_t components) {
  Supports supports;
  for (Index node = 0; node < model.nodes()[0] * model.nodes()[1]; ++node) supports.nodes.push_back(node);
  supports.held.assign(supports.nodes.size(), components);
  return supports;
}

TEST(Assembly, ElementMatchesItsClosedForm) {
  const double lambda = 2;
  const double shear = 3;
  const ElementMatrix k =
      GaussElement(stiffness_from_lame(lambda, shear), {2, 2, 2}, Formulation::full).matrix();
  EXPECT_NEAR(k(0, 0), 2 * (lambda + 4 * shear) / 9, 1e-14);
  EXPECT_NEAR(k(0, 1), 2 * (lambda + shear) / 12, 1e-14);
  EXPECT_NEAR(k(0, 3), -2 * (lambda + shear) / 9, 1e-14);
  EXPECT_NEAR(k(0, 21), -2 * (lambda + 4 * shear) / 36, 1e-14);
}

TEST(Assembly, TheHybridElementBendsACrystalExactly) {
  std::mt19937 random(3);
  const Matrix6 stiffness = random_stiffness(random);
  const Vector3 h{0.5, 2, 1.25};
  const GaussElement element(stiffness, h, Formulation::hybrid);
  // The stress xx = y. Its strains are y times the compliance's first column, which gives the displacement.
  const Vector6 s = Compliance(stiffness, 0).strain({1}).value_or(Vector6{});
  ElementVector u;
  for (int corner = 0; corner < 8; ++corner) {
    const double x = h[0] * ((corner & 1) - 0.5);
    const double y = h[1] * ((corner >> 1 & 1) - 0.5);
    const double z = h[2] * ((corner >> 2) - 0.5);
    u.segment<3>(Index{3} * corner) << s[0] * x * y + s[5] * y * y / 2 + s[4] * y * z / 2,
        (s[1] * y * y - s[0] * x * x - s[2] * z * z - s[4] * x * z) / 2,
        s[2] * y * z + s[3] * y * y / 2 + s[4] * x * y / 2;
  }
  EXPECT_NEAR(element.twice_energy(u, {}) / (s[0] * h[0] * h[1] * h[2] * h[1] * h[1] / 12), 1, 1e-12);
}

TEST(Assembly, MatrixForcesAndEnergyAgree) {
  std::mt19937 random(4);
  std::uniform_real_distribution<double> unit(0.5, 1.5);
  for (const Periodic& periodic : {Periodic{}, all_periodic, Periodic{false, true, false}}) {
    std::vector<Matrix6> solids(100);
    for (Matrix6& solid : solids) solid = random_stiffness(random);
    Model model = voxel_model({19, 2, 1}, periodic, solids,
                              [&](const Index3&) { return random() % 3 * (random() % 51); });
    for (Index voxel = 0; voxel < 38; ++voxel)
      model.modulus_of_voxel.push_back(static_cast<float>(unit(random)));
    const Eigen::VectorXd u = eigen_vector(nodal_field(model, [&](const Vector3&) {
      return Vector3{unit(random), unit(random), unit(random)};
    }));
    const Eigen::VectorXd forces = assemble_stiffness(model) * u;
    EXPECT_LT((forces + unbalanced_forces(model, {}, u)).norm(), 1e-13 * forces.norm());
    EXPECT_NEAR(u.dot(forces) / twice_strain_energy(model, {}, u), 1, 1e-12);
  }
}

TEST(Assembly, UniformStrainHasItsEnergyUnderAnyRigidMotion) {
  std::mt19937 random(5);
  const Matrix6 c = random_stiffness(random);
  const Model model = block_model({2, 3, 4}, {}, c);
  const auto u = nodal_field(model, [](const Vector3& x) {
    return Vector3{1e6 + x[0] - 1e4 * x[1], 1e4 * x[0] + 2 * x[2], 0};
  });
  EXPECT_NEAR(twice_strain_energy(model, {}, eigen_vector(u)) / box_volume(model),
              c[0][0] + 4 * c[0][3] + 4 * c[3][3], 1e-8);
}

/// Each test runs with the direct solver and with the iterative one.
class EigenMethod : public testing::TestWithParam<const char*> {
 protected:
  static EigenCheckOptions options() {
    return {.direct_products = GetParam() == std::string("direct") ? 1e9 : -1};
  }

  /// The diagonal entry of the cell's stiffness, from the energy of Eigen's answer.
  static double cell_modulus(const Model& model, const Vector6& strain) {
    const Supports none;
    const EigenCheck check(model, none, options());
    EXPECT_EQ(check.method(), GetParam());
    const Eigen::VectorXd u = eigen_vector(check.solve({.strain = strain}));
    return (twice_strain_energy(model, strain, u) + SealedPores(model, none).twice_energy(strain, 0, u)) /
           box_volume(model);
  }
};
INSTANTIATE_TEST_SUITE_P(, EigenMethod, testing::Values("direct", "iterative"),
                         [](const auto& run) { return run.param; });

TEST_P(EigenMethod, LaminateMatchesItsClosedFormAtAnyContrastSizeAndUnits) {
  for (const double stiff : {1e-9, 7.0, 1e15}) {
    for (const Index3& size : {Index3{1, 1, 2}, Index3{2, 1, 4}, Index3{3, 2, 6}}) {
      const double soft = stiff == 7 ? 1 : stiff * 1e-6;
      const Model model = voxel_model(size, all_periodic,
                                      {stiffness_from_lame(stiff, stiff), stiffness_from_lame(soft, soft)},
                                      [&](const Index3& at) { return 2 * at[2] < size[2] ? 1 : 2; });
      const double series = 2 / (1 / stiff + 1 / soft);
      EXPECT_NEAR(cell_modulus(model, {0, 0, 1}) / (3 * series), 1, 1e-12);
      EXPECT_NEAR(cell_modulus(model, {0, 0, 0, 1}) / series, 1, 1e-12);
      EXPECT_NEAR(cell_modulus(model, {0, 0, 0, 0, 0, 1}) / ((stiff + soft) / 2), 1, 1e-12);
    }
  }
}

TEST_P(EigenMethod, OneVoxelCellHasNothingToSolve) {
  EXPECT_NEAR(cell_modulus(block_model({1, 1, 1}, all_periodic, stiffness_from_lame(1, 1)), {1}), 3, 1e-14);
}

TEST_P(EigenMethod, FluidsMixAsWoodSaid) {
  const Model model =
      voxel_model({3, 3, 4}, all_periodic, {stiffness_from_bulk(2, 0), stiffness_from_bulk(6, 0)},
                  [](const Index3& at) { return at[2] < 2 ? 1 : 2; });
  EXPECT_NEAR(cell_modulus(model, {1}), 3, 1e-12);
}

TEST_P(EigenMethod, MeasuresAKnownErrorAndIgnoresFreeMotions) {
  // Pulled from a base on which it can slide and spin.
  const Model model = block_model({2, 3, 4}, {}, stiffness_from_young(10, 0.25));
  const Supports supports = held_base(model, 0b100);
  Load load;
  for (Index face = 0; face < 6; ++face) {
    for (Index corner = 0; corner < 4; ++corner) {
      load.loaded_nodes.push_back(
          flat_index({face % 2 + corner % 2, face / 2 + corner / 2, 4}, model.nodes()));
      load.forces.push_back({0, 0, 10 * model.spacing[0] * model.spacing[1] / 4});
    }
  }
  const EigenCheck check(model, supports, options());
  for (const double excess : {0.0, 1e-6, 0.5}) {
    const auto u = nodal_field(model, [&](const Vector3& x) {
      const double e = 1 + excess;
      return Vector3{3 - e * x[0] / 4 - x[1], x[0] - e * x[1] / 4, e * x[2]};
    });
    EXPECT_NEAR(check.relative_error(load, u), excess, 1e-9);
    EXPECT_EQ(check.compare(load, u).passes(1e-3), excess < 1e-3);
    EXPECT_FALSE(check.compare(load, u).inconclusive(1e-3));
  }
  EXPECT_FALSE(check.compare(load, std::vector<double>(180, NAN)).passes(1e-3));
}

TEST_P(EigenMethod, ColumnSagsUnderItsWeightAndGrowsWithHeat) {
  Model model = block_model({1, 1, 8}, {true, true, false}, stiffness_from_young(5, 0));
  model.phases[1].density = 2;
  model.phases[1].expansion = {0.1, 0.1, 0.1};
  const Supports supports = held_base(model, 0b111);
  const Load load{
      .displacements = {{1, 2, 3}}, .body_force = {0, 0, -1}, .gravity = {0, 0, -3}, .temperature_change = 4};
  const auto exact = nodal_field(model, [](const Vector3& x) {
    return Vector3{1, 2, 3 + 0.4 * x[2] - 7.0 / 5 * (10 * x[2] - x[2] * x[2] / 2)};
  });
  EXPECT_THAT(EigenCheck(model, supports, options()).solve(load), near_each(exact, 1e-8));
}

TEST_P(EigenMethod, AnswerWithoutEnergyIsMeasuredAgainstTheLoad) {
  const Model sheets = voxel_model({2, 2, 3}, all_periodic, {stiffness_from_young(1, 0.3)},
                                   [](const Index3& at) { return at[2] < 2 ? 1 : 0; });
  const Supports none;
  const auto u = nodal_field(sheets, [](const Vector3& x) { return Vector3{0, 0, -0.999 * x[2]}; });
  EXPECT_NEAR(EigenCheck(sheets, none, options()).relative_error({.strain = {0, 0, 1}}, u), 1e-3, 1e-9);
}

TEST_P(EigenMethod, BalancesRandomCellsWithVoidsHingesFluidAndContrast) {
  std::mt19937 random(6);
  const Supports none;
  for (int trial = 0; trial < 6; ++trial) {
    const Matrix6 second = trial % 2 == 0 ? stiffness_from_bulk(0.1, 0) : stiffness_from_young(1e6, 0.45);
    const Model model =
        voxel_model({5, 4, 3}, all_periodic, {random_stiffness(random), second},
                    [&](const Index3&) { return std::array{0, 0, 1, 1, 1, 2}[random() % 6]; });
    const Load load{.strain = {1, 0.2, -0.3, 0.4, 0.5, -0.6}};
    const auto u = EigenCheck(model, none, options()).solve(load);
    const Eigen::VectorXd forces =
        assemble_forces(model, load) + SealedPores(model, none).forces(load, eigen_vector(u));
    EXPECT_LT((assemble_stiffness(model) * eigen_vector(u) - forces).norm(), 1e-9 * forces.norm());
    const EigenComparison against_direct = EigenCheck(model, none, {.direct_products = 1e9}).compare(load, u);
    EXPECT_TRUE(against_direct.passes(1e-8))
        << against_direct.relative_error << " " << against_direct.uncertainty;
  }
}

TEST_P(EigenMethod, SaysSoWhenNothingResistsTheLoad) {
  const Model hinged = voxel_model({2, 1, 2}, {}, {stiffness_from_young(1, 0.3)},
                                   [](const Index3& at) { return at[0] == at[2] ? 1 : 0; });
  const Supports supports{{0, 1, 3, 4}, {7, 7, 7, 7}};
  const EigenCheck check(hinged, supports, options());
  const Load load{.body_force = {0, 0, -1}};
  EXPECT_THROW((void)check.solve(load), std::runtime_error);
  EXPECT_FALSE(check.compare(load, std::vector<double>(54)).passes(0.1));
}

TEST(EigenCheck, SlenderCantileverIsDirectAndNearBeamTheory) {
  Model model = block_model({2, 2, 400}, {}, stiffness_from_young(1, 0));
  model.spacing = {1, 1, 1};
  const Supports supports = held_base(model, 0b111);
  const EigenCheck check(model, supports);
  EXPECT_EQ(check.method(), "direct");
  const std::vector<double> u = check.solve({.body_force = {1, 0, 0}});
  // w L^4 / 8 E I. Trilinear cubes of side 1 add shear to bending, which raises E I by G A / 12.
  EXPECT_NEAR(u[u.size() - 3] / (4 * std::pow(400, 4) / (8 * (16.0 / 12 + 0.5 * 4 / 12))), 1, 1e-3);
}

TEST(EigenCheck, ItsOwnLackOfConvergenceIsNeitherAPassNorAFailure) {
  const Model model = block_model({3, 3, 6}, {}, stiffness_from_young(1, 0.3));
  const Supports supports = held_base(model, 0b111);
  const Load load{.body_force = {1, 0, 0}};
  const auto right = EigenCheck(model, supports).solve(load);
  const EigenCheck starved(model, supports, {.direct_products = 0, .max_iterations = 5});
  EXPECT_FALSE(starved.compare(load, right).passes(1e-3));
  EXPECT_TRUE(starved.compare(load, right).inconclusive(1e-3));
  EXPECT_THROW((void)starved.relative_error(load, right), std::runtime_error);

  const EigenCheck stopped(model, supports, {.direct_products = 0, .heartbeat = [] { throw Interrupted(); }});
  EXPECT_THROW((void)stopped.solve(load), Interrupted);
}

TEST(EigenCheck, RefusesALargeImageAtOnce) {
  Model model{.size = {129, 128, 128}};
  model.phase_of_voxel = UnfilledVector<std::uint8_t>(product(model.size), 1);
  EXPECT_THAT(refusal_of([&] { require_eigen_check_fits(model); }), testing::HasSubstr("mesh.crop"));
}

}  // namespace
}  // namespace feconv
