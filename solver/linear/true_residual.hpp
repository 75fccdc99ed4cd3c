// How far a vector is from solving K u = b, found afresh in double.
#pragma once

#include "solver/linear/stopping.hpp"
#include "solver/linear/vector_space.hpp"

namespace feconv {

/// `residual` comes in as b, and leaves as b - K u over the free unknowns. `load_magnitude` is the norm that
/// b would have if nothing in it cancelled.
template <int n>
ResidualNorms find_true_residual(const VectorSpace<n>& space, const LinearOperator<double, n>& matrix,
                                 ConstVector<double, n> u, double load_magnitude,
                                 const NodalVector<double, n>& residual);

/// The same for a u that is all zeros, which needs no product.
template <int n>
ResidualNorms residual_at_zero(const VectorSpace<n>& space, ConstVector<double, n> u, double load_magnitude,
                               const NodalVector<double, n>& residual);

}  // namespace feconv
