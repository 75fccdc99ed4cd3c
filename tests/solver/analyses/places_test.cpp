// Regions, places, and what is reported of them, against closed forms.
#include <Eigen/Eigenvalues>
#include <cmath>

#include "meshes/connectivity/node_runs.hpp"
#include "solver/elasticity.hpp"
#include "tests/solver/analyses/across.hpp"

namespace feconv::fixtures {
namespace {

FECONV_BACKEND_SUITE(Places);

Where in_all(std::vector<Where> parts) { return Combination{Combination::Kind::all, std::move(parts)}; }
Where in_any(std::vector<Where> parts) { return Combination{Combination::Kind::any, std::move(parts)}; }
Where outside(const Where& part) { return Combination{Combination::Kind::none, {part}}; }

Image with_regions(Image image, const std::function<int(const Index3&)>& region) {
  for (Index voxel = 0; voxel < product(image.size); ++voxel)
    image.regions.push_back(static_cast<Region>(region(point_at(voxel, image.size))));
  return image;
}

/// The nodes that a support at this place is asked for, by their positions.
std::vector<Vector3> nodes_of_place(const Image& image, const Where& where) {
  std::vector<Vector3> asked;
  const DisplacementField record{[&](std::span<const Vector3> points) {
    asked.assign(points.begin(), points.end());
    return std::vector<Vector3>(points.size());
  }};
  survey(image, make_problem(Backend::cpu, {isotropic(1, 1, 0.3)},
                             StaticAnalysis{.conditions = {{"a", where, record}}}));
  return asked;
}

TEST(PlaceKinds, HoldTheNodesThatTheirDefinitionsName) {
  const Image image =
      with_regions(block_image({10, 8, 6}, {1, 0.5, 2}), [](const Index3& at) { return at[0] / 4; });
  const Cylinder ring{2, {5, 2, 0}, 1, 2.5};
  const HalfSpace slope{{5, 0, 6}, {1, 0, -0.5}};
  const auto in_ring = [](const Vector3& p) {
    return std::hypot(p[0] - 5, p[1] - 2) >= 1 && std::hypot(p[0] - 5, p[1] - 2) <= 2.5;
  };
  const auto on_slope = [](const Vector3& p) { return p[0] - 5 - (p[2] - 6) / 2 >= 0; };
  const std::vector<std::pair<Where, std::function<bool(const Vector3&)>>> places{
      {ring, in_ring},
      {slope, on_slope},
      {Cylinder{1, {3, 0, 4}, 0, 2}, [](const Vector3& p) { return std::hypot(p[0] - 3, p[2] - 4) <= 2; }},
      {RegionNodes{{1}}, [](const Vector3& p) { return p[0] >= 4 && p[0] <= 8; }},
      {RegionNodes{{0, 1}, x_max}, [](const Vector3& p) { return p[0] == 8; }},
      {in_all({ring, z_max}), [&](const Vector3& p) { return in_ring(p) && p[2] == 12; }},
      {in_any({x_min, slope}), [&](const Vector3& p) { return p[0] == 0 || on_slope(p); }},
      {outside(in_any({ring, RegionNodes{{0}}})), [&](const Vector3& p) { return !in_ring(p) && p[0] > 4; }},
      {in_all({outside(slope), ring, y_min}),
       [&](const Vector3& p) { return !on_slope(p) && in_ring(p) && p[1] == 0; }}};
  for (const auto& [where, holds] : places) {
    std::vector<Vector3> expected;
    for (Index node = 0; node < Index{11} * 9 * 7; ++node) {
      const Index3 at = point_at(node, {11, 9, 7});
      const Vector3 position{static_cast<double>(at[0]), 0.5 * static_cast<double>(at[1]),
                             2 * static_cast<double>(at[2])};
      if (holds(position)) expected.push_back(position);
    }
    EXPECT_EQ(nodes_of_place(image, where), expected) << &where - &places.front().first;
  }
}

TEST(PlaceKinds, ThatCannotBeUsedAreRefusedWithTheCause) {
  const auto refused = [](const Where& where, const decltype(Condition::action)& action) {
    return refusal(
        block_image({4, 4, 4}),
        make_problem(Backend::cpu, {isotropic(1, 1, 0.3)},
                     StaticAnalysis{.conditions = {{"floor", z_min, fixed}, {"a", where, action}}}));
  };
  using testing::HasSubstr;
  EXPECT_THAT(refused(Cylinder{2, {40, 40, 0}, 0, 1}, fixed),
              HasSubstr("lower corner of the box, which is 4 x 4 x 4"));
  EXPECT_THAT(refused(RegionNodes{{1}}, fixed), HasSubstr("mesh.regions"));
  EXPECT_THAT(refused(Cylinder{2, {2, 2, 0}, 0, 1}, Traction{{0, 0, 1}}), HasSubstr("no area"));
  EXPECT_THAT(refused(in_all({x_max, z_max}), Moment{{0, 1, 0}}), HasSubstr("on a line about that line"));
  EXPECT_EQ(refused(in_all({x_max, z_max}), Moment{{1, 0, 0}}), "accepted");
  const DisplacementField unknown{[](std::span<const Vector3> points) {
    return std::vector(points.size(), Vector3{NAN, NAN, NAN});
  }};
  EXPECT_THAT(refused(z_max, unknown), HasSubstr("leaves every component free"));
}

TEST_P(Places, ATractionOnADiscHasTheDiscsArea) {
  const Where disc = in_all({z_max, Cylinder{2, {10, 10, 0}, 0, 7.5}});
  const StaticAnalysis analysis{
      .conditions = {{"floor", z_min, fixed}, {"punch", disc, Traction{{0, 0, -1}}}}};
  const Result result = solved(block_image({40, 40, 1}, {0.5, 0.5, 1}),
                               make_problem(GetParam(), {isotropic(1, 1, 0.3)}, analysis));
  const std::vector<PlaceResult>& places = result.cases[0].places;
  EXPECT_LT(recorded(misfit(places[0].force[2], std::numbers::pi * 7.5 * 7.5)), 0.015);
  EXPECT_LT(misfit(places[1].force[2], -places[0].force[2]), 1e-7);
  EXPECT_LT(misfit(places[1].centroid, {10, 10, 1}), 1e-12);
}

TEST_P(Places, AMomentBendsABeamIntoAnArc) {
  const double inertia = 3.0 * 2 * 2 * 2 / 12;
  const StaticAnalysis analysis{.conditions = {{"root", x_min, fixed}, {"tip", x_max, Moment{{0, 5, 0}}}}};
  const Result result = solved(block_image({10, 3, 4}, {2, 1, 0.5}),
                               make_problem(GetParam(), {isotropic(1, 1e5, 0)}, analysis));
  const std::vector<PlaceResult>& places = result.cases[0].places;
  EXPECT_LT(recorded(misfit(places[1].mean_displacement, {0, 0, -5.0 * 20 * 20 / (2 * 1e5 * inertia)})),
            1e-7);
  EXPECT_LT(misfit(places[0].moment, {0, -5, 0}), 1e-6);
  EXPECT_THAT(places[0].force, testing::Each(testing::DoubleNear(0, 1e-6)));
}

TEST_P(Places, ForcesAndMomentsBalanceAndDoTheWorkOfTheStresses) {
  const Image image = random_image({7, 6, 8}, 3, 0.15, 2, {1, 0.8, 1.2});
  const StaticAnalysis analysis{.conditions = {{"floor", z_min, fixed},
                                               {"side", in_all({x_min, HalfSpace{{0, 0, 3}, {0, 0, 1}}}),
                                                Displacement{{0.0, unheld, unheld}}},
                                               {"top", in_any({z_max, y_max}), Force{{0.1, 0.2, -0.3}}},
                                               {"pin", Cylinder{0, {0, 2, 5}, 0, 1.5}, Force{{0.2, 0, 0.1}}}},
                                .failure = FailureCriterion{}};
  Problem problem = make_problem(GetParam(), {isotropic(1, 100, 0.3), isotropic(2, 300, 0.2)}, analysis);
  problem.validate = true;
  const CaseResult solution = solved(image, problem).cases[0];
  Eigen::Vector3d force = Eigen::Vector3d::Zero();
  Eigen::Vector3d moment = force;
  double work = 0;
  for (const PlaceResult& place : solution.places) {
    const Eigen::Vector3d own(place.force.data());
    force += own;
    moment += Eigen::Vector3d(place.moment.data()) + Eigen::Vector3d(place.centroid.data()).cross(own);
    work += own.dot(Eigen::Vector3d(place.mean_displacement.data()));
  }
  EXPECT_LT(force.norm() + moment.norm(), 1e-6);
  EXPECT_LT(misfit(work, solution.twice_energy), 1e-7);
  problem.validate = false;
  expect_same_on({2, 3}, image, problem);
}

TEST_P(Places, AFieldOnAllFacesGivesItsOwnStrainAndNaNIsFree) {
  const DisplacementField stretch{[](std::span<const Vector3> points) {
    std::vector<Vector3> values;
    for (const Vector3& p : points)
      values.push_back(p[2] == 0 || p[2] == 6 ? Vector3{NAN, NAN, 0.01 * p[2]} : Vector3{NAN, NAN, NAN});
    return values;
  }};
  const StaticAnalysis analysis{
      .conditions = {{"rim", in_any({x_min, x_max, y_min, y_max, z_min, z_max}), stretch}}};
  const Problem problem = make_problem(GetParam(), {isotropic(1, 200, 0.25)}, analysis, 1e-12);
  const Image image = block_image({3, 4, 6});
  const CaseResult solution = solved(image, problem).cases[0];
  EXPECT_LT(misfit(solution.mean_stress, {0, 0, 2, 0, 0, 0}), 1e-7);
  EXPECT_THAT(solution.places[0].force, testing::Each(testing::DoubleNear(0, 1e-6)));
  expect_same_on({3}, image, problem);
}

TEST_P(Places, AStaticAnalysisFailsWhereATestDoes) {
  const Image image = gyroid_image(12, 2);
  const std::vector materials{isotropic(1, 1e4, 0.3), isotropic(2, 1, 0.3)};
  const TestResult test = test_of(
      solved(image, make_problem(GetParam(), materials, MechanicalTest{.drive = TestDrive::displacement})));
  const StaticAnalysis analysis{
      .conditions = {{"floor", z_min, fixed}, {"top", z_max, Displacement{{0.0, 0.0, -0.01}}}},
      .failure = FailureCriterion{}};
  const Result result = solved(image, make_problem(GetParam(), materials, analysis));
  const CaseResult& solution = result.cases[0];
  EXPECT_LT(
      misfit(present(solution.failure_factor) * solution.places[1].force[2], present(test.failure_load)),
      1e-5);
  EXPECT_THAT(present(result.failure_criterion).materials, testing::ElementsAre("m1"));
  for (const FailureProjection& seen : solution.failure_projections) {
    const auto failing = static_cast<double>(std::reduce(seen.failing.begin(), seen.failing.end()));
    EXPECT_NEAR(failing / static_cast<double>(std::reduce(seen.tissue.begin(), seen.tissue.end())), 0.02,
                0.005);
  }
}

TEST_P(Places, OneBondedEndIsHalfOfTwo) {
  const auto stiffness = [&](Index length, PlateEnds ends) {
    return test_of(solved(block_image({4, 4, length}),
                          make_problem(GetParam(), {isotropic(1, 1, 0.35)}, MechanicalTest{.ends = ends})))
        .stiffness;
  };
  // The middle plane of a bar between bonded plates slides.
  EXPECT_LT(misfit(stiffness(3, {TestEnds::bonded, TestEnds::sliding}), 2 * stiffness(6, TestEnds::bonded)),
            1e-7);
  EXPECT_LT(misfit(stiffness(3, {TestEnds::sliding, TestEnds::bonded}), 2 * stiffness(6, TestEnds::bonded)),
            1e-7);
}

TEST_P(Places, LayersShareTheLoadByStiffness) {
  for (int axis = 0; axis < 3; ++axis) {
    // A core between two skins, which are three times as stiff.
    const int across = (axis + 1) % 3;
    const auto label = [&](Index x, Index y, Index z) { return Index3{x, y, z}[across] % 3 == 0 ? 2 : 1; };
    const Image image = make_image({4, 4, 4}, label, {0.5, 0.5, 0.5});
    const MechanicalTest pull{.axis = axis};
    const MechanicalTest bend{
        .kind = TestKind::bending, .axis = axis, .direction = (axis + 2) % 3, .drive = TestDrive::angle};
    for (const auto& [test, core_share] : {std::pair{pull, 1.0 / 4}, {bend, 1.0 / (1 + 3 * 7)}}) {
      const Result result =
          solved(image, make_problem(GetParam(), {isotropic(1, 10, 0), isotropic(2, 30, 0)}, test));
      const double whole = test_of(result).moment.value_or(test_of(result).force.value_or(0));
      const std::vector<LayerLoad>& layers = result.cases[0].layers;
      ASSERT_EQ(layers.size(), 4 * 3);
      for (std::size_t k = 0; k < layers.size(); k += 3) {
        EXPECT_EQ(std::tuple(layers[k].area, layers[k + 1].area, layers[k + 2].area), std::tuple(2, 2, 0));
        EXPECT_LT(recorded(misfit(Vector3{layers[k].load / whole, layers[k + 1].load / whole, 0},
                                  {core_share, 1 - core_share, 0})),
                  1e-6);
      }
    }
  }
}

TEST_P(Places, EveryLayerOfCutVoxelsCarriesTheWholeForce) {
  const Image image = shape_image({.shape = Shape::gyroid, .size = {10, 10, 10}, .volume_fraction = 0.3});
  Material filler = isotropic(0, 2, 0.3);
  const Problem problem{.materials = {filler, isotropic(1, 10, 0.3)},
                        .analysis = MechanicalTest{},
                        .solver = {.backend = GetParam(), .tolerance = 1e-9}};
  const Result result = solved(image, problem);
  const std::vector<LayerLoad>& layers = result.cases[0].layers;
  for (std::size_t k = 0; k < layers.size(); k += 2) {
    EXPECT_LT(misfit(layers[k].load + layers[k + 1].load, present(test_of(result).force)), 1e-6);
    EXPECT_NEAR(layers[k].area + layers[k + 1].area, 100, 1e-4);
  }
}

TEST_P(Places, PrincipalValuesAreEigens) {
  const Image image = random_image({4, 3, 5}, 5, 0);
  const Problem problem = make_problem(GetParam(), {isotropic(1, 10, 0.3), isotropic(2, 70, 0.2)},
                                       MechanicalTest{.kind = TestKind::shear});
  const std::vector<Field> fields = solved_fields(image, problem,
                                                  {.strain = true,
                                                   .stress = true,
                                                   .energy_density = true,
                                                   .equivalent_strain = true,
                                                   .principal_strain = true,
                                                   .principal_stress = true,
                                                   .young = true})
                                        .fields;
  for (Index voxel = 0; voxel < product(image.size); ++voxel) {
    const Index3 at = point_at(voxel, image.size);
    const double young = label_at(image, at) == 1 ? 10 : 70;
    EXPECT_LT(misfit(field_value(fields[6], at, 0), young), 1e-12);
    EXPECT_LT(misfit(field_value(fields[3], at, 0), std::sqrt(2 * field_value(fields[2], at, 0) / young)),
              1e-12);
    for (int k = 0; k < 2; ++k) {
      Eigen::Matrix3d tensor;
      for (int ij = 0; ij < 9; ++ij)
        tensor(ij / 3, ij % 3) =
            field_value(fields[k], at, voigt(ij / 3, ij % 3)) * (k == 0 && ij % 4 != 0 ? 0.5 : 1);
      const Eigen::Vector3d rising = Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>(tensor).eigenvalues();
      const Vector3 found{field_value(fields[4 + k], at, 0), field_value(fields[4 + k], at, 1),
                          field_value(fields[4 + k], at, 2)};
      EXPECT_LT(misfit(found, {rising[2], rising[1], rising[0]}), 1e-9);
    }
  }
}

TEST(RegionMaterials, ComeBeforeOthersAndByValueBeforeWhole) {
  const Image image =
      with_regions(make_image({2, 3, 1}, [](Index x, Index, Index) { return 1 + static_cast<int>(x); }),
                   [](const Index3& at) { return at[1]; });
  Material whole = isotropic(7, 1, 0.3);
  whole.labels = {};
  whole.regions = {1, 2};
  Material by_value = isotropic(2, 1, 0.3);
  by_value.regions = {2};
  Material anywhere = isotropic(1, 1, 0.3);
  anywhere.labels = {1, 2};
  Problem problem{.materials = {anywhere, whole, by_value},
                  .analysis = MechanicalTest{},
                  .solver = {.backend = Backend::cpu}};
  EXPECT_THAT(survey(image, problem).volume_fractions, testing::ElementsAre(2.0 / 6, 3.0 / 6, 1.0 / 6));
  problem.materials = {whole, by_value};
  EXPECT_THAT(refusal(image, problem), testing::HasSubstr("the values 1 (1 voxel), 2 (1 voxel) of region 0"));
  EXPECT_THAT(refusal(block_image({2, 2, 2}), problem), testing::HasSubstr("give `mesh.regions`"));
}

}  // namespace
}  // namespace feconv::fixtures
