// The summary's keys for errors and bounds, from results that are made by hand.
#include "app/summary.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "solver/elasticity.hpp"

namespace feconv {
namespace {

/// A foam of a fifth solid, at half of the upper bound, which is a ninth of the solid's stiffness.
Outcome refined_foam() {
  Outcome outcome;
  outcome.plan.config.problem = {.materials = {{.name = "solid", .stiffness = stiffness_from_young(36, 0.2)}},
                                 .analysis = Homogenization{}};
  Result& result = outcome.result;
  result.survey.volume_fractions = {0.2};
  result.converged = true;
  result.resolution_error = 0.02;
  result.cases = {{.name = "xx", .convergence = {.converged = true}, .resolution_error = 0.05}};
  result.constants = elastic_constants(stiffness_from_young(2, 0.2), {}, 0);
  const RefinementLevel level{.size = {8, 8, 4},
                              .spacing = {1, 1, 2},
                              .stiffness_columns = {Vector6{7, 3}},
                              .twice_energies = {5},
                              .resolution_error = 0.1};
  result.refinement = {.accuracy = 0.01, .levels = {level, level}, .obstacle = "no \"room\""};
  return outcome;
}

TEST(Summary, HoldsARefinementAndTheBounds) {
  using nlohmann::json;
  const json summary = json::parse(summary_json(refined_foam()));
  EXPECT_EQ(summary["resolution_error"], 0.02);
  EXPECT_EQ(summary["cases"][0]["resolution_error"], 0.05);
  EXPECT_FALSE(summary.contains("coarsening_error"));
  EXPECT_EQ(summary["accuracy"],
            json({{"requested", 0.01}, {"reached", false}, {"obstacle", "no \"room\""}}));
  const json& level = summary["levels"][1];
  EXPECT_EQ(level["size"], json({8, 8, 4}));
  EXPECT_EQ(level["resolution_error"], 0.1);
  EXPECT_EQ(level["stiffness"][1], json({3, nullptr, nullptr, nullptr, nullptr, nullptr}));
  EXPECT_EQ(level["cases"][0], json({{"name", "xx"}, {"energy", 2.5}}));
  const json& young = summary["hashin_shtrikman"]["young"];
  EXPECT_EQ(young["lower"], 0);
  EXPECT_NEAR(young["upper"].get<double>(), 4, 1e-12);
  EXPECT_NEAR(young["share_of_upper"].get<double>(), 0.5, 1e-12);
}

TEST(Summary, HasNoEstimateWithoutASolution) {
  Outcome outcome = refined_foam();
  outcome.result.converged = outcome.result.cases[0].convergence.converged = false;
  const nlohmann::json summary = nlohmann::json::parse(summary_json(outcome));
  EXPECT_TRUE(summary.at("resolution_error").is_null());
  EXPECT_TRUE(summary["cases"][0].at("resolution_error").is_null());
  EXPECT_EQ(summary["levels"][0]["resolution_error"], 0.1);
  EXPECT_TRUE(summary["levels"][1].at("resolution_error").is_null());
}

}  // namespace
}  // namespace feconv
