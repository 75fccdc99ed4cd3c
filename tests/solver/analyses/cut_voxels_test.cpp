// Voxels that count by their share, against closed forms and the published limits of smooth cells.
#include <cmath>
#include <numbers>
#include <numeric>

#include "solver/elasticity.hpp"
#include "tests/solver/analyses/across.hpp"

namespace feconv::fixtures {
namespace {

FECONV_BACKEND_SUITE(CutVoxels);

constexpr double layer_share = 0.37;

/// Label 1 fills the lowest 1.85 of five layers along x.
Image cut_layer() {
  return shape_image(
      {.shape = Shape::laminate, .size = {5, 3, 4}, .volume_fraction = layer_share, .axis = 0});
}

/// Label 0 is a solid too.
Problem of_two_solids(Backend backend, Material matrix, Material inclusion, Analysis analysis,
                      double tolerance = 1e-9) {
  return {.materials = {std::move(matrix), std::move(inclusion)},
          .analysis = std::move(analysis),
          .solver = {.backend = backend, .tolerance = tolerance}};
}

Material warming(Material material, double expansion) {
  material.expansion = Vector3{expansion, expansion, expansion};
  return material;
}

double young_of(Backend backend, const Generator& shape) {
  // A cubic cell's first column holds all that Young's modulus needs.
  const Problem problem = make_problem(backend, {isotropic(1, 1, 0.3)}, Homogenization{.cases = {0}}, 1e-5);
  const Vector6 column = present(solved(shape_image(shape), problem).stiffness_columns[0]);
  return (column[0] - column[1]) * (column[0] + 2 * column[1]) / (column[0] + column[1]);
}

TEST_P(CutVoxels, ALaminateIsExactWhereverItsInterfaceLies) {
  // With no Poisson's ratio, the layers are springs in series along x, and side by side along y.
  const Result result = solved(cut_layer(), of_two_solids(GetParam(), warming(isotropic(0, 2, 0), 5),
                                                          warming(isotropic(1, 50, 0), 1), Homogenization{}));
  const double in_series = 1 / (layer_share / 50 + (1 - layer_share) / 2);
  const double side_by_side = layer_share * 50 + (1 - layer_share) * 2;
  const Matrix6 exact{{{in_series},
                       {0, side_by_side},
                       {0, 0, side_by_side},
                       {0, 0, 0, side_by_side / 2},
                       {0, 0, 0, 0, in_series / 2},
                       {0, 0, 0, 0, 0, in_series / 2}}};
  EXPECT_LT(recorded(misfit(stiffness_of(result), exact)), 1e-6);
  const double along = (layer_share * 50 + (1 - layer_share) * 2 * 5) / side_by_side;
  EXPECT_LT(recorded(misfit(present(result.expansion), {layer_share + (1 - layer_share) * 5, along, along})),
            1e-6);
  EXPECT_LT(result.resolution_error, 1e-8);

  const std::array young{2.0, 50.0};
  for (int label = 0; label < 2; ++label) {
    const MaterialStatistics& pulled_along = result.cases[1].materials[label];
    EXPECT_LT(recorded(misfit(pulled_along.mean_stress[1], young[label])), 1e-6);
    EXPECT_LT(recorded(misfit(pulled_along.von_mises.max, young[label])), 1e-6);
    EXPECT_LT(recorded(misfit(result.cases[0].materials[label].mean_strain[0], in_series / young[label])),
              1e-6);
  }
  EXPECT_NEAR(result.survey.volume_fractions[1], layer_share, 1e-6);
}

TEST_P(CutVoxels, ARoundRodHasItsTrueAreaAndItsMaterialsStress) {
  const Image rod = shape_image({.shape = Shape::fibres, .size = {12, 12, 3}, .radius = 0.37});
  const double area = std::numbers::pi * std::pow(0.37 * 12, 2);
  const Problem problem =
      make_problem(GetParam(), {isotropic(1, 200, 0.3)}, MechanicalTest{.ends = TestEnds::sliding});
  const Result result = solved(rod, problem);
  EXPECT_LT(recorded(misfit(present(test_of(result).apparent_modulus), 200)), 1e-6);
  EXPECT_LT(recorded(misfit(test_of(result).stiffness, 200 * area / 3)), 1e-3);
  EXPECT_LT(recorded(misfit(present(test_of(result).failure_load), -0.007 * 200 * area)), 1e-3);
  EXPECT_THAT(result.cases[0].materials[0].von_mises.percentiles,
              testing::Each(testing::DoubleNear(2, 1e-5)));
  EXPECT_LT(result.resolution_error, 1e-8);

  const CaseFields fields = solved_fields(rod, problem, {.stress = true, .share = true});
  double volume = 0;
  for (Index k = 0; k < 144; ++k) {
    const double share = field_value(fields.fields[1], {k % 12, k / 12, 1}, 0);
    volume += share;
    EXPECT_NEAR(field_value(fields.fields[0], {k % 12, k / 12, 1}, 2), share > 0 ? -2 : 0, 1e-4) << k;
  }
  EXPECT_LT(misfit(volume, area), 1e-3);
}

TEST_P(CutVoxels, TractionAndWeightActOnTheSolidAlone) {
  Material heavy = isotropic(1, 10, 0);
  heavy.density = 3;
  StaticAnalysis pulled{.conditions = {{"floor", z_min, fixed}, {"top", z_max, Traction{{0, 0, 0.5}}}}};
  const Result result = solved(cut_layer(), make_problem(GetParam(), {heavy}, pulled));
  const double area = layer_share * 5 * 3;
  EXPECT_LT(recorded(misfit(reaction_of(result, "floor"), {0, 0, -0.5 * area})), 1e-6);
  EXPECT_LT(recorded(misfit(result.cases[0].materials[0].von_mises.max, 0.5)), 1e-6);

  pulled.conditions.pop_back();
  pulled.gravity = {0, 0, -2};
  pulled.body_force = {0, 0, -1};
  EXPECT_LT(
      recorded(misfit(reaction_of(solved(cut_layer(), make_problem(GetParam(), {heavy}, pulled)), "floor"),
                      {0, 0, 7 * area * 4})),
      1e-6);
}

TEST_P(CutVoxels, BiotsTensorFollowsFromTheDryStiffness) {
  const Image frame = shape_image({.shape = Shape::gyroid, .size = {10, 10, 10}, .volume_fraction = 0.4});
  const Result result =
      solved(frame, make_problem(GetParam(), {isotropic(1, 12, 0.2)}, Homogenization{.biot = true}));
  const Vector6 row = stiffness_of(result)[0];
  EXPECT_LT(recorded(misfit(present(result.biot)[0], 1 - (row[0] + row[1] + row[2]) * (1 - 2 * 0.2) / 12)),
            1e-6);
}

TEST_P(CutVoxels, AreSolvedAsEigenSolvesThem) {
  const Image image = shape_image({.shape = Shape::spheres, .size = {7, 6, 8}, .count = 2, .seed = 3});
  for (const double young : {4.0, 20.0, 1e3}) {
    Problem problem =
        of_two_solids(GetParam(), isotropic(0, 1, 0.35), isotropic(1, young, 0.2), MechanicalTest{});
    problem.validate = true;
    EXPECT_LT(recorded(present(solved(image, problem).validation).relative_error), 1e-6);
  }
}

TEST_P(CutVoxels, StiffnessRisesSmoothlyWithTheVolume) {
  double last = 0;
  for (const double share : {0.05, 0.0625, 0.075, 0.0875, 0.1}) {
    const double young =
        young_of(GetParam(), {.shape = Shape::octet, .size = {32, 32, 32}, .volume_fraction = share});
    // A truss of thin struts has a ninth of its share, and its joints add to that.
    EXPECT_GT(young, last + 0.0125 / 9) << share;
    EXPECT_LT(young, share / 9 * 1.6) << share;
    last = young;
  }
}

// The references are extrapolated from 256 and 512 voxels along the edge.
TEST_P(CutVoxels, SmoothCellsAreNearTheirLimits) {
  for (const Index n : {40, 41, 53}) {
    const double gyroid =
        young_of(GetParam(), {.shape = Shape::gyroid, .size = {n, n, n}, .volume_fraction = 0.3});
    EXPECT_LT(recorded(misfit(gyroid, 0.06997)), 0.01) << n;
    EXPECT_LT(
        misfit(young_of(GetParam(), {.shape = Shape::octet, .size = {n, n, n}, .radius = 0.0685}), 0.03796),
        0.07)
        << n;
  }
}

TEST_P(CutVoxels, ASoftFillerLeavesAThinWallAsStiffAsTheVoidDoes) {
  const Image sheet =
      shape_image({.shape = Shape::gyroid, .size = {20, 20, 20}, .volume_fraction = 0.15, .sheet = true});
  const Homogenization column{.cases = {0}};
  const auto entry = [&](const Problem& problem) {
    return present(solved(sheet, problem).stiffness_columns[0])[0];
  };
  const double dry = entry(make_problem(GetParam(), {isotropic(1, 1, 0.3)}, column, 1e-5));
  for (const double filler : {1e-3, 1e-6}) {
    const double filled =
        entry(of_two_solids(GetParam(), isotropic(0, filler, 0.3), isotropic(1, 1, 0.3), column, 1e-5));
    EXPECT_GT(filled, dry);
    EXPECT_LT(filled, 1.05 * dry + 2 * filler);
  }
}

TEST_P(CutVoxels, SliversSetNoPercentile) {
  const Image cell = shape_image({.shape = Shape::octet, .size = {16, 16, 16}});
  const Problem problem = make_problem(GetParam(), {isotropic(1, 1, 0.3)}, Homogenization{.cases = {0}});
  const std::vector<Field> fields = solved_fields(cell, problem, {.von_mises = true, .share = true}).fields;
  std::vector<double> counted;
  for (Index k = 0; k < product(cell.size); ++k) {
    const Index3 voxel{k % 16, k / 16 % 16, k / 256};
    if (field_value(fields[1], voxel, 0) >= 0.5) counted.push_back(field_value(fields[0], voxel, 0));
  }
  std::ranges::sort(counted);
  const Distribution found = solved(cell, problem).cases[0].materials[0].von_mises;
  EXPECT_LT(misfit(found.max, counted.back()), 1e-5);
  EXPECT_LT(misfit(found.percentiles[3],
                   std::midpoint(counted[(counted.size() - 1) / 2], counted[counted.size() / 2])),
            1e-5);
}

TEST(CutVoxelsAcrossRanks, GiveWhatOneRankFinds) {
  const Image image = shape_image({.shape = Shape::gyroid, .size = {7, 6, 9}, .volume_fraction = 0.45});
  const Material solid = warming(isotropic(1, 8, 0.3), 1);
  expect_same_on({2, 4}, image, make_problem(Backend::cpu, {solid}, Homogenization{.biot = true}, 1e-10));
  const Image rod = shape_image({.shape = Shape::fibres, .size = {4, 9, 9}, .radius = 0.4, .axis = 0});
  expect_same_on({2, 9}, rod, make_problem(Backend::cpu, {solid}, MechanicalTest{.axis = 0}, 1e-10));
  expect_same_on({3}, image,
                 of_two_solids(Backend::cpu, isotropic(0, 1, 0.2), solid, MechanicalTest{}, 1e-10));
}

}  // namespace
}  // namespace feconv::fixtures
