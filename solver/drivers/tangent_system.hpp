// The tangent for a LinearSystem.
#pragma once

#include "solver/discretization/tangent.hpp"
#include "solver/drivers/stepped_load.hpp"
#include "solver/drivers/stiffness_system.hpp"

namespace feconv {

/// CG iterates with the tangent. The preconditioner and the exact operator stay the elastic ones.
class TangentSystem final : public StiffnessSystem<dofs> {
 public:
  TangentSystem(Device& device, const Model& on_host, const Supports& supports,
                std::span<const FreeBody> bodies, const SolverOptions& options, const SteppedLoad& load)
      : StiffnessSystem(device, on_host, supports, bodies, options, 1, SpareMemory::for_levels),
        plastic(model(), *space().reduction, load.releases_strain()),
        tangent(model(), plastic, static_cast<int>(load.releases.size())) {}

  PreconditionedMatrix<float, dofs> prepare_in_float() override {
    return softened(StiffnessSystem::prepare_in_float());
  }
  PreconditionedMatrix<double, dofs> prepare_in_double() override {
    return softened(StiffnessSystem::prepare_in_double());
  }

  PlasticVoxels plastic;
  Tangent tangent;

 private:
  template <class T>
  PreconditionedMatrix<T, dofs> softened(PreconditionedMatrix<T, dofs> elastic) {
    return {tangent.add_to(std::move(elastic.matrix)), std::move(elastic.preconditioner)};
  }
};

}  // namespace feconv
