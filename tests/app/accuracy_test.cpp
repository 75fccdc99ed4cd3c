// `accuracy`, and the error of `coarsen`, through the program.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "app/run.hpp"
#include "tests/app/program.hpp"
#include "tests/app/read_back.hpp"
#include "tests/support/thread_ranks.hpp"

namespace feconv {
namespace {

using Accuracy = Program;
using Coarsening = Program;
using testing::HasSubstr;

constexpr const char* one_solid =
    "materials: [{labels: 0, void: true}, {labels: 1, young: 1, poisson: 0.3}]\n";

/// Of a cubic cell, from its first column.
double young_of(const Json& summary) {
  const double c11 = summary.at("stiffness")[0][0];
  const double c12 = summary.at("stiffness")[1][0];
  return (c11 - c12) * (c11 + 2 * c12) / (c11 + c12);
}

std::vector<int> edges_of_levels(const Json& summary) {
  std::vector<int> edges;
  for (const Json& level : summary.at("levels")) edges.push_back(level.at("size")[0]);
  return edges;
}

TEST_F(Accuracy, OfAGyroidIsReached) {
  const Json found = solved(fmt::format(R"(accuracy: 0.01
mesh: {{generate: {{shape: gyroid, size: 16, volume_fraction: 0.3}}}}
analysis: {{type: homogenization, cases: xx}}
output: {{fields: von_mises}}
{})",
                                        one_solid));
  EXPECT_LE(found.at("resolution_error"), 0.01);
  EXPECT_NEAR(young_of(found) / 0.06997, 1, 0.01);
  EXPECT_EQ(found.at("accuracy").at("reached"), true);
  const std::vector<int> edges = edges_of_levels(found);
  EXPECT_THAT(edges, testing::IsSupersetOf({16, 32, 48}));
  // The files are the finest level's, and no other has left any.
  EXPECT_EQ(read_result_vti(path("out/xx.vti")).nodes[0], edges.back() + 1);
  EXPECT_THAT(listing(), testing::ElementsAre("report.html", "summary.json", "xx.vti"));
}

// Nunan and Keller's simple cubic array. Nearly all of the column is pressure, which has next to no error.
TEST_F(Accuracy, OfRigidSpheresInRubberIsReached) {
  const Json found = solved(R"(accuracy: 0.02
mesh: {generate: {shape: sphere, size: 12, volume_fraction: 0.2}}
materials: [{labels: 0, bulk: 1e3, shear: 1}, {labels: 1, bulk: 1e4, shear: 1e4}]
analysis: {type: homogenization, cases: xx}
output: {fields: []})");
  const Json& stiffness = found.at("stiffness");
  EXPECT_NEAR((stiffness[0][0].get<double>() - stiffness[1][0].get<double>()) / 2 / 2.067, 1,
              found.at("resolution_error").get<double>());
}

// Saint-Venant's J = 0.1406 a^4 holds between plates that are far apart, so two lengths are compared.
TEST_F(Accuracy, OfAnImageComesOfItsOwnVoxelsRefined) {
  std::array<double, 2> compliance{};
  for (const int length : {8, 16}) {
    write("bar.raw", std::string(4UL * length, '\1'));
    const Json found = solved(fmt::format(R"(accuracy: 0.002
mesh: {{file: bar.raw, size: [2, 2, {}]}}
materials: [{{labels: 1, young: 2, poisson: 0}}]
analysis: {{type: test, kind: torsion, angle: 0.1}}
output: {{fields: []}})",
                                          length));
    EXPECT_THAT(edges_of_levels(found), testing::IsSupersetOf({2, 4, 8}));
    compliance[length / 16] = 1 / found.at("test").at("stiffness").get<double>();
  }
  EXPECT_NEAR(8 / (compliance[1] - compliance[0]) / 16 / 0.140577, 1, 0.002);
}

TEST_F(Accuracy, OfAThinRodInBendingIsReached) {
  const Json found = solved(R"(accuracy: 0.005
mesh: {generate: {shape: fibres, size: [4, 4, 3], radius: 0.5}}
materials: [{labels: 0, void: true}, {labels: 1, young: 1, poisson: 0}]
analysis: {type: test, kind: bending, angle: 0.1})");
  const double exact = std::numbers::pi / 4 * 16 / 3;
  EXPECT_NEAR(found.at("test").at("stiffness").get<double>() / exact, 1,
              found.at("resolution_error").get<double>());
}

