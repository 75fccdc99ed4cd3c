// The solid's part of K, on the voxels of all ranks.
#pragma once

#include "kernels/linear/slab_operator.hpp"
#include "kernels/stencil/factored.hpp"
#include "kernels/stencil/pattern.hpp"
#include "solver/discretization/device_model.hpp"
#include "solver/problem.hpp"

namespace feconv {

/// The reduction and the model must outlast it.
template <class T, int n>
std::unique_ptr<LinearOperator<T, n>> voxel_operator(Reduction& reduction, const DeviceModel& model,
                                                     OperatorForm form, int systems) {
  const NodeMap& nodes = model.view().nodes;
  std::unique_ptr<LinearOperator<T, n>> part;
  if (form == OperatorForm::pattern) {
    part = std::make_unique<PatternStencil<T, n>>(reduction.on_rank(), nodes, model.view().materials,
                                                  first_solid_phase(model.host()), 1, systems);
  } else {
    part =
        std::make_unique<FactoredStencil<T, n>>(reduction.on_rank(), nodes, model.materials<T>(), 1, systems);
  }
  return across_ranks(std::move(part), reduction, model.interface());
}

}  // namespace feconv
