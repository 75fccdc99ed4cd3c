// The estimate of the resolution error, against refinement and closed forms; and the limits of sequences.
#include <cmath>
#include <numbers>
#include <random>

#include "meshes/transforms/transforms.hpp"
#include "solver/analyses/extrapolation.hpp"
#include "tests/solver/analyses/fixtures.hpp"

namespace feconv::fixtures {
namespace {

using analyses::Approach;

FECONV_BACKEND_SUITE(Resolution);

testing::Matcher<double> within_factor(double factor, double of) {
  return testing::AllOf(testing::Gt(of / factor), testing::Lt(of * factor));
}

/// By Aitken's rule, from the image refined once, twice and four times.
double refined_without_end(const Image& image, const std::function<double(const Image&)>& solve) {
  const auto at = [&](Index factor) {
    return solve(refine_image(image, factor, {0, factor * image.size[2]}));
  };
  const std::array values{at(1), at(2), at(4)};
  return values[2] - std::pow(values[2] - values[1], 2) / (values[2] - 2 * values[1] + values[0]);
}

/// Overlapping grains, which fill about two thirds of the box.
Image grain_pack(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Vector3> centres(36);
  for (Vector3& centre : centres)
    std::ranges::generate(centre, [&] { return static_cast<double>(random() % 1400) / 100; });
  return make_image({14, 14, 14}, [&](Index x, Index y, Index z) {
    return std::ranges::any_of(centres, [&](const Vector3& c) {
      return std::hypot(c[0] - static_cast<double>(x), c[1] - static_cast<double>(y),
                        c[2] - static_cast<double>(z)) < 3;
    });
  });
}

TEST_P(Resolution, OfAPorousImageIsThatOfRefinementForEveryElement) {
  const Image image = grain_pack(5);
  for (const TestKind kind : {TestKind::axial, TestKind::shear}) {
    Problem problem = make_problem(GetParam(), {isotropic(1, 1, 0.3)}, MechanicalTest{.kind = kind}, 1e-6);
    problem.solver.element = Formulation::full;
    const double exact = refined_without_end(
        image, [&](const Image& fine) { return test_of(solved(fine, problem)).stiffness; });
    for (const Formulation element : {Formulation::full, Formulation::bbar, Formulation::hybrid}) {
      problem.solver.element = element;
      const Result result = solved(image, problem);
      EXPECT_THAT(result.resolution_error, within_factor(1.3, 1 - exact / test_of(result).stiffness));
    }
  }
}

TEST_P(Resolution, OfACompositeIsThatOfRefinementInEachCase) {
  const Image image = sphere_image(10, 0.37);
  for (const int column : {0, 5}) {
    Problem problem = make_problem(GetParam(), {isotropic(1, 1, 0.35), isotropic(2, 25, 0.2)},
                                   Homogenization{.cases = {column}}, 1e-6);
    problem.solver.element = Formulation::full;
    const auto entry = [&](const Image& cell) {
      return present(solved(cell, problem).stiffness_columns[column])[column];
    };
    EXPECT_THAT(solved(image, problem).cases[0].resolution_error,
                within_factor(2, 1 - refined_without_end(image, entry) / entry(image)));
  }
}

TEST_P(Resolution, OfALockedBeamIsItsExcessOverBeamTheory) {
  Problem problem = make_problem(
      GetParam(), {isotropic(1, 1, 0)},
      StaticAnalysis{.conditions = {{"wall", x_min, fixed}, {"tip", x_max, Force{{0, 0, 1e-6}}}}});
  problem.solver.element = Formulation::full;
  const Result result = solved(block_image({60, 2, 2}), problem);
  const double exact_work = 1e-12 * std::pow(60, 3) / (3 * 16.0 / 12);
  EXPECT_THAT(result.resolution_error, within_factor(2, 1 - result.cases[0].twice_energy / exact_work));
}

TEST_P(Resolution, OfASmearedPlateIsItsExcessInBending) {
  for (const double depth : {0.6, 1.3, 2.5}) {
    const Image plate =
        shape_image({.shape = Shape::laminate, .size = {4, 2, 12}, .volume_fraction = depth / 4, .axis = 0});
    const MechanicalTest bent{
        .kind = TestKind::bending, .direction = 1, .drive = TestDrive::angle, .amount = 0.1};
    const Result result = solved(plate, make_problem(GetParam(), {isotropic(1, 1, 0)}, bent));
    const double exact = 2 * std::pow(depth, 3) / 12 / 12;
    EXPECT_THAT(result.resolution_error, within_factor(1.3, 1 - exact / test_of(result).stiffness)) << depth;
  }
}

TEST_P(Resolution, OfASmearedRodIsItsExcessInBending) {
  for (const Index n : {5, 10}) {
    const Image rod = shape_image({.shape = Shape::fibres, .size = {n, n, 12}, .radius = 0.45});
    const MechanicalTest bent{.kind = TestKind::bending, .drive = TestDrive::angle, .amount = 0.1};
    const Result result = solved(rod, make_problem(GetParam(), {isotropic(1, 1, 0)}, bent));
    const double exact = std::numbers::pi / 4 * std::pow(0.45 * static_cast<double>(n), 4) / 12;
    EXPECT_THAT(result.resolution_error, within_factor(2, 1 - exact / test_of(result).stiffness)) << n;
  }
}

TEST_P(Resolution, IsTheSameForAForceOnAllNodesAsForAWeight) {
  const auto estimate = [&](const StaticAnalysis& analysis) {
    return solved(gyroid_image(16), make_problem(GetParam(), {isotropic(1, 1, 0.3)}, analysis, 1e-6))
        .resolution_error;
  };
  const Condition floor{"floor", z_min, fixed};
  EXPECT_THAT(estimate({.conditions = {floor, {"all", MaterialNodes{"m1"}, Force{{0, 0, -1e-3}}}}}),
              within_factor(1.1, estimate({.conditions = {floor}, .body_force = {0, 0, -1e-6}})));
}

TEST_P(Resolution, OfALatticeIsItsDistanceFromTheSmoothOne) {
  const Image octet = shape_image({.shape = Shape::octet, .size = {32, 32, 32}, .radius = 0.0685});
  const Result result =
      solved(octet, make_problem(GetParam(), {isotropic(1, 1, 0.3)}, Homogenization{}, 1e-4));
  EXPECT_THAT(result.resolution_error, within_factor(2, 1 - 0.03796 / present(result.constants).young[0]));
}

TEST_P(Resolution, IsNoneWhereTheAnswerIsExact) {
  const Image layers =
      make_image({3, 4, 6}, [](Index, Index, Index z) { return z < 2 ? 1 : 2; }, {1, 2, 0.5});
  const Image block = block_image({3, 4, 6}, {1, 2, 0.5});
  std::vector materials{isotropic(1, 10, 0.3), isotropic(2, 80, 0.2)};
  materials[0].expansion = Vector3{1, 1, 1};
  const Displacement rollers{{unheld, unheld, 0.0}};
  const std::vector<std::pair<Image, Analysis>> exact{
      {layers, Homogenization{}},
      {layers, MechanicalTest{.kind = TestKind::confined}},
      {block, MechanicalTest{.ends = TestEnds::sliding}},
      {block,
       StaticAnalysis{.conditions = {{"floor", z_min, rollers}, {"top", z_max, Traction{{0, 0, 0.1}}}}}},
      {block, StaticAnalysis{.conditions = {{"floor", z_min, rollers}}, .temperature_change = 0.01}}};
  for (const auto& [image, analysis] : exact) {
    for (const Formulation element : {Formulation::full, Formulation::bbar, Formulation::hybrid}) {
      Problem problem = make_problem(GetParam(), materials, analysis);
      problem.solver.element = element;
      EXPECT_LT(recorded(solved(image, problem).resolution_error), 1e-9) << analysis.index();
    }
  }
}

std::vector<double> sequence(std::size_t count, Approach approach,
                             const std::function<double(double)>& of_size) {
  std::vector<double> values(count);
  for (std::size_t level = 0; level < count; ++level)
    values[level] = of_size(1 / static_cast<double>(analyses::level_factor(level, approach)));
  return values;
}

TEST(Extrapolation, FindsTheLimitOfItsOwnModel) {
  const auto limit_of = [](const std::vector<double>& values, Approach approach) {
    return values.back() + find_limit(values, approach).step(values);
  };
  const auto power = [](double h) { return 7 + std::pow(h, 1.2); };
  EXPECT_NEAR(limit_of(sequence(3, Approach::nested, power), Approach::nested), 7, 1e-12);
  const auto parabola = [](double h) { return 7 - h + 3 * h * h; };
  EXPECT_NEAR(limit_of(sequence(6, Approach::smooth, parabola), Approach::smooth), 7, 1e-9);
}

TEST(Extrapolation, CoversTheTrueErrorOfScatteredPowers) {
  std::mt19937 random(4);
  const auto uniform = [&] { return static_cast<double>(random()) / std::mt19937::max(); };
  for (int trial = 0; trial < 300; ++trial) {
    const double order = 0.9 + 1.1 * uniform();
    for (const Approach approach : {Approach::nested, Approach::smooth}) {
      const double scatter = approach == Approach::smooth ? 0.1 : 0;
      const auto scattered = [&](double h) {
        return 1 + 0.1 * std::pow(h, order) * (1 + scatter * h * (uniform() - 0.5));
      };
      const std::vector<double> values = sequence(3 + trial % 5, approach, scattered);
      const analyses::Limit limit = find_limit(values, approach);
      EXPECT_LE(std::abs(values.back() + limit.step(values) - 1), limit.error) << trial;
      EXPECT_FALSE(limit.diverges);
    }
  }
}

TEST(Extrapolation, KnowsASequenceWithoutALimit) {
  for (const Approach approach : {Approach::nested, Approach::smooth})
    EXPECT_TRUE(
        find_limit(sequence(7, approach, [](double h) { return 1 - std::log(h); }), approach).diverges);
}

}  // namespace
}  // namespace feconv::fixtures
