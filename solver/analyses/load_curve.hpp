// The strengths that are read off a load curve.
#pragma once

#include <optional>
#include <span>
#include <string>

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
  /// The effort that a unit of elastic travel takes. It is the slope of the elastic line only if no pressure,
  /// temperature or confining stress adds to the load.
  double stiffness = 0;
  /// The travel that stands for `offset_strain`. With 0, the curve has no yield point.
  double offset = 0;
};

struct YieldPoint {
  /// As a LoadCurve has them.
  CurvePoint point{};
  double offset = 0;
  Vector6 mean_stress{};
  /// It is interpolated in the step that leads to this state, so its effort may be off by this share.
  std::size_t next = 0;
  double error = 0;
};

/// `path` has all states after the unloaded one, those within a step that was cut too.
std::optional<YieldPoint> find_yield_point(const CurveAxes& axes, std::span<const LoadStep> path);

/// The effort of the largest size. There must be a state.
double ultimate_effort(std::span<const LoadStep> path);

}  // namespace feconv::analyses
