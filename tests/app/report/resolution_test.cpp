#include "app/report/resolution.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

namespace feconv {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Source = Voxelization::Source;
using Concern = ResolutionVerdict::Concern;

Result solved_with_error(double error) { return {.converged = true, .resolution_error = error}; }

ResolutionVerdict verdict_on(const Result& result, const Voxelization& voxelization = {}) {
  return judge_resolution(result, voxelization).value_or(ResolutionVerdict{});
}

std::string words_on(const Result& result, const Voxelization& voxelization = {}) {
  const ResolutionVerdict verdict = verdict_on(result, voxelization);
  return fmt::format("{}. {}", verdict.amount, fmt::join(verdict.sentences, " "));
}

TEST(ResolutionWords, HaveTwoDigitsAtMost) {
  EXPECT_EQ(rough_percentage(0.09123), "9.1 %");
  EXPECT_EQ(rough_percentage(0.0996), "10 %");
  EXPECT_EQ(rough_percentage(0.000347), "0.035 %");
  EXPECT_EQ(rough_percentage(12.34), "1200 %");
  EXPECT_EQ(rough_percentage(0), "0 %");
}

TEST(ResolutionWords, GiveEachSourceItsOwnRemedy) {
  const Result result = solved_with_error(0.0912);
  EXPECT_THAT(words_on(result), AllOf(HasSubstr("about 9.1 %"), HasSubstr("too stiff"),
                                      HasSubstr("finer scan, or set 'accuracy'")));
  EXPECT_THAT(words_on(result, {Source::shape}),
              AllOf(HasSubstr("stiffer or softer"), HasSubstr("raise mesh.generate.size, or set 'accuracy'"),
                    Not(HasSubstr("refine"))));
  EXPECT_THAT(words_on(result, {Source::part}),
              AllOf(HasSubstr("smooth part"), HasSubstr("lower mesh.spacing or raise mesh.size")));
  EXPECT_THAT(words_on(result, {.source = Source::shape, .staircase = true}),
              AllOf(HasSubstr("staircase, which may be larger"), HasSubstr("raise mesh.generate.size"),
                    Not(HasSubstr("too stiff"))));
}

TEST(ResolutionWords, MeasureCoarseningFromTheOriginal) {
  Result result = solved_with_error(1.5);
  result.coarsening_error = 1 - 100.0 / 113;
  EXPECT_THAT(words_on(result, {.coarsened = true}),
              AllOf(HasSubstr("about 150 %"), HasSubstr("13 % too stiff"), HasSubstr("lower mesh.coarsen")));
  result.coarsening_error = 1 - 100.0 / 51;
  EXPECT_THAT(words_on(result, {.coarsened = true}),
              AllOf(HasSubstr("49 % too soft"), Not(HasSubstr("too stiff"))));
  result.coarsening_error = 1 - 100.0 / 4;
  EXPECT_THAT(words_on(result, {.coarsened = true}), HasSubstr("96 % too soft"));
  result.coarsening_error = 1 - 1e-12;
  EXPECT_THAT(words_on(result, {.coarsened = true}), HasSubstr("the original image has next to none"));
}

TEST(ResolutionWords, ReassureOnlyWhereAllOfTheErrorIsCounted) {
  EXPECT_EQ(words_on(solved_with_error(1e-9)), "under 0.01 %. That is too little to need a remedy.");
  EXPECT_EQ(verdict_on(solved_with_error(0.005)).concern, Concern::low);
  EXPECT_EQ(verdict_on(solved_with_error(0.03)).concern, Concern::moderate);
  EXPECT_EQ(verdict_on(solved_with_error(0.2)).concern, Concern::high);
  EXPECT_EQ(verdict_on(solved_with_error(NAN)).concern, Concern::high);
  for (const Voxelization& voxelization :
       {Voxelization{Source::shape, true}, Voxelization{.coarsened = true}}) {
    EXPECT_THAT(words_on(solved_with_error(1e-9), voxelization),
                AllOf(HasSubstr("may be larger"), HasSubstr("To lessen it")));
    EXPECT_EQ(verdict_on(solved_with_error(1e-9), voxelization).concern, Concern::moderate);
  }
  EXPECT_FALSE(judge_resolution({.converged = false, .resolution_error = 0.01}, {}));
}

TEST(ResolutionWords, TellWhatARefinementReached) {
  Result result = solved_with_error(0.002);
  result.cases = {{.name = "solution"}};
  Refinement refinement{.accuracy = 0.005, .levels = {{.twice_energies = {8}}, {.twice_energies = {6}}}};
  result.refinement = refinement;
  EXPECT_THAT(words_on(result),
              AllOf(HasSubstr("Nothing is extrapolated"), HasSubstr("0.5 % that was asked for is reached")));
  EXPECT_THAT(headline_series(result).at(0).values, ElementsAre(4, 3));
  EXPECT_FALSE(headline_series(result).at(0).extrapolated);
  EXPECT_EQ(describe_missed_accuracy(result), "");

  refinement.levels[0].test = {.stiffness = 120};
  refinement.levels[1].test = {.stiffness = 110};
  refinement.obstacle = "too little memory";
  result.refinement = refinement;
  result.test = {.stiffness = 100};
  EXPECT_THAT(words_on(result), AllOf(HasSubstr("extrapolating from 2 sizes"), HasSubstr("NOT reached")));
  EXPECT_EQ(verdict_on(result).concern, Concern::moderate);
  EXPECT_THAT(headline_series(result).at(0).values, ElementsAre(120, 110));
  EXPECT_EQ(headline_series(result).at(0).extrapolated, 100);
  EXPECT_EQ(describe_missed_accuracy(result), "the accuracy of 0.5 % was not reached: too little memory");
}

}  // namespace
}  // namespace feconv
