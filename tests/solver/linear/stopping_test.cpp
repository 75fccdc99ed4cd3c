// The stopping rule, fed with the numbers of runs that go well and badly.
#include "solver/linear/stopping.hpp"

#include <gmock/gmock.h>

#include <cmath>

namespace feconv {
namespace {

/// A unit load, whose residual falls elevenfold a step and whose energy is 1.
class ScriptedRun {
 public:
  explicit ScriptedRun(double contrast = 1)
      : stopping(SolverOptions{}, contrast, {.norm = 1, .rounding = 1e-16}, 20) {}

  /// The true residual is CG's own, but no less than `floor`. Its work is `lever` times that.
  void finish(double floor = 0, double lever = 1) {
    while (stopping.verdict() == Verdict::go_on) {
      const double before = stopping.residual();
      if (!stopping.record({.residual_norm = before / 11, .gain = before * before})) continue;
      const double norm = std::max(floor, stopping.residual());
      stopping.judge({.norm = norm, .rounding = 1e-16, .work = lever * norm}, [] { return 1.0; });
    }
  }

  Stopping stopping;
};

TEST(StoppingRule, EndsAsSoonAsAPlainRunIsUnderTheTolerance) {
  ScriptedRun run;
  run.finish();
  EXPECT_TRUE(run.stopping.convergence().converged);
  EXPECT_EQ(run.stopping.convergence().iterations, 6);
}

TEST(StoppingRule, GoesOnWhileTheResidualStillSpoilsTheForces) {
  ScriptedRun run;
  run.finish(0, 1e4);
  EXPECT_TRUE(run.stopping.convergence().converged);
  EXPECT_LT(1e4 * run.stopping.convergence().residual, 1e-5);
}

TEST(StoppingRule, AllowsForAResidualThatActsOnTheSoftestMaterial) {
  ScriptedRun run(1e7);
  run.finish();
  EXPECT_TRUE(run.stopping.convergence().converged);
  EXPECT_LT(1e7 * std::pow(run.stopping.convergence().residual, 2), 1e-6);
}

TEST(StoppingRule, SeesThatFloatHasStalledAndGoesOnInDouble) {
  ScriptedRun run;
  run.finish(1e-3);
  EXPECT_EQ(run.stopping.verdict(), Verdict::stalled);
  EXPECT_THAT(run.stopping.convergence().reason, testing::HasSubstr("stopped falling at 1.0e-03"));
  run.stopping.promote(20);
  run.finish();
  EXPECT_TRUE(run.stopping.convergence().converged);
  EXPECT_TRUE(run.stopping.convergence().promoted);
}

TEST(StoppingRule, ReportsBreakdownsAndKeepsNaNOut) {
  Stopping stopping = ScriptedRun().stopping;
  while (stopping.verdict() == Verdict::go_on) {
    ASSERT_TRUE(stopping.record({.residual_norm = std::nan(""), .gain = std::nan("")}));
    stopping.judge({.norm = 1, .rounding = 1e-16}, [] { return 1.0; });
  }
  EXPECT_EQ(stopping.verdict(), Verdict::stalled);
  EXPECT_THAT(stopping.convergence().history, testing::Each(1.0));
}

TEST(StoppingRule, ProjectsItsPaceToTheTolerance) {
  const auto pace_of = [](const std::vector<double>& residuals) {
    Stopping stopping = ScriptedRun().stopping;
    for (const double residual : residuals) stopping.record({.residual_norm = residual});
    return stopping.pace(4);
  };
  const Pace steady = pace_of({0.9, 1e-1, 3e-2, 1e-3});
  EXPECT_NEAR(steady.factor, 0.1, 1e-12);
  EXPECT_NEAR(steady.steps_left, 3, 1e-12);
  EXPECT_EQ(pace_of({1e-3, 1e-4, 2e-3}).steps_left, std::numeric_limits<double>::infinity());
}

TEST(StoppingRule, TakesALoadOfRoundingForZero) {
  const Stopping stopping(SolverOptions{}, 1, {.norm = 3e-16, .rounding = 1e-16}, 20);
  EXPECT_TRUE(stopping.convergence().converged);
  EXPECT_EQ(stopping.convergence().iterations, 0);
}

}  // namespace
}  // namespace feconv
