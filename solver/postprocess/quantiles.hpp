// Quantiles of values on the device, over all ranks.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "kernels/algorithms/order_statistics.hpp"
#include "solver/discretization/device_model.hpp"

namespace feconv {

/// [group][fraction], interpolated between the two nearest values.
inline std::vector<double> quantiles(const DeviceModel& model, const GroupedValues& input,
                                     std::span<const double> group_sizes, std::span<const double> fractions) {
  std::vector<Index> positions;
  std::vector<double> weights;
  for (const double size : group_sizes) {
    for (const double fraction : fractions) {
      const double position = fraction * std::max(0.0, size - 1);
      positions.insert(positions.end(),
                       {static_cast<Index>(position), static_cast<Index>(std::ceil(position))});
      weights.push_back(position - std::floor(position));
    }
  }
  const std::vector<float> values = select_sorted(model.device(), input, positions, model.ranks());
  for (std::size_t k = 0; k < weights.size(); ++k) {
    weights[k] = (1 - weights[k]) * values[2 * k] + weights[k] * values[2 * k + 1];
  }
  return weights;
}

}  // namespace feconv
