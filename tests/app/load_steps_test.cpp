// A plastic run as a user sees it: its summary, its files, its messages and its early ends.
#include <gmock/gmock.h>

#include <csignal>

#include "app/run.hpp"
#include "tests/app/program.hpp"
#include "tests/app/read_back.hpp"
#include "tests/support/thread_ranks.hpp"

namespace feconv {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::Not;

using PlasticRun = Program;

/// Its area is 6 and its length 4. It yields at a strain of 0.001.
constexpr const char* bar_config = R"(mesh: {generate: {shape: block, size: [3, 2, 4]}}
materials:
  - {labels: 1, young: 1e5, poisson: 0.3, plasticity: {model: von_mises, yield: 100, hardening: 25e3}}
analysis: {type: test, strain: 0.006, ends: sliding, steps: 3}
)";

TEST_F(PlasticRun, TheSummaryTheCurveAndTheTerminalHaveEachStep) {
  EXPECT_THAT(solve(bar_config),
              FieldsAre(0, AllOf(HasSubstr("Yield load        900"), HasSubstr("Ultimate load     1200")),
                        HasSubstr("step 3 of 3, from force 960")));
  EXPECT_THAT(listing(),
              ElementsAre("curve.csv", "report.html", "slices.csv", "solution.vti", "summary.json"));
  const Json json = summary();
  EXPECT_EQ(json.at("element"), "bbar");
  EXPECT_NEAR(json.at("test").at("stiffness").get<double>(), 1.5e5, 1);
  const std::vector<CsvRow> rows = read_csv(path("out/curve.csv"));
  ASSERT_EQ(rows.size(), 3);
  for (std::size_t k = 0; k < 3; ++k) {
    const Json& step = json.at("cases").at(0).at("steps").at(k);
    EXPECT_NEAR(step.at("force").get<double>(), 720 + 240 * static_cast<double>(k), 1e-3);
    EXPECT_NEAR(step.at("displacement").get<double>(), 0.008 * static_cast<double>(k + 1), 1e-12);
    EXPECT_EQ(step.at("yielded_fraction"), 1);
    EXPECT_EQ(std::stod(rows[k].at("force")), step.at("force"));
    EXPECT_EQ(std::stod(rows[k].at("places.upper.force.z")), step.at("places").at("upper").at("force").at(2));
    EXPECT_EQ(std::stod(rows[k].at("mean_stress.zz")), step.at("mean_stress").at(2));
  }
  EXPECT_THAT(read_result_vti(path("out/solution.vti")).arrays.at("plastic_strain").values,
              Each(DoubleNear(0.004, 1e-7)));
  EXPECT_THAT(read_file(path("out/report.html")),
              AllOf(HasSubstr("Load curve"), HasSubstr("Yield point"), HasSubstr("Where it has yielded")));
  EXPECT_EQ(solved(json.at("config").dump()).at("cases"), json.at("cases"));
}

TEST_F(PlasticRun, AllStepsAreASeriesThatALaterRunReplacesOrKeeps) {
  const Arguments all{"--set", "output={steps: all, hdf5: true}"};
  std::ignore = solved(bar_config, all);
  EXPECT_THAT(read_result_vti(path("out/solution.step-0002.vti")).arrays.at("plastic_strain").values,
              Each(DoubleNear(0.0024, 1e-7)));
  EXPECT_THAT(read_file(path("out/solution.pvd")),
              HasSubstr(R"(timestep="3" file="solution.step-0003.vti")"));
  EXPECT_THAT(read_result_array(path("out/results.h5"), "solution/plastic_strain").values,
              Each(DoubleNear(0.004, 1e-7)));
  std::ignore = solved(bar_config, all);
  EXPECT_THAT(listing(), Not(Contains("earlier")));
  std::ignore = solved(bar_config);
  EXPECT_THAT(listing(), Not(Contains(HasSubstr("step"))));
  EXPECT_THAT(listing("out/earlier/1"),
              AllOf(Contains("solution.pvd"), Contains("solution.step-0001.vti"), Contains("curve.csv")));
}

TEST_F(PlasticRun, RanksWriteEachStepInPieces) {
  const ConfigInput input{
      .text = bar_config, .overrides = {"output.steps=all"}, .backend = "cpu", .output = path("out")};
  on_ranks(2, [&](const Communicator& ranks) { EXPECT_TRUE(run(input, {}, {}, ranks).result.converged); });
  EXPECT_THAT(read_file(path("out/solution.pvd")), HasSubstr("solution.step-0002.pvti"));
  EXPECT_THAT(read_result_vti(path("out/solution.step-0002.pvti")).arrays.at("plastic_strain").values,
              Each(DoubleNear(0.0024, 1e-7)));

  // A series that is renamed to keep it needs its steps, and they need their pieces.
  std::filesystem::rename(path("out/solution.pvd"), path("out/kept.pvd"));
  std::ignore = solved(bar_config);
  EXPECT_THAT(read_result_vti(path("out/solution.step-0002.pvti")).arrays.at("plastic_strain").values,
              Each(DoubleNear(0.0024, 1e-7)));
}

