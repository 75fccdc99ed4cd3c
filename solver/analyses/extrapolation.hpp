// The limit of a sequence of results on finer and finer voxels, and what is left of its error.
#pragma once

#include <span>
#include <vector>

#include "kernels/types.hpp"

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

/// How many voxels along each edge a level has, for one of level 0's: 1, 2, 4, 8 and so on. A smooth approach
/// also takes 3, 6, 12 and so on, so that its scatter shows.
Index level_factor(std::size_t level, Approach approach);

struct Limit {
  /// The limit is the last value, plus each value times its weight. The weights add up to 0.
  std::vector<double> weights{};
  /// How far the true limit may lie from that. It is infinite if the levels are too few to tell.
  double error = 0;
  /// Whether the changes have stopped shrinking, as they do under a load on a point.
  bool diverges = false;

  /// From the last of these values to their limit.
  [[nodiscard]] double step(std::span<const double> values) const;
};

/// Takes the values of the first two levels or more.
Limit find_limit(std::span<const double> values, Approach approach);

}  // namespace feconv::analyses
