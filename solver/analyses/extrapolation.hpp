// The limit of a sequence of results whose voxels halve from each to the next, and what is left of its error.
#pragma once

#include <span>

namespace feconv::analyses {

/// How a result approaches its limit as the voxels shrink.
enum class Approach {
  /// An image that is refined: each mesh holds the last, so the stiffness falls steadily.
  nested,
  /// A shape that is cut anew at each size: steadily, but for some scatter.
  smooth,
  /// A shape of whole voxels, whose staircase changes at random.
  erratic
};

struct Limit {
  /// The limit is the last value, plus this times the last change.
  double reach = 0;
  /// How far the true limit may lie from that.
  double error = 0;
  /// Whether the changes have stopped shrinking, as they do under a load on a point.
  bool diverges = false;
};

/// Takes two values or more.
Limit find_limit(std::span<const double> values, Approach approach);

}  // namespace feconv::analyses
