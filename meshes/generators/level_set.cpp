#include "meshes/generators/level_set.hpp"

#include <numeric>
#include <vector>

namespace feconv::shapes {
namespace {

/// Boxes that stand for the whole cell, by their weights: one of each three that the threefold axis turns
/// into each other, in the first octant, and in the last unless all are equal.
std::vector<Box> representative_boxes(bool equal_octants) {
  constexpr int across = 6;
  constexpr double half = 0.25 / across;
  const int octants = equal_octants ? 1 : 2;
  std::vector<Box> boxes;
  for (int i = 0; i < across * across * across; ++i) {
    const std::array at{i % across, i / across % across, i / (across * across)};
    const std::array turned{at[1], at[2], at[0]};
    if (turned < at || std::array{at[2], at[0], at[1]} < at) continue;
    for (int octant = 0; octant < octants; ++octant) {
      Box box{.half = {half, half, half}, .weight = (turned == at ? 1 : 3) * std::pow(4 * half, 3) / octants};
      for (int axis = 0; axis < 3; ++axis) box.centre[axis] = 0.5 * octant + (2 * at[axis] + 1) * half;
      boxes.push_back(box);
    }
  }
  return boxes;
}

}  // namespace

double LevelSet::volume_fraction() const {
  const std::vector<Box> boxes = representative_boxes(has_equal_octants());
  std::vector<double> solid(boxes.size());
#pragma omp parallel for schedule(dynamic)
  for (Index i = 0; i < std::ssize(boxes); ++i) {
    SolidTally tally;
    measure(boxes[i], 0.6 * voxel_bend, tally);
    solid[i] = tally.solid();
  }
  return std::accumulate(solid.begin(), solid.end(), 0.0);
}

Content LevelSet::content_of(const Box& voxel) const {
  SolidTally tally;
  measure(voxel, voxel_bend, tally);
  return tally.content(voxel);
}

// The secant method, which bisects where a step would leave the bracket.
void LevelSet::fit_level(double fraction) {
  auto [low, high] = level_range();
  double last_level = low;
  double last_excess = -fraction;
  const double tolerance = 1e-6 * std::min(fraction, 1 - fraction);
  constexpr int most_steps = 60;
  level_ = quantile(fraction, 1024);
  for (int step = 0; step < most_steps; ++step) {
    const double excess = volume_fraction() - fraction;
    if (std::abs(excess) <= tolerance) return;
    (excess < 0 ? low : high) = level_;
    const double next = level_ - excess * (level_ - last_level) / (excess - last_excess);
    last_level = level_;
    last_excess = excess;
    level_ = next > low && next < high ? next : (low + high) / 2;
  }
}

// The points are an additive recurrence on the powers of the root of x^4 = x + 1.
double LevelSet::quantile(double fraction, Index count) const {
  constexpr double step = 1 / 1.2207440846057595;
  std::vector<double> samples(count);
#pragma omp parallel for
  for (Index i = 0; i < count; ++i) {
    const auto along = [i](double stride) {
      const double position = 0.5 + stride * static_cast<double>(i);
      return position - std::floor(position);
    };
    samples[i] = field({along(step), along(step * step), along(step * step * step)});
  }
  const auto chosen = samples.begin() + static_cast<Index>(fraction * static_cast<double>(count));
  std::nth_element(samples.begin(), chosen, samples.end());
  return *chosen;
}

}  // namespace feconv::shapes
