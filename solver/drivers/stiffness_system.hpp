// K for a LinearSystem.
#pragma once

#include "solver/discretization/device_load.hpp"
#include "solver/discretization/voxel_operator.hpp"
#include "solver/drivers/planning.hpp"
#include "solver/multigrid/multigrid.hpp"

namespace feconv {

/// The stiffness matrix of a supported model, with the preconditioner that the options name.
template <int n>
class StiffnessSystem : public SystemMatrix<n> {
 public:
  StiffnessSystem(Device& device, const Model& model, const Supports& supports,
                  std::span<const FreeBody> bodies, const SolverOptions& options, std::size_t load_count,
                  SpareMemory spare)
      : options_(options),
        model_(device, model, supports),
        plan_(plan_solves(model_, options, load_count, spare)),
        reduction_(device, plan_.batch, model.ranks),
        space_(model_.space<n>(reduction_, plan_.batch)),
        projector_(model_, bodies),
        exact_(with_pores(voxel_operator<double, n>(reduction_, model_, OperatorForm::factored, 1), 1)) {}

  [[nodiscard]] VectorSpace<n> space() const override { return space_; }
  [[nodiscard]] const LinearOperator<double, n>& exact() const override { return *exact_; }
  PreconditionedMatrix<float, n> prepare_in_float() override { return prepare<float>(); }
  PreconditionedMatrix<double, n> prepare_in_double() override { return prepare<double>(); }
  void remove_null_space(NodalVector<double, n> vector) override { projector_.remove_from(vector); }
  [[nodiscard]] double contrast() const override { return model_.contrast(); }
  [[nodiscard]] int patience(bool in_double) const override {
    return stall_patience(model_.host(), options_, in_double);
  }
  [[nodiscard]] std::size_t bytes_in_double() const override {
    return promotion_bytes(model_, options_, plan_);
  }

  [[nodiscard]] const DeviceModel& model() const { return model_; }
  [[nodiscard]] NullSpaceProjector& projector() { return projector_; }

 private:
  template <class T>
  std::unique_ptr<LinearOperator<T, n>> with_pores(std::unique_ptr<LinearOperator<T, n>> solid, int systems) {
    if constexpr (n == dofs) solid = model_.pores().add_to(std::move(solid), reduction_, systems);
    return solid;
  }

  template <class T>
  PreconditionedMatrix<T, n> prepare() {
    PreconditionedMatrix<T, n> prepared{voxel_operator<T, n>(reduction_, model_, options_.form, plan_.batch),
                                        {}};
    if (options_.preconditioner == Preconditioning::multigrid) {
      prepared.preconditioner =
          multigrid_preconditioner(model_, *prepared.matrix, space_, plan_.brick, options_.tolerance);
    } else if (options_.preconditioner == Preconditioning::jacobi) {
      prepared.preconditioner = std::make_unique<Jacobi<T, n>>(space_);
    } else {
      prepared.preconditioner = std::make_unique<Identity<T, n>>(model_.device());
    }
    // The preconditioner knows only the solid. CG makes up for the pores.
    prepared.matrix = with_pores(std::move(prepared.matrix), plan_.batch);
    return prepared;
  }

  SolverOptions options_;
  DeviceModel model_;
  SolvePlan plan_;
  Reduction reduction_;
  VectorSpace<n> space_;
  NullSpaceProjector projector_;
  std::unique_ptr<LinearOperator<double, n>> exact_;
};

}  // namespace feconv
