// Aitken's rule: if each change is r times the one before, those still to come add up to r / (1 - r) times
// the last. docs/method.md gives the reasons for the margins.
#include "solver/analyses/extrapolation.hpp"

#include <algorithm>
#include <cmath>

namespace feconv::analyses {
namespace {

/// The error of a smooth solution falls with the square of the voxel's size, and none falls faster.
constexpr double least_ratio = 0.25;
/// That at a crack falls with the size itself, which gives 1/2. Hinges are slower still.
constexpr double most_ratio = 0.75;
/// What is assumed until there are two changes to compare.
constexpr double usual_ratio = 0.44;
constexpr double diverging_ratio = 0.9;

/// The share of a correction that may be wrong.
constexpr double doubt_if_nested = 0.25;
constexpr double doubt_if_smooth = 0.5;

double reach_of(double ratio) { return ratio / (1 - ratio); }

}  // namespace

Limit find_limit(std::span<const double> values, Approach approach) {
  const auto change = [&](std::size_t back) { return values.rbegin()[back] - values.rbegin()[back + 1]; };
  const auto ratio = [&](std::size_t back) {
    return change(back + 1) == 0 ? 0 : change(back) / change(back + 1);
  };
  const double last = std::abs(change(0));
  if (values.size() == 2) {
    // Two sizes of a shape may agree by chance.
    if (approach != Approach::nested) return {.error = INFINITY};
    return {.reach = reach_of(usual_ratio), .error = (reach_of(usual_ratio) - reach_of(least_ratio)) * last};
  }
  if (approach == Approach::erratic) return {.error = last + std::abs(change(1))};

  const double reach = reach_of(std::clamp(ratio(0), least_ratio, most_ratio));
  // Errors of the first and the second order would give this correction. It differs much where the values
  // turn.
  const double of_two_orders = (5 * change(0) - change(1)) / 3;
  const double doubt = approach == Approach::nested ? doubt_if_nested : doubt_if_smooth;
  return {.reach = reach,
          .error = std::max(doubt * std::max(reach, 1.0) * last, std::abs(reach * change(0) - of_two_orders)),
          .diverges = values.size() > 3 && std::min(ratio(0), ratio(1)) > diverging_ratio};
}

}  // namespace feconv::analyses
