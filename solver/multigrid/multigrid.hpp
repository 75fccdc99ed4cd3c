// The multigrid preconditioner. docs/method.md describes it.
#pragma once

#include "solver/discretization/device_model.hpp"
#include "solver/linear/preconditioner.hpp"

namespace feconv {

/// Sets up all levels, from bricks of so many voxels, for solves to that tolerance. The model and the matrix
/// must outlast it.
template <class T, int n>
std::unique_ptr<Preconditioner<T, n>> multigrid_preconditioner(const DeviceModel& model,
                                                               const LinearOperator<T, n>& matrix,
                                                               const VectorSpace<n>& space,
                                                               const Index3& brick, double tolerance);

}  // namespace feconv
