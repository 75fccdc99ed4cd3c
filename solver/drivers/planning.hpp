// The choices that follow from a problem's size, and from the memory that is free.
#pragma once

#include "solver/discretization/device_model.hpp"
#include "solver/drivers/equilibrium.hpp"

namespace feconv {

struct SolvePlan {
  /// How many loads are solved together.
  int batch;
  /// The voxels of a brick of the first coarse level.
  Index3 brick;
};

/// The fastest plan that leaves half of the memory which the run does not need. All ranks call it.
SolvePlan plan_solves(const DeviceModel& on_device, const SolverOptions& options, std::size_t load_count,
                      SpareMemory spare);

/// How many iterations may pass without a smaller residual before that counts as a stall.
int stall_patience(const Model& model, const SolverOptions& options, bool in_double);

/// What the iteration takes in double, besides the displacements.
std::size_t promotion_bytes(const DeviceModel& model, const SolverOptions& options, const SolvePlan& plan);

}  // namespace feconv
