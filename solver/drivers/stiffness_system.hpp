// K for a LinearSystem.
#pragma once

#include "solver/discretization/device_load.hpp"
#include "solver/discretization/voxel_operator.hpp"
#include "solver/drivers/planning.hpp"
#include "solver/multigrid/multigrid.hpp"

namespace feconv {

/// The stiffness matrix of a supported model, with the preconditioner that the options name.
class StiffnessSystem : public SystemMatrix<dofs> {
 public:
  StiffnessSystem(Device& device, const Model& model, const Supports& supports,
                  std::span<const FreeBody> bodies, const SolverOptions& options, std::size_t load_count,
                  SpareMemory spare)
      : options_(options),
        model_(device, model, supports),
        plan_(plan_solves(model_, options, load_count, spare)),
        reduction_(device, plan_.batch, model.ranks),
        space_(model_.space(reduction_, plan_.batch)),
        projector_(model_, bodies),
        exact_(model_.pores().add_to(voxel_operator<double>(reduction_, model_, OperatorForm::factored, 1),
                                     reduction_, 1)) {}

  [[nodiscard]] VectorSpace<dofs> space() const override { return space_; }
  [[nodiscard]] const LinearOperator<double, dofs>& exact() const override { return *exact_; }
  PreconditionedMatrix<float, dofs> prepare_in_float() override { return prepare<float>(); }
  PreconditionedMatrix<double, dofs> prepare_in_double() override { return prepare<double>(); }
  void remove_null_space(NodalVector<double, dofs> vector) override { projector_.remove_from(vector); }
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
  PreconditionedMatrix<T, dofs> prepare() {
    PreconditionedMatrix<T, dofs> prepared{voxel_operator<T>(reduction_, model_, options_.form, plan_.batch),
                                           {}};
    if (options_.preconditioner == Preconditioning::multigrid) {
      prepared.preconditioner =
          multigrid_preconditioner(model_, *prepared.matrix, space_, plan_.brick, options_.tolerance);
    } else if (options_.preconditioner == Preconditioning::jacobi) {
      prepared.preconditioner = std::make_unique<Jacobi<T, dofs>>(space_);
    } else {
      prepared.preconditioner = std::make_unique<Identity<T, dofs>>(model_.device());
    }
    // The preconditioner knows only the solid. CG makes up for the pores.
    prepared.matrix = model_.pores().add_to(std::move(prepared.matrix), reduction_, plan_.batch);
    return prepared;
  }

  SolverOptions options_;
  DeviceModel model_;
  SolvePlan plan_;
  Reduction reduction_;
  VectorSpace<dofs> space_;
  NullSpaceProjector projector_;
  std::unique_ptr<LinearOperator<double, dofs>> exact_;
};

}  // namespace feconv
