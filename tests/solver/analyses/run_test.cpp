// How a run behaves: its iterations, its repeatability, its callbacks, and how it ends when it cannot
// succeed.

#include <cmath>

#include "kernels/errors.hpp"
#include "tests/solver/analyses/fixtures.hpp"

namespace feconv::fixtures {
namespace {

FECONV_BACKEND_SUITE(Runs);

Problem ordinary(Backend backend, Analysis analysis) {
  return make_problem(backend, {isotropic(1, 10, 0.3), isotropic(2, 100, 0.2)}, std::move(analysis), 1e-6);
}

int iterations_of(const Result& result) { return result.cases.at(0).convergence.iterations; }

TEST_P(Runs, GiveTheSameBitsAgain) {
  const Image image = random_image({13, 10, 11}, 1, 0.3);
  const Problem problem = ordinary(GetParam(), Homogenization{});
  const Result first = solved(image, problem);
  const Result second = solved(image, problem);
  EXPECT_EQ(stiffness_of(first), stiffness_of(second));
  EXPECT_EQ(first.cases[3].convergence.history, second.cases[3].convergence.history);
}

TEST_P(Runs, TakeTheSameIterationsInAnyUnits) {
  Image image = gyroid_image(16);
  const Result plain = solved(image, ordinary(GetParam(), MechanicalTest{}));
  for (const auto& [length, modulus] :
       {std::pair{1e-6, 1e10}, std::pair{1e3, 1e-9}, std::pair{1e-9, 1e-12}}) {
    image.spacing = {length, length, length};
    const Result scaled =
        solved(image, make_problem(GetParam(), {isotropic(1, 10 * modulus, 0.3)}, MechanicalTest{}, 1e-6));
    EXPECT_EQ(iterations_of(scaled), iterations_of(plain));
    EXPECT_LT(recorded(misfit(test_of(scaled).stiffness, test_of(plain).stiffness * modulus * length)), 1e-6);
  }
}

TEST_P(Runs, TakeTensOfIterations) {
  const Problem cell = ordinary(GetParam(), Homogenization{.cases = {2}});
  const int coarse = iterations_of(solved(gyroid_image(24), cell));
  const int fine = iterations_of(solved(gyroid_image(48), cell));
  EXPECT_LE(coarse, 20);
  EXPECT_LE(2 * fine, 3 * coarse);
  EXPECT_LE(iterations_of(solved(gyroid_image(30), ordinary(GetParam(), MechanicalTest{}))), 20);
  EXPECT_LE(iterations_of(solved(sphere_image(23, 0.35), cell)), 20);
}

TEST_P(Runs, ConvergeWithTheRightForceOnLayersAMillionApart) {
  const Image layers = make_image({6, 5, 22}, [](Index, Index, Index z) { return z % 7 < 4 ? 2 : 1; });
  const Problem problem =
      make_problem(GetParam(), {isotropic(1, 1, 0), isotropic(2, 1e6, 0)}, MechanicalTest{}, 1e-6);
  EXPECT_LT(recorded(misfit(test_of(solved(layers, problem)).stiffness, 30 / (9 + 13e-6))), 1e-4);
}

TEST_P(Runs, InSinglePrecisionOutlastTheRoundingThatDrivesAFreeCell) {
  Problem problem = ordinary(GetParam(), Homogenization{.cases = {0}});
  problem.solver.precision = Precision::single_precision;
  problem.solver.tolerance = 1e-12;
  const Result result = solved(gyroid_image(24), problem);
  EXPECT_LT(result.cases[0].convergence.iterations, 30);
  EXPECT_LT(result.cases[0].convergence.residual, 1e-4);
}

// Jacobi leaves the stiff layers' motion to CG, whose directions then have next to no curvature. Float may
// stall.
TEST_P(Runs, FindTheSoftestModesWithoutMultigrid) {
  const Image layers = make_image({5, 6, 24}, [](Index, Index, Index z) { return z % 8 < 4 ? 2 : 1; });
  Problem problem =
      make_problem(GetParam(), {isotropic(1, 1, 0), isotropic(2, 1e8, 0)}, MechanicalTest{}, 1e-6);
  problem.solver.preconditioner = Preconditioning::jacobi;
  problem.solver.max_iterations = 50000;
  EXPECT_LT(misfit(test_of(solved(layers, problem)).stiffness, 5 * 6 / (12 + 12e-8)), 1e-4);
}

TEST_P(Runs, EndSoonAtAToleranceOutOfReach) {
  for (const Precision precision : {Precision::mixed, Precision::double_precision}) {
    Problem problem = ordinary(GetParam(), MechanicalTest{});
    const double stiffness = test_of(solved(gyroid_image(12), problem)).stiffness;
    problem.solver.tolerance = 1e-30;
    problem.solver.precision = precision;
    const Result result = solve(gyroid_image(12), problem);
    EXPECT_FALSE(result.converged);
    EXPECT_LT(iterations_of(result), 500);
    EXPECT_NE(result.cases[0].convergence.reason, "");
    EXPECT_LT(misfit(test_of(result).stiffness, stiffness), 1e-5);
  }
}

TEST_P(Runs, GiveNumbersWhenTheyAreCutShort) {
  const std::vector<Analysis> analyses{MechanicalTest{.drive = TestDrive::force},
                                       MechanicalTest{.kind = TestKind::bending, .drive = TestDrive::angle},
                                       Homogenization{.cases = {}, .load = CellLoad{.stress = {1}}}};
  for (const Analysis& analysis : analyses) {
    Problem problem = ordinary(GetParam(), analysis);
    problem.solver.max_iterations = 1;
    problem.validate = true;
    const Result result = solve(gyroid_image(10), problem);
    EXPECT_FALSE(result.converged);
    EXPECT_FALSE(result.cases.at(0).convergence.converged);
    EXPECT_FALSE(present(result.validation).passed);
    for (const double stress : result.cases[0].mean_stress) EXPECT_TRUE(std::isfinite(stress));
  }
}

TEST_P(Runs, TellTheirCallerWhatHappens) {
  Problem problem = ordinary(
      GetParam(),
      Homogenization{.boundary = CellBoundary::mixed, .cases = {1, 5}, .load = CellLoad{.stress = {1}}});
  std::vector<std::string> events;
  int finished = 0;
  const Callbacks callbacks{.surveyed = [&](const Survey&) { events.emplace_back("surveyed"); },
                            .progress =
                                [&](const Progress& progress) {
                                  EXPECT_EQ(progress.total, 7);
                                  EXPECT_GE(progress.finished, finished);
                                  finished = progress.finished;
                                },
                            .fields = [&](const CaseFields& fields) { events.push_back(fields.name); }};
  const Image image = random_image({5, 4, 6}, 7, 0.1);
  solved(image, problem, callbacks);
  EXPECT_EQ(finished, 6);
  problem.fields.von_mises = true;
  finished = 0;
  solved(image, problem, callbacks);
  EXPECT_THAT(events, testing::ElementsAre("surveyed", "surveyed", "yy", "xy", "load"));
  EXPECT_THROW(solve(image, problem, {.progress = [](const Progress&) { throw Interrupted(); }}),
               Interrupted);
}

}  // namespace
}  // namespace feconv::fixtures
