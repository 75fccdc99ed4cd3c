#include "solver/analyses/load_curve.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace feconv::analyses {
namespace {

/// A state's factor, and the travel that its plastic strain accounts for.
struct PlasticTravel {
  double factor = 0;
  double travel = 0;
};

/// Plastic travel grows ever faster with the factor, so between two states it lies above the chords beside
/// them, drawn on. Returns by how much the factor may thus exceed that of `at`, which comes before `next`.
double factor_margin(std::span<const PlasticTravel> states, std::size_t next, const PlasticTravel& at) {
  const auto drawn_on = [&](const PlasticTravel& from, const PlasticTravel& other) -> double {
    if (other.travel == from.travel) return INFINITY;
    const double share = (at.travel - from.travel) / (other.travel - from.travel);
    return std::abs(std::lerp(from.factor, other.factor, share) - at.factor);
  };
  const double step = states[next].factor - states[next - 1].factor;
  const bool goes_on = next + 1 < states.size() && (states[next + 1].factor - states[next].factor) * step > 0;
  // Where the stress goes on past a plateau, the chord after it is the flatter one, and bounds nothing.
  const bool steepens = goes_on && std::abs((states[next + 1].travel - states[next].travel) * step) >=
                                       0.999 * std::abs((states[next].travel - states[next - 1].travel) *
                                                        (states[next + 1].factor - states[next].factor));
  return std::min<double>(steepens ? drawn_on(states[next], states[next + 1]) : INFINITY,
                          next > 1 ? drawn_on(states[next - 1], states[next - 2]) : INFINITY);
}

/// The unloaded state comes first.
std::vector<PlasticTravel> plastic_travels(const CurveAxes& axes, std::span<const LoadStep> path) {
  std::vector<PlasticTravel> states(1);
  states.reserve(path.size() + 1);
  for (const LoadStep& state : path) {
    const double travel = state.point.travel - state.factor * axes.elastic.travel;
    const double effort = state.point.effort - state.factor * axes.elastic.effort;
    states.push_back({state.factor, state.yielded_fraction > 0 ? travel - effort / axes.stiffness : 0});
  }
  return states;
}

}  // namespace

std::optional<YieldPoint> find_yield_point(const CurveAxes& axes, std::span<const LoadStep> path) {
  if (axes.offset == 0 || !(axes.stiffness > 0)) return {};
  const std::vector<PlasticTravel> states = plastic_travels(axes, path);
  const auto past = std::ranges::find_if(
      states, [&](const PlasticTravel& state) { return std::abs(state.travel) >= axes.offset; });
  if (past == states.end()) return {};
  YieldPoint yield{.next = static_cast<std::size_t>(past - states.begin() - 1)};
  const LoadStep before = yield.next > 0 ? path[yield.next - 1] : LoadStep{};
  const LoadStep& after = path[yield.next];
  const double offset = std::copysign(axes.offset, past->travel);
  const double share = (offset - past[-1].travel) / (past->travel - past[-1].travel);
  yield.point = {std::lerp(before.point.travel, after.point.travel, share),
                 std::lerp(before.point.effort, after.point.effort, share)};
  for (int k = 0; k < 6; ++k)
    yield.mean_stress[k] = std::lerp(before.mean_stress[k], after.mean_stress[k], share);
  if (axes.elastic.effort != 0)
    yield.offset = yield.point.travel - yield.point.effort * axes.elastic.travel / axes.elastic.effort;
  // Along the offset line, the effort grows with the factor as the elastic one does.
  const double margin =
      factor_margin(states, yield.next + 1, {std::lerp(before.factor, after.factor, share), offset});
  yield.error =
      std::min(std::abs(after.point.effort - yield.point.effort), std::abs(axes.elastic.effort) * margin) /
      std::abs(yield.point.effort);
  return yield;
}

double ultimate_effort(std::span<const LoadStep> path) {
  const auto size = [](const LoadStep& state) { return std::abs(state.point.effort); };
  return std::ranges::max_element(path, {}, size)->point.effort;
}

}  // namespace feconv::analyses
