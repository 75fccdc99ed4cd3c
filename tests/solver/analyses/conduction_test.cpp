// Conduction against closed forms, Eigen, finer voxels, and itself on several ranks.
#include <cmath>
#include <numbers>
#include <random>

#include "solver/elasticity.hpp"
#include "tests/solver/analyses/across.hpp"

namespace feconv::fixtures {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

FECONV_BACKEND_SUITE(Conducts);

const ConductionAnalysis in_a_cell{CellBoundary::periodic};
const ConductionAnalysis between_plates{CellBoundary::plates};

Matrix3 diagonal_tensor(const Vector3& along) {
  return {{{along[0], 0, 0}, {0, along[1], 0}, {0, 0, along[2]}}};
}

Material conductor(int label, const Vector3& along, const Vector3& euler = {}) {
  return {.name = fmt::format("m{}", label),
          .labels = {1.0 * label},
          .euler = euler,
          .conductivity = diagonal_tensor(along)};
}

Material conductor(int label, double value) { return conductor(label, {value, value, value}); }

/// A shape has the labels 0 and 1.
Problem two_conductors(Backend backend, double of_rest, double of_shape, const ConductionAnalysis& analysis) {
  Problem problem = make_problem(backend, {conductor(1, of_shape)}, analysis, 1e-6);
  problem.materials.back() = conductor(0, of_rest);
  return problem;
}

Matrix3 tensor_of(const Result& result) {
  Matrix3 columns{};
  for (int axis = 0; axis < 3; ++axis)
    columns[axis] = present(result.conductivity).columns[axis].value_or(Vector3{});
  return transposed(columns);
}

double tensor_misfit(const Matrix3& value, const Matrix3& reference) {
  Matrix6 a{};
  Matrix6 b{};
  for (int k = 0; k < 9; ++k)
    std::tie(a[k / 3][k % 3], b[k / 3][k % 3]) = std::pair(value[k / 3][k % 3], reference[k / 3][k % 3]);
  return recorded(misfit(a, b));
}

Matrix3 turned_tensor(const Material& material) {
  const Matrix3 rotation = bunge_rotation(material.euler);
  return matrix_product(rotation, matrix_product(present(material.conductivity), transposed(rotation)));
}

/// Layers have the same gradient in their plane, and the same flux across it. So with the gradient across it
/// exchanged for that flux, their tensors average.
Matrix3 layered_tensor(const Matrix3& first, const Matrix3& second, double share, int normal) {
  const auto exchanged = [normal](const Matrix3& k, double sign) {
    Matrix3 other{};
    for (int ij = 0; ij < 9; ++ij) {
      const int i = ij / 3;
      const int j = ij % 3;
      other[i][j] = i == normal || j == normal ? sign * k[i][j] / k[normal][normal]
                                               : k[i][j] - k[i][normal] * k[normal][j] / k[normal][normal];
    }
    other[normal][normal] = -1 / k[normal][normal];
    return other;
  };
  Matrix3 mean{};
  for (int k = 0; k < 9; ++k)
    mean[k / 3][k % 3] =
        share * exchanged(first, 1)[k / 3][k % 3] + (1 - share) * exchanged(second, 1)[k / 3][k % 3];
  return exchanged(mean, -1);
}

TEST_P(Conducts, LayersOfTurnedCrystalsAsTheClosedFormSays) {
  for (const int normal : {0, 1, 2}) {
    const double contrast = std::array{1.0, 30.0, 1e6}[normal];
    const std::vector materials{conductor(1, {1, 2, 5}, {20, 50, 70}),
                                conductor(2, {9 * contrast, contrast, 3 * contrast}, {110, 35, 10})};
    const Image image = make_image({5, 5, 5},
                                   [&](Index x, Index y, Index z) {
                                     return Index3{x, y, z}[normal] < 2 ? 1 : 2;
                                   },
                                   {1, 0.7, 1.6});
    const Result result = solved(image, make_problem(GetParam(), materials, in_a_cell));
    const Matrix3 exact =
        layered_tensor(turned_tensor(materials[0]), turned_tensor(materials[1]), 0.4, normal);
    EXPECT_LT(tensor_misfit(tensor_of(result), exact), 1e-8);
    EXPECT_LT(misfit(tensor_of(result)[normal][normal], exact[normal][normal]), 1e-8);
    EXPECT_LT(result.resolution_error, 1e-8);
    EXPECT_FALSE(present(result.conductivity).of_material);
  }
}

TEST_P(Conducts, LayersThatEndInsideAVoxelAreExactToo) {
  const Image image = shape_image({.shape = Shape::laminate, .size = {3, 3, 7}, .volume_fraction = 0.31});
  for (const double contrast : {0.001, 7.0, 1e6}) {
    for (const ConductionAnalysis& analysis : {in_a_cell, between_plates}) {
      const Matrix3 found = tensor_of(solved(image, two_conductors(GetParam(), 1, contrast, analysis)));
      EXPECT_LT(misfit(found[0][0], 0.69 + 0.31 * contrast), 1e-6);
      EXPECT_LT(misfit(found[2][2], 1 / (0.69 + 0.31 / contrast)), 1e-6);
    }
  }
}

TEST_P(Conducts, SlantedLayersApproachTheClosedForm) {
  const auto on = [&](Index n) {
    const Image image =
        make_image({n, n, 1}, [n](Index x, Index y, Index) { return (x + y) % n < n / 2 ? 1 : 2; });
    return tensor_of(solved(image, make_problem(GetParam(), {conductor(1, 1), conductor(2, 10)}, in_a_cell)));
  };
  const Matrix3 coarse = on(64);
  const Matrix3 fine = on(128);
  constexpr double along = 5.5;
  constexpr double across = 1 / 0.55;
  EXPECT_LT(misfit(2 * fine[0][0] - coarse[0][0], (across + along) / 2), 1e-4);
  EXPECT_LT(misfit(2 * fine[0][1] - coarse[0][1], (across - along) / 2), 2e-4);
  EXPECT_LT(misfit(fine[2][2], along), 1e-9);
}

// At this share, Rayleigh's next term for a cubic array is under 1e-5.
TEST_P(Conducts, ADiluteSphereApproachesMaxwellsValue) {
  constexpr double share = 0.04;
  for (const double sphere : {0.0, 10.0, 1e6}) {
    const double polarity = (sphere - 1) / (sphere + 2);
    const double gain = 3 * polarity * share / (1 - polarity * share);
    std::vector<double> errors;
    for (const Index n : {24, 48}) {
      const Image image = shape_image({.shape = Shape::sphere, .size = {n, n, n}, .volume_fraction = share});
      errors.push_back((tensor_of(solved(image, two_conductors(GetParam(), 1, sphere,
                                                               {CellBoundary::periodic, {2}})))[2][2] -
                        1) /
                           gain -
                       1);
    }
    EXPECT_LT(std::abs(errors[1]), 0.8 * std::abs(errors[0])) << sphere;
    EXPECT_LT(recorded(std::abs(2 * errors[1] - errors[0])), 0.02) << sphere;
  }
}

TEST_P(Conducts, FibresTakeTheirDirectionsFromAnArray) {
  Image image = block_image({2, 2, 4});
  for (Index voxel = 0; voxel < 16; ++voxel) {
    const std::array<float, 3> direction =
        voxel < 4 ? std::array<float, 3>{3, 4, 0} : std::array<float, 3>{0, 0, -1};
    image.directions["fibres"].insert(image.directions["fibres"].end(), direction.begin(), direction.end());
  }
  Material tow = conductor(1, {26, 1, 1});
  tow.orientation = "fibres";
  const Matrix3 exact =
      layered_tensor({{{10, 12, 0}, {12, 17, 0}, {0, 0, 1}}}, diagonal_tensor({1, 1, 26}), 0.25, 2);
  EXPECT_LT(tensor_misfit(tensor_of(solved(image, make_problem(GetParam(), {tow}, in_a_cell))), exact), 1e-8);
}

TEST_P(Conducts, GreyValuesFollowTheirLaw) {
  Material graded = conductor(1, 1);
  graded.labels = {1, 2, 3};
  graded.conductivity_law = {.scale = 2, .exponent = 2};
  const Image image = make_image({2, 2, 3}, [](Index, Index, Index z) { return 1 + z; });
  const Result result = solved(image, make_problem(GetParam(), {graded}, between_plates));
  EXPECT_LT(
      tensor_misfit(tensor_of(result), diagonal_tensor({28.0 / 3, 28.0 / 3, 3 / (0.5 + 0.125 + 1.0 / 18)})),
      1e-8);
  EXPECT_FALSE(present(result.conductivity).formation_factor(0));
}

/// A channel of 2 x 2 along z, and two voxels that are cut off.
Image channel_and_pocket() {
  return make_image(
      {6, 5, 4},
      [](Index x, Index y, Index z) { return (x < 2 && y < 2) || (x == 4 && y == 3 && z < 2) ? 1 : 0; },
      {1, 2, 0.5});
}

TEST_P(Conducts, IsolatedPoresCountInTheTortuosityAndBlockedAxesGiveZero) {
  for (const ConductionAnalysis& analysis : {in_a_cell, between_plates}) {
    const Result result = solved(channel_and_pocket(), make_problem(GetParam(), {conductor(1, 5)}, analysis));
    const Conductivity found = present(result.conductivity);
    EXPECT_LT(tensor_misfit(tensor_of(result), diagonal_tensor({0, 0, 5 * 4.0 / 30})), 1e-9);
    EXPECT_EQ(found.columns[0], Vector3{});
    EXPECT_FALSE(found.tortuosity(0));
    EXPECT_NEAR(present(found.formation_factor(2)), 7.5, 1e-9);
    EXPECT_NEAR(present(found.tortuosity(2)), 18.0 / 16, 1e-9);
    EXPECT_THAT(found.connected_share, ElementsAre(0, 0, 16.0 / 18));
    EXPECT_THAT(result.survey.case_names, ElementsAre("z"));
    EXPECT_THAT(result.warnings, Contains(HasSubstr("No conducting path crosses the sample along x or y")));
  }
}

TEST_P(Conducts, VoxelsThatMeetOnlyAtEdgesDoNotCross) {
  const Image chain =
      make_image({4, 4, 3}, [](Index x, Index y, Index z) { return x == y && z == 1 ? 1 : 0; });
  for (const ConductionAnalysis& analysis : {in_a_cell, between_plates}) {
    const Result result = solved(chain, make_problem(GetParam(), {conductor(1, 5)}, analysis));
    EXPECT_EQ(tensor_of(result), Matrix3{});
    EXPECT_TRUE(result.cases.empty());
    EXPECT_THAT(result.warnings, Contains(HasSubstr("along x or y or z")));
  }
}

TEST_P(Conducts, ABarWithASourceAndAFlowHasItsParabola) {
  constexpr double held = 1e6;
  const ConductionAnalysis analysis{
      .conditions = {{"cold", z_min, Temperature{held}}, {"drain", z_max, Flow{-5}}}, .source = 0.25};
  const Image bar = block_image({3, 2, 8}, {1, 2, 0.5});
  const Problem problem = make_problem(GetParam(), {conductor(1, 7)}, analysis, 1e-8);
  // The area is 12, and the length 4.
  const auto flux_at = [](double z) { return 5.0 / 12 - 0.25 * (4 - z); };
  const auto rise_to = [&](double z) { return -z * flux_at(z / 2) / 7; };
  const CaseResult found = solved(bar, problem).cases[0];
  const std::vector<PlaceResult>& places = found.places;
  EXPECT_NEAR(found.fluxes[0].least_temperature - held, 0, 1e-8);
  EXPECT_NEAR(found.fluxes[0].greatest_temperature - held, rise_to(2.5), 1e-8);
  EXPECT_NEAR(places[0].flow, 5 - 0.25 * 48, 1e-6);
  EXPECT_EQ(places[1].flow, -5);
  EXPECT_NEAR(places[1].mean_temperature - held, rise_to(4), 1e-8);
  const CaseFields fields =
      solved_fields(bar, problem, {.temperature = true, .flux = true, .gradient = true});
  EXPECT_NEAR(field_value(fields.fields[0], {1, 1, 3}, 0) - held, rise_to(1.5), 1e-8);
  EXPECT_NEAR(field_value(fields.fields[1], {2, 0, 5}, 2), flux_at(2.75), 1e-7);
  EXPECT_NEAR(field_value(fields.fields[2], {2, 0, 5}, 2), -flux_at(2.75) / 7, 1e-7);
}

TEST_P(Conducts, FlowsThatBalanceNeedNoTemperature) {
  const auto with_outflow = [&](double outflow) {
    return make_problem(
        GetParam(), {conductor(1, 2)},
        ConductionAnalysis{.conditions = {{"in", x_min, Flow{3}}, {"out", x_max, Flow{-outflow}}}});
  };
  const std::vector<PlaceResult> places = solved(block_image({5, 2, 3}), with_outflow(3)).cases[0].places;
  EXPECT_NEAR(places[0].mean_temperature, 3.0 / 6 / 2 * 2.5, 1e-8);
  EXPECT_NEAR(places[1].mean_temperature, -places[0].mean_temperature, 1e-8);
  EXPECT_THAT(refusal(block_image({5, 2, 3}), with_outflow(2)), HasSubstr("no steady state: a net 1 flows"));
}

TEST_P(Conducts, FlowsWithoutATemperatureShareSeparatePaths) {
  const Image two_paths = make_image(
      {8, 2, 4}, [](Index x, Index, Index z) { return x < 3 || x == 4 || (x == 7 && z == 0) ? 1 : 0; });
  const ConductionAnalysis analysis{.conditions = {{"in", z_min, Flow{16}}, {"out", z_max, Flow{-16}}}};
  const std::vector<PlaceResult> places =
      solved(two_paths, make_problem(GetParam(), {conductor(1, 1)}, analysis)).cases[0].places;
  EXPECT_NEAR(places[0].mean_temperature - places[1].mean_temperature, 16.0 / 8 * 4, 1e-7);
}

TEST_P(Conducts, AFlowGoesWhollyIntoWhatHasAWayOut) {
  const ConductionAnalysis analysis{.conditions = {{"in", z_min, Flow{8}}, {"cold", z_max, Temperature{3}}}};
  const CaseResult found =
      solved(channel_and_pocket(), make_problem(GetParam(), {conductor(1, 5)}, analysis)).cases[0];
  EXPECT_NEAR(found.places[1].flow, -8, 1e-7);
  EXPECT_NEAR(found.places[0].mean_temperature, 3 + 8.0 / 8 / 5 * 2, 1e-7);
  EXPECT_LT(misfit(found.mean_flux, {0, 0, 8.0 / 60}), 1e-7);
}

std::vector<ConductionAnalysis> all_boundaries() {
  return {in_a_cell,
          between_plates,
          {.conditions = {{"hot", z_min, Temperature{80}},
                          {"cold", z_max, Temperature{20}},
                          {"side", y_max, Flow{4}}},
           .periodic = {true, false, false},
           .source = 0.1}};
}

TEST_P(Conducts, AsEigenSaysOnRandomImages) {
  std::mt19937 random(21);
  for (unsigned trial = 0; trial < 18; ++trial) {
    const auto edge = [&] { return static_cast<Index>(3 + random() % 8); };
    const bool one_material = trial % 5 == 0;
    const Image image = random_image({edge(), edge(), edge()}, trial, trial % 4 * 0.12, one_material ? 1 : 2,
                                     trial % 2 == 0 ? Vector3{1, 1, 1} : Vector3{0.6, 1, 2});
    const Material first = trial % 4 < 2 ? conductor(1, 3) : conductor(1, {3, 1, 8}, {10, 40, 80});
    Problem problem = make_problem(GetParam(), {first, conductor(2, std::pow(10.0, trial % 7))},
                                   all_boundaries()[trial % 3], 1e-8);
    problem.validate = true;
    problem.keep_islands = trial % 6 == 1;
    if (one_material) problem.solver.form = OperatorForm::pattern;
    if (trial % 7 == 3) problem.solver.precision = Precision::double_precision;
    if (trial % 7 == 1) problem.solver.preconditioner = Preconditioning::jacobi;
    EXPECT_LT(recorded(present(solved(image, problem).validation).relative_error), 1e-5) << trial;
  }
}

TEST_P(Conducts, AlikeOnSeveralRanks) {
  const Image shape = shape_image({.shape = Shape::sphere, .size = {8, 8, 8}, .volume_fraction = 0.3});
  for (const ConductionAnalysis& analysis : all_boundaries()) {
    Problem problem =
        make_problem(GetParam(), {conductor(1, {3, 1, 8}, {10, 40, 80}), conductor(2, 20)}, analysis, 1e-10);
    problem.fields = {.temperature = true, .flux = true};
    problem.validate = true;
    EXPECT_TRUE(expect_same_on({2, 3}, random_image({6, 5, 7}, 4, 0.4), problem).converged);
    problem.materials.back() = conductor(0, 0.5);
    EXPECT_TRUE(expect_same_on({3}, shape, problem).converged);
  }
  EXPECT_TRUE(
      expect_same_on({2, 4}, channel_and_pocket(), make_problem(GetParam(), {conductor(1, 5)}, in_a_cell))
          .converged);
}

TEST_P(Conducts, AContrastOfAMillionTakesFewIterations) {
  const Image grains = generate_image({.shape = Shape::spheres,
                                       .size = {40, 40, 40},
                                       .volume_fraction = 0.25,
                                       .count = 12,
                                       .seed = 3,
                                       .gap = 0.05});
  for (const double contrast : {1e-6, 1e6}) {
    Problem problem = two_conductors(GetParam(), 1, contrast, {CellBoundary::periodic, {0}});
    const Result result = solved(grains, problem);
    EXPECT_LE(result.cases[0].convergence.iterations, 25);
    problem.solver = {.backend = GetParam(), .precision = Precision::double_precision, .tolerance = 1e-9};
    EXPECT_LT(misfit(tensor_of(result)[0][0], tensor_of(solved(grains, problem))[0][0]), 1e-6);
  }
}

// The estimate's weights were not fitted to this image.
TEST_P(Conducts, TheEstimateFollowsFinerVoxels) {
  const Image coarse = gyroid_image(12);
  for (const double rest : {0.0, 0.1, 20.0}) {
    std::vector<Result> levels;
    for (const Index factor : {1, 2, 4}) {
      const Image image = make_image({12 * factor, 12 * factor, 12 * factor}, [&](Index x, Index y, Index z) {
        return label_at(coarse, {x / factor, y / factor, z / factor});
      });
      levels.push_back(solved(image, two_conductors(GetParam(), rest, 1, {CellBoundary::periodic, {0}})));
    }
    const auto value = [&](int level) { return tensor_of(levels[level])[0][0]; };
    const double limit = value(2) - std::pow(value(1) - value(2), 2) / (value(0) - 2 * value(1) + value(2));
    EXPECT_NEAR(levels[0].resolution_error / (1 - limit / value(0)), 1, 0.25) << rest;
  }
}

// A minimal surface that insulates leaves just under 2/3 of the conductivity, less what its volume takes.
TEST_P(Conducts, TheEstimateSeesWallsThinnerThanAVoxel) {
  for (const double wall : {0.0, 1e-6}) {
    const Image sheet =
        shape_image({.shape = Shape::gyroid, .size = {16, 16, 16}, .volume_fraction = 0.05, .sheet = true});
    const Result result = solved(sheet, two_conductors(GetParam(), 1, wall, {CellBoundary::periodic, {2}}));
    EXPECT_NEAR(result.resolution_error / (1 - 0.62 / tensor_of(result)[2][2]), 1, 0.4);
  }
  const Image ball = shape_image({.shape = Shape::sphere, .size = {24, 24, 24}, .volume_fraction = 0.01});
  EXPECT_LT(solved(ball, two_conductors(GetParam(), 1, 0, in_a_cell)).resolution_error, 0.002);
  const Image film = shape_image({.shape = Shape::laminate, .size = {2, 2, 8}, .volume_fraction = 0.05});
  const Result result = solved(film, two_conductors(GetParam(), 1, 0, in_a_cell));
  EXPECT_LT(result.cases[0].resolution_error, 1e-6);
  EXPECT_EQ(result.cases[2].resolution_error, 1);
}

TEST(Conduction, WarnsUnlessAPathJoinsDifferentTemperatures) {
  const ConductionAnalysis analysis{.conditions = {{"a", z_min, Temperature{1}},
                                                   {"b", z_max, Temperature{1}},
                                                   {"c", NodeBox{{4, 3, 2}, {5, 4, 2}}, Temperature{2}}}};
  Image image = channel_and_pocket();
  Problem problem = make_problem(Backend::cpu, {conductor(1, 5)}, analysis);
  EXPECT_THAT(solved(image, problem).warnings, testing::Not(Contains(HasSubstr("No conducting path"))));
  std::get<ConductionAnalysis>(problem.analysis).conditions[0].where = x_min;
  EXPECT_THAT(solved(image, problem).warnings, Contains(HasSubstr("No conducting path")));
}

TEST(Conduction, TakesPlatesWhereTheWrapWouldCutTheConductor) {
  const auto boundary_for = [](const Image& image) {
    return survey(image, two_conductors(Backend::cpu, 0, 1, {})).boundary;
  };
  const Image cell = gyroid_image(24);
  EXPECT_EQ(boundary_for(cell), CellBoundary::periodic);
  EXPECT_EQ(boundary_for(make_image({24, 24, 15},
                                    [&](Index x, Index y, Index z) {
                                      return label_at(cell, {x, y, z});
                                    })),
            CellBoundary::plates);
}

TEST(Conduction, WarnsThatPlatesMissASlantedTensor) {
  const Result result =
      solved(block_image({6, 6, 6}),
             make_problem(Backend::cpu, {conductor(1, {9, 1, 1}, {45, 0, 0})}, between_plates));
  EXPECT_THAT(result.warnings, Contains(HasSubstr("conducts at a slant")));
}

TEST(Conduction, RefusesWhatHasNoAnswer) {
  const auto refused = [](const Material& material, const Analysis& analysis) {
    return refusal(block_image({2, 2, 2}), make_problem(Backend::cpu, {material}, analysis));
  };
  Material lopsided = conductor(1, 1);
  lopsided.conductivity = {{{{1, 0.5, 0}, {0, 1, 0}, {0, 0, 1}}}};
  EXPECT_THAT(refused(lopsided, in_a_cell), HasSubstr("must be symmetric"));
  EXPECT_THAT(refused(conductor(1, {1, -1, 1}), in_a_cell), HasSubstr("must not be negative"));
  EXPECT_THAT(refused(conductor(1, {1, 0, 1}), in_a_cell), HasSubstr("zero in some directions"));
  EXPECT_THAT(refused(conductor(1, 0), in_a_cell), HasSubstr("all void"));
  EXPECT_THAT(refused(isotropic(1, 1, 0.3), in_a_cell), HasSubstr("has no `conductivity`"));
  EXPECT_THAT(refused(conductor(1, 1), ConductionAnalysis{CellBoundary::mixed}),
              HasSubstr("no boundary 'mixed'"));
  EXPECT_THAT(refused(conductor(1, 1), ConductionAnalysis{.source = 1}), HasSubstr("needs 'conditions'"));
  EXPECT_THAT(refused(conductor(1, 1), ConductionAnalysis{.conditions = {{"a", z_min, fixed}}}),
              HasSubstr("does not suit"));
  EXPECT_THAT(refused(conductor(1, 1), ConductionAnalysis{.conditions = {{"a", z_min, Temperature{0}},
                                                                         {"b", x_min, Temperature{1}}}}),
              HasSubstr("Leave a gap"));
  EXPECT_THAT(refused(isotropic(1, 1, 0.3), Homogenization{CellBoundary::plates}),
              HasSubstr("is for conduction"));
}

}  // namespace
}  // namespace feconv::fixtures
