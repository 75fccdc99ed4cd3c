#include "solver/analyses/load_curve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace feconv::analyses {
namespace {

constexpr double most_chord_error = 0.02;

/// The curve is concave, so between two states it lies under their chord's neighbours, drawn on. Returns how
/// far it may thus lie above the chord at the yield point, which comes before `path[next]`.
double chord_error(std::span<const LoadStep> path, std::size_t next, double elastic_slope,
                   const CurvePoint& at) {
  const auto point = [&](std::size_t after) { return after == 0 ? CurvePoint{} : path[after - 1].point; };
  const auto slope = [&](std::size_t chord) {
    return (point(chord + 1).effort - point(chord).effort) / (point(chord + 1).travel - point(chord).travel);
  };
  const auto drawn_on = [&](const CurvePoint& from, double with_slope) {
    // To the offset line, which passes through `at` with the elastic slope.
    const double gap = from.effort + with_slope * (at.travel - from.travel) - at.effort;
    return with_slope < elastic_slope ? std::abs(gap) / (1 - with_slope / elastic_slope) : INFINITY;
  };
  const bool goes_on =
      next + 1 < path.size() &&
      (point(next + 2).travel - point(next + 1).travel) * (point(next + 1).travel - point(next).travel) > 0;
  const double from_after = drawn_on(point(next + 1), goes_on ? slope(next + 1) : 0);
  return std::min<double>(from_after, next > 0 ? drawn_on(point(next), slope(next - 1)) : INFINITY) /
         std::abs(at.effort);
}

}  // namespace

void read_strengths(const CurveAxes& axes, std::span<const LoadStep> path, LoadCurve& curve,
                    std::vector<std::string>& warnings) {
  for (const LoadStep& state : path) {
    if (std::abs(state.point.effort) > std::abs(curve.ultimate_effort))
      curve.ultimate_effort = state.point.effort;
  }
  if (axes.offset == 0 || !(axes.elastic.effort * axes.elastic.travel > 0)) return;
  const double slope = axes.elastic.effort / axes.elastic.travel;
  const auto plastic_travel = [&](const LoadStep& state) {
    return state.point.travel - state.point.effort / slope;
  };
  const auto past = std::ranges::find_if(path, [&](const LoadStep& state) {
    return state.yielded_fraction > 0 && std::abs(plastic_travel(state)) >= axes.offset;
  });
  if (past == path.end()) return;
  const LoadStep before = past == path.begin() ? LoadStep{} : past[-1];
  curve.yield_offset = std::copysign(axes.offset, plastic_travel(*past));
  const double share =
      (curve.yield_offset - plastic_travel(before)) / (plastic_travel(*past) - plastic_travel(before));
  const CurvePoint yield{std::lerp(before.point.travel, past->point.travel, share),
                         std::lerp(before.point.effort, past->point.effort, share)};
  curve.yield_point = yield;
  for (int k = 0; k < 6; ++k)
    curve.yield_stress[k] = std::lerp(before.mean_stress[k], past->mean_stress[k], share);
  const double error = chord_error(path, past - path.begin(), slope, yield);
  if (error <= most_chord_error) return;
  warnings.push_back(fmt::format(
      "The yield point lies between two steps that are far apart, so its {} may be up to {:.0f} % more than "
      "was found. Use more 'steps', or a smaller load.",
      axes.effort_name, 100 * error));
}

}  // namespace feconv::analyses
