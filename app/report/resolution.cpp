#include "app/report/resolution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/report/wording.hpp"

namespace feconv {
namespace {

using Sentences = std::vector<std::string>;
using Concern = ResolutionVerdict::Concern;

/// Under this, the estimate is mostly the solver's own error.
constexpr double least_error_shown = 1e-4;
/// Materials' constants are seldom known as well as this.
constexpr double negligible_error = 1e-3;
constexpr double moderate_error = 0.01;
constexpr double high_error = 0.05;

/// How a result is said to be too high or too low.
struct Leanings {
  const char* too_high;
  const char* too_low;
  const char* higher;
  const char* lower;
};

Leanings leanings_of(const Result& result) {
  if (result.survey.physics == Physics::conduction)
    return {"too conductive", "too resistive", "more conductive", "less conductive"};
  return {"too stiff", "too soft", "stiffer", "softer"};
}

/// A static analysis is never extrapolated, nor is a single level.
bool is_extrapolated(const Result& result) {
  if (!result.converged || !result.refinement || result.refinement->levels.empty()) return false;
  const RefinementLevel& finest = result.refinement->levels.back();
  if (result.test && finest.test) return result.test->stiffness != finest.test->stiffness;
  if (result.conductivity && finest.conductivity)
    return result.conductivity->columns != finest.conductivity->columns;
  return result.stiffness_columns != finest.stiffness_columns;
}

/// `error` is 1 - original / coarsened, but people measure from the original.
std::string coarsening_sentence(const Result& result, double error) {
  const double excess = 1 / (1 - error) - 1;
  if (!(excess < 100))
    return fmt::format("Coarsening gives {} where the original image has next to none.",
                       property_of(result.survey.physics));
  if (excess < -0.98)
    return fmt::format("Coarsening leaves next to none of the original image's {}.",
                       property_of(result.survey.physics));
  return fmt::format("Coarsening alone makes it {} {}, against the original image.",
                     rough_amount(std::abs(excess)),
                     excess < 0 ? leanings_of(result).too_low : leanings_of(result).too_high);
}

Sentences meaning_of_error(const Result& result, const Voxelization& voxelization) {
  Sentences sentences;
  const Leanings is = leanings_of(result);
  if (result.resolution_error >= 1 && !result.coarsening_error) {
    sentences.emplace_back("The voxels do not resolve this geometry, so the result may be wrong altogether.");
  } else if (is_extrapolated(result)) {
    sentences.push_back(fmt::format("That is what is left after extrapolating from {} sizes of voxel.",
                                    result.refinement->levels.size()));
  } else if (result.refinement) {
    sentences.emplace_back("Nothing is extrapolated: the results and the error are the finest level's.");
  } else if (voxelization.staircase || voxelization.coarsened) {
    // What is left out may have either sign, so the result need not be too stiff.
    if (!result.coarsening_error)
      sentences.push_back(fmt::format("The same voxels, refined without end, are that much {}.", is.lower));
  } else if (voxelization.source == Voxelization::Source::scan) {
    sentences.push_back(fmt::format(
        "The result is {}: the same voxels, refined without end, are that much {}.", is.too_high, is.lower));
  } else {
    sentences.push_back(fmt::format("The smooth {} may be that much {} or {}.",
                                    voxelization.source == Voxelization::Source::part ? "part" : "shape",
                                    is.higher, is.lower));
  }
  if (result.coarsening_error) {
    sentences.push_back(coarsening_sentence(result, *result.coarsening_error));
  } else if (voxelization.coarsened) {
    sentences.emplace_back("This leaves out the error of coarsening, which may be larger.");
  }
  if (voxelization.staircase)
    sentences.emplace_back("This leaves out the error of the whole voxels' staircase, which may be larger.");
  return sentences;
}

std::string remedy_for_error(const Result& result, const Voxelization& voxelization) {
  if (const auto& refinement = result.refinement) {
    return fmt::format("The accuracy of {:.6g} % that was asked for is {}.", 100 * refinement->accuracy,
                       refinement->obstacle.empty() ? "reached" : "NOT reached");
  }
  const bool all_counted = !voxelization.staircase && (!voxelization.coarsened || result.coarsening_error);
  if (all_counted && result.resolution_error < negligible_error)
    return "That is too little to need a remedy.";
  if (voxelization.coarsened) return "To lessen it, lower mesh.coarsen.";
  if (voxelization.source == Voxelization::Source::scan)
    return "To lessen it, use a finer scan, or set 'accuracy'.";
  return fmt::format("To lessen it, {}, or set 'accuracy'.", voxelization.source == Voxelization::Source::part
                                                                 ? "lower mesh.spacing or raise mesh.size"
                                                                 : "raise mesh.generate.size");
}

Concern concern_about(const Result& result, const Voxelization& voxelization) {
  if (!(result.resolution_error < high_error)) return Concern::high;
  const bool in_doubt = voxelization.staircase || (voxelization.coarsened && !result.coarsening_error) ||
                        (result.refinement && !result.refinement->obstacle.empty());
  return in_doubt || result.resolution_error >= moderate_error ? Concern::moderate : Concern::low;
}

/// `value_of` takes a Result or a RefinementLevel, whose members have the same names.
template <class ValueOf>
LevelSeries series_of(const Result& result, std::string name, const ValueOf& value_of) {
  LevelSeries series{.name = std::move(name)};
  for (const RefinementLevel& level : result.refinement->levels) series.values.push_back(value_of(level));
  if (is_extrapolated(result)) series.extrapolated = value_of(result);
  return series;
}

/// Of each case. In conduction it is the dissipation: the sum of each flow times its temperature.
std::vector<LevelSeries> energy_series(const Result& result) {
  std::vector<LevelSeries> all;
  const bool conducts = result.survey.physics == Physics::conduction;
  for (std::size_t c = 0; c < result.cases.size(); ++c) {
    LevelSeries& energy = all.emplace_back();
    energy.name = conducts ? "Dissipation" : "Energy";
    if (result.cases.size() > 1) energy.name += ", " + result.cases[c].name;
    for (const RefinementLevel& level : result.refinement->levels)
      energy.values.push_back(level.twice_energies.at(c) / (conducts ? 1 : 2));
  }
  return all;
}

}  // namespace

std::string rough_percentage(double share) {
  const double percent = 100 * share;
  if (!std::isnormal(percent)) return fmt::format("{} %", percent);
  const double unit = std::pow(10.0, std::floor(std::log10(std::abs(percent))) - 1);
  return fmt::format("{:.6g} %", std::round(percent / unit) * unit);
}

std::string rough_amount(double error) {
  if (!std::isfinite(error)) return "unknown";
  return error < least_error_shown ? "under " + rough_percentage(least_error_shown)
                                   : "about " + rough_percentage(error);
}

std::optional<ResolutionVerdict> judge_resolution(const Result& result, const Voxelization& voxelization) {
  const bool all_blocked = result.conductivity && result.cases.empty();
  if (!result.converged || (all_blocked && !result.coarsening_error && !voxelization.staircase))
    return std::nullopt;
  const double error = result.resolution_error;
  // Of an error too small to show, or of none that is known, there is no sign to tell.
  const bool plain = !result.refinement && !voxelization.staircase && !voxelization.coarsened;
  const bool explained = !plain || (error >= least_error_shown && std::isfinite(error));
  Sentences sentences = explained ? meaning_of_error(result, voxelization) : Sentences{};
  sentences.push_back(remedy_for_error(result, voxelization));
  return ResolutionVerdict{rough_amount(error), concern_about(result, voxelization), std::move(sentences),
                           property_of(result.survey.physics)};
}

std::string describe_missed_accuracy(const Result& result) {
  if (!result.refinement || result.refinement->obstacle.empty()) return "";
  return fmt::format("the accuracy of {:.6g} % was not reached: {}", 100 * result.refinement->accuracy,
                     result.refinement->obstacle);
}

std::vector<LevelSeries> headline_series(const Result& result) {
  std::vector<LevelSeries> all;
  if (!result.refinement) return all;
  for (int i = 0; i < 3 && result.constants; ++i) {
    all.push_back(series_of(result, fmt::format("Young {}", "xyz"[i]), [i](const auto& found) {
      return found.constants ? found.constants->young[i] : NAN;
    }));
  }
  for (int i = 0; i < 6 && !result.constants; ++i) {
    if (!result.stiffness_columns[i]) continue;
    all.push_back(series_of(result, fmt::format("Stiffness {}", voigt_names[i]), [i](const auto& found) {
      const std::optional<Vector6>& column = found.stiffness_columns[i];
      return column ? (*column)[i] : NAN;
    }));
  }
  for (int i = 0; i < 3 && result.conductivity; ++i) {
    if (!result.conductivity->columns[i]) continue;
    all.push_back(series_of(result, fmt::format("Conductivity {}", "xyz"[i]), [i](const auto& found) {
      return found.conductivity ? found.conductivity->along(i).value_or(NAN) : NAN;
    }));
  }
  if (result.test) {
    all.push_back(series_of(result, "Stiffness",
                            [](const auto& found) { return found.test ? found.test->stiffness : NAN; }));
  }
  return all.empty() ? energy_series(result) : all;
}

}  // namespace feconv
