#include "solver/drivers/stepped_load.hpp"

#include <span>

#include "kernels/plasticity/tensors.hpp"

namespace feconv {

Load load_at(const SteppedLoad& load, const LoadState& state) {
  const auto scale = [&](std::span<double> values) {
    for (double& value : values) value *= state.factor;
  };
  Load now = load.elastic;
  scale(now.strain);
  std::ranges::for_each(now.displacements, scale);
  std::ranges::for_each(now.forces, scale);
  scale(now.body_force);
  scale(now.gravity);
  scale(now.pore_pressures);
  now.temperature_change *= state.factor;
  now.void_pressure *= state.factor;
  for (std::size_t k = 0; k < load.releases.size(); ++k) {
    const Load& unit = load.releases[k].unit;
    now.strain = plasticity::plus(now.strain, state.amounts[k], unit.strain);
    for (std::size_t i = 0; i < 3 * unit.displacements.size(); ++i)
      now.displacements[i / 3][i % 3] += state.amounts[k] * unit.displacements[i / 3][i % 3];
  }
  return now;
}

}  // namespace feconv