TEST_F(PlasticRun, MemoryThatEndsKeepsTheStepsSoFar) {
  if (sanitized) GTEST_SKIP() << "AddressSanitizer cannot start under a limit on memory";
  // All of its 64,000 voxels yield in the third step, and take a kilobyte each.
  const Exit exit = solve(R"(mesh: {generate: {shape: block, size: 40}}
materials: [{labels: 1, young: 1e5, poisson: 0.3, plasticity: {model: mohr_coulomb, tension: 100, compression: 100}}]
analysis: {type: test, strain: 0.002, ends: sliding, steps: [0.2, 0.4, 1]})",
                          {"--threads", "1"}, "ulimit -d 130000");
  EXPECT_THAT(exit, FieldsAre(3, testing::_, HasSubstr("memory ended")));
  EXPECT_NEAR(summary().at("test").at("force").get<double>(), 1600 * 80, 0.2);
}

TEST_F(PlasticRun, ASweepHasEachYieldStressAndHowFarACollapseGot) {
  const Exit exit = solve(R"(mesh: {generate: {shape: block, size: 2}}
materials: [{labels: 1, young: 1e5, poisson: 0.3, plasticity: {model: von_mises, yield: 100}}]
analysis: {type: homogenization, cases: [], load: {stress: [0, 200, 0, 0, 0, 0]}}
sweep: {materials.0.plasticity.hardening: [0, 5000]})");
  EXPECT_THAT(exit, FieldsAre(3, AllOf(HasSubstr("Yield stress, yy"), HasSubstr("110")), testing::_));
  const auto rows = read_csv(path("out/table.csv"));
  EXPECT_NEAR(std::stod(rows.at(0).at("cases.0.factor_reached")), 0.5, 0.002);
  EXPECT_NEAR(std::stod(rows.at(1).at("cases.0.yield_stress.1")), 110, 1e-3);
}

TEST_F(PlasticRun, CollapseEndsWithCodeThreeAndTheStepsSoFar) {
  EXPECT_THAT(solve(bar_config, {"--set", "materials.0.plasticity.hardening=0", "--set", "output.steps=all",
                                 "--set", "analysis={type: test, force: 800, ends: sliding, steps: 5}"}),
              FieldsAre(3, testing::_, HasSubstr("collapses")));
  const Json json = summary();
  EXPECT_EQ(json.at("converged"), false);
  EXPECT_EQ(json.at("cases").at(0).at("steps").size(), 3);
  EXPECT_NEAR(json.at("cases").at(0).at("factor_reached").get<double>(), 0.75, 0.002);
  EXPECT_NEAR(json.at("test").at("ultimate_load").get<double>(), 600, 1.5);
  EXPECT_THAT(listing(), AllOf(Contains("solution.step-0003.vti"), Not(Contains("solution.step-0004.vti"))));
}

TEST_F(PlasticRun, CtrlCKeepsTheStepsThatAreDoneAndTheEarlierResults) {
  std::ignore = solved(bar_config);
  const pid_t process = start({"run.yaml", "--output", "out", "--backend", "cpu", "--threads", "1", "--set",
                               "analysis.steps=9999", "--set", "mesh.refine=4"});
  ASSERT_TRUE(prints("step 4 of"));
  ASSERT_EQ(kill(process, SIGINT), 0);
  EXPECT_THAT(wait(process), FieldsAre(130, testing::_, HasSubstr("interrupted")));
  const Json json = summary();
  const Json& steps = json.at("cases").at(0).at("steps");
  EXPECT_EQ(json.at("converged"), false);
  EXPECT_GE(steps.size(), 3);
  EXPECT_EQ(read_csv(path("out/curve.csv")).size(), steps.size());
  EXPECT_EQ(json.at("test").at("force"), steps.back().at("force"));
  EXPECT_EQ(summary("out/earlier/1").at("converged"), true);
}

TEST_F(PlasticRun, MistakesAreNamed) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"materials.0.plasticity={model: vonmises, yield: 1}", "von_mises"},
      {"materials.0.plasticity={yield: 1}", "model"},
      {"materials.0.plasticity={model: von_mises}", "yield"},
      {"materials.0.plasticity={model: mohr_coulomb, tension: 1, compression: -2}", "must be positive"},
      {"materials.0.plasticity={model: drucker_prager, tension: 1, compression: 2, hardening: 3}",
       "does not apply"},
      {"materials.0.plasticity={model: von_mises, yield: 1, curve: [[0, 1]]}", "does not apply"},
      {"materials.0.plasticity={model: von_mises, curve: [0, 1]}", "pair"},
      {"analysis.steps=0", "steps"},
      {"analysis.steps=0.5", "steps"},
      {"analysis.steps=[]", "factors"},
      {"analysis.steps=1e9", "at most 9999"},
      {"output.steps=every", "last, all"}};
  for (const auto& [assignment, cause] : mistakes)
    EXPECT_THAT(solve(bar_config, {"--set", assignment}), FieldsAre(2, "", HasSubstr(cause))) << assignment;
  EXPECT_THAT(solve(block_config, {"--set", "analysis.steps=5"}),
              FieldsAre(0, testing::_, HasSubstr("has no effect")));
}

TEST_F(PlasticRun, AnAccuracyExtrapolatesTheStiffnessAndKeepsTheFinestCurve) {
  const Json json = solved(bar_config, {"--set", "analysis.ends=bonded", "--set", "accuracy=0.01"});
  const Json& finest = json.at("levels").back().at("test");
  EXPECT_GT(json.at("levels").size(), 1);
  EXPECT_LT(json.at("test").at("stiffness"), finest.at("stiffness"));
  EXPECT_EQ(json.at("test").at("force"), finest.at("force"));
  EXPECT_EQ(json.at("test").at("yield_load"), finest.at("yield_load"));
}

}  // namespace
}  // namespace feconv
