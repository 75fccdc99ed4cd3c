// Takes a supported model that can yield from one factor on its load to the next, by Newton's method.
// docs/plasticity.md describes it.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "solver/drivers/equilibrium.hpp"
#include "solver/drivers/stepped_load.hpp"

namespace feconv {

struct StepAttempt {
  bool converged = false;
  /// Whether it failed because the strains grew without bound.
  bool ran_away = false;
  int iterations = 0;
  /// CG's relative residual after each of its iterations.
  std::vector<double> history{};
  /// The true one at the end.
  double residual = 1;
};

/// Its functions are collective.
class PlasticEquilibrium {
 public:
  /// Is told Newton's iteration and the relative residual, after each iteration of CG. May throw.
  using Monitor = std::function<void(int iteration, double residual)>;

  /// Solves the elastic problems that it starts from. All that it is given must outlast it.
  PlasticEquilibrium(Device& device, const Model& model, const Supports& supports,
                     std::span<const FreeBody> bodies, const SolverOptions& options, const SteppedLoad& load,
                     const Monitor& monitor);
  ~PlasticEquilibrium();
  PlasticEquilibrium(const PlasticEquilibrium&) = delete;
  PlasticEquilibrium& operator=(const PlasticEquilibrium&) = delete;

  /// Tries one step of backward Euler. Unless that converges, the model stays where it was, and so it does
  /// if the monitor throws, or memory ends with NoRoomToYield.
  StepAttempt advance(double factor, const Monitor& monitor);

  [[nodiscard]] const LoadState& state() const;

  /// Hands over the solution in that state, which lasts until `use` returns.
  void inspect(const std::function<void(const Solution&)>& use);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

/// An estimate of what a PlasticEquilibrium takes on this rank beyond `equilibrium_bytes`, if a third of the
/// solid yields.
std::size_t plastic_bytes(const Model& model, Index stored, Index solid, int releases);

}  // namespace feconv
