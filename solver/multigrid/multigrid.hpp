// The multigrid preconditioner. docs/method.md describes it.
#pragma once

#include "solver/discretization/device_model.hpp"
#include "solver/linear/preconditioner.hpp"

namespace feconv {

/// Sets up all levels, from bricks of so many voxels, for solves to that tolerance. The model and the matrix
/// must outlast it.
template <class T>
std::unique_ptr<Preconditioner<T, dofs>> multigrid_preconditioner(const DeviceModel& model,
                                                                  const LinearOperator<T, dofs>& matrix,
                                                                  const VectorSpace<dofs>& space,
                                                                  const Index3& brick, double tolerance);

}  // namespace feconv
