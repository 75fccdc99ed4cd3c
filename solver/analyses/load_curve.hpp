// The strengths that are read off a load curve.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "solver/result.hpp"

namespace feconv::analyses {

/// The plastic strain at which a specimen is said to yield.
inline constexpr double offset_strain = 0.002;

/// What a curve is drawn of.
struct CurveAxes {
  std::string travel_name = "factor";
  std::string effort_name = "yielded fraction";
  /// Where an elastic solid would be under the whole load.
  CurvePoint elastic{};
  /// The travel that stands for `offset_strain`. With 0, the curve has no yield point.
  double offset = 0;
};

/// Sets the curve's yield point and its ultimate effort. `path` has all states after the unloaded one, those
/// within a step that was cut too.
void read_strengths(const CurveAxes& axes, std::span<const LoadStep> path, LoadCurve& curve,
                    std::vector<std::string>& warnings);

}  // namespace feconv::analyses