TEST_F(Accuracy, NeedsOneLevelWhereThatIsExact) {
  const Json found = solved(block_config, {"--set", "accuracy=1e-4"});
  EXPECT_THAT(edges_of_levels(found), testing::ElementsAre(4));
  EXPECT_NEAR(found.at("test").at("apparent_modulus").get<double>(), 200, 1e-3);
}

TEST_F(Accuracy, UnderALoadOnAPointIsGivenUpWithItsCause) {
  write("cube.raw", std::string(8, '\1'));
  const Exit exit = solve(R"(accuracy: 0.01
mesh: {file: cube.raw, size: [2, 2, 2]}
materials: [{labels: 1, young: 1, poisson: 0.3}]
analysis:
  type: static
  conditions:
    - {where: z_min, displacement: [0, 0, 0]}
    - {where: {from: [1, 1, 2], to: [1, 1, 2]}, force: [0, 0, -1e-4]}
)");
  EXPECT_EQ(exit.code, 3) << exit;
  EXPECT_THAT(exit.err, HasSubstr("on a point"));
  EXPECT_EQ(summary().at("accuracy").at("reached"), false);
}

TEST_F(Accuracy, BeyondTheMemoryEndsWithTheLastLevelThatFitted) {
  if (sanitized) GTEST_SKIP() << "the sanitizers need more address space";
  // A thin post in a wide box, whose voxels take memory but no time.
  std::string voxels(400UL * 400 * 4, '\0');
  for (std::size_t z = 0; z < 4; ++z) voxels[z * 400 * 400] = '\1';
  write("post.raw", voxels);
  const Exit exit = solve(fmt::format(R"(accuracy: 1e-7
mesh: {{file: post.raw, size: [400, 400, 4]}}
analysis: {{type: test, strain: -0.01}}
output: {{fields: []}}
{})",
                                      one_solid),
                          {"--threads", "1"}, "ulimit -v 700000");
  ASSERT_EQ(exit.code, 3) << exit;
  EXPECT_THAT(summary().at("accuracy").at("obstacle").get<std::string>(), HasSubstr("memory"));
  EXPECT_EQ(summary().at("mesh").at("size")[0], edges_of_levels(summary()).back());
}

TEST_F(Accuracy, IsTheSameAcrossRanks) {
  const ConfigInput input{.text = fmt::format(R"(accuracy: 0.05
mesh: {{generate: {{shape: schwarz_p, size: 6}}}}
analysis: {{type: test, strain: -0.01}}
solver: {{backend: cpu, tolerance: 1e-9}}
{})",
                                              one_solid),
                          .output = path("out")};
  const Json alone = Json::parse(run(input, {}, {}, {}).summary);
  on_ranks(3, [&](const Communicator& ranks) { run(input, {}, {}, ranks); });
  EXPECT_EQ(edges_of_levels(summary()), edges_of_levels(alone));
  for (const char* key : {"/test/stiffness", "/resolution_error"})
    EXPECT_NEAR(summary().at(Json::json_pointer(key)).get<double>(),
                alone.at(Json::json_pointer(key)).get<double>(), 1e-6);
}

TEST_F(Coarsening, ReportsWhatItDoesToTheStiffness) {
  for (const char* analysis : {"{type: test, strain: -0.01}", "{type: homogenization, cases: zz}"}) {
    const std::string config = fmt::format(
        "mesh: {{generate: {{shape: gyroid, size: 36, cells: 2, volume_fraction: 0.25}}, voxels: "
        "whole}}\nanalysis: "
        "{}\n{}",
        analysis, one_solid);
    const auto stress = [](const Json& found) {
      return found.at("cases")[0].at("mean_stress")[2].get<double>();
    };
    const double original = stress(solved(config));
    const Json coarse = solved(config, {"--set", "mesh.coarsen=3"});
    const double error = 1 - original / stress(coarse);
    ASSERT_GT(std::abs(error), 0.05);
    EXPECT_NEAR(coarse.at("coarsening_error").get<double>(), error, 0.01);
    EXPECT_GT(coarse.at("resolution_error").get<double>(), std::abs(error) / 2);
  }
}

}  // namespace
}  // namespace feconv
