// Finds the displacements or temperatures of a supported model under loads, on a device for each rank.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernels/runtime/device.hpp"
#include "solver/model/loading.hpp"
#include "solver/model/model.hpp"
#include "solver/postprocess/solution.hpp"
#include "solver/problem.hpp"
#include "solver/result.hpp"

namespace feconv {

/// Told of the loads [first, first + count), which are solved together, after every iteration. May throw.
using IterationMonitor =
    std::function<void(std::size_t first, std::size_t count, int iteration, double residual)>;

/// Is handed each load's solution in turn, which lasts until it returns.
using SolutionSink = std::function<void(std::size_t load, const Convergence&, Solution&)>;

/// What memory that is free, but that the solves do not need, may be taken for at the start.
enum class SpareMemory {
  unused,
  /// Smaller bricks, where voxels are flat or long.
  for_levels,
  /// Larger batches too. They delay the first solutions, and so the writing of their fields.
  for_levels_and_batches
};

class Equilibrium {
 public:
  /// Copies the model to the device and sets the preconditioner up for `load_count` loads. The device, the
  /// model and the supports must outlast it. Throws InputError if the options do not suit the model.
  Equilibrium(Device& device, const Model& model, const Supports& supports, std::span<const FreeBody> bodies,
              const SolverOptions& options, std::size_t load_count,
              SpareMemory spare = SpareMemory::for_levels);
  ~Equilibrium();
  Equilibrium(const Equilibrium&) = delete;
  Equilibrium& operator=(const Equilibrium&) = delete;

  /// The loads must not drive a free motion by more than rounding. Each starts from the displacement `start`,
  /// in the form of Solution::saved, or from zero if that is empty.
  void solve(std::span<const Load> loads, const IterationMonitor& monitor, const SolutionSink& sink,
             std::span<const double> start = {});

  /// Hands over such a displacement as it is. The sink's Convergence holds only its residual.
  void evaluate(const Load& load, std::span<const double> saved, const SolutionSink& sink);

 private:
  class Implementation;
  template <int n>
  class WithComponents;

  std::unique_ptr<Implementation> implementation_;
};

/// An estimate of the most device memory that an Equilibrium takes on this rank. `stored` is what
/// count_stored_nodes says.
std::size_t equilibrium_bytes(Backend backend, const Model& model, Index stored, const SolverOptions& options,
                              std::size_t load_count);

/// Throws InputError unless the model can be solved with these options. All ranks call it.
void check_options(const Model& model, const SolverOptions& options);

}  // namespace feconv
