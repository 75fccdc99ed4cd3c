#include "solver/linear/true_residual.hpp"

#include <cmath>
#include <limits>

#include "kernels/algorithms/sum_each.hpp"

namespace feconv {
namespace {

template <int n>
struct MeasureResidual {
  /// D u is the size of the forces that cancel in K u, and so of their rounding.
  enum Slot { r_r, du_du, u_r, u_r_squared };

  const InverseDiagonal* diagonal;
  NodalVector<const double, n> solution;
  NodalVector<const double, n> residual;

  FECONV_HD Sums operator()(int /*system*/, Index node) const {
    Sums sums{};
    if (diagonal[node].bits == 0) return sums;
    for (int c = 0; c < n; ++c) {
      if (!diagonal[node].is_free(c)) continue;
      const double u = solution(c, node);
      const double r = residual(c, node);
      const double force = u * (1 / diagonal[node][c]);
      sums[r_r] += r * r;
      sums[du_du] += force * force;
      sums[u_r] += u * r;
      sums[u_r_squared] += u * r * u * r;
    }
    return sums;
  }
};

template <int n>
ResidualNorms measure(const VectorSpace<n>& space, ConstVector<double, n> u, double load_magnitude,
                      ConstVector<double, n> residual) {
  using Measure = MeasureResidual<n>;
  const Sums sums =
      total_of(*space.reduction, space.interface->owned(), Measure{space.diagonal, u, residual});
  return {
      .norm = std::sqrt(sums[Measure::r_r]),
      .rounding = std::numeric_limits<double>::epsilon() * (load_magnitude + std::sqrt(sums[Measure::du_du])),
      // The signed sum may pass through zero by chance.
      .work = std::max(std::abs(sums[Measure::u_r]), std::sqrt(sums[Measure::u_r_squared]))};
}

}  // namespace

template <int n>
ResidualNorms find_true_residual(const VectorSpace<n>& space, const LinearOperator<double, n>& matrix,
                                 ConstVector<double, n> u, double load_magnitude,
                                 const NodalVector<double, n>& residual) {
  matrix.apply(
      {.kind = PassKind::residual, .x = u, .rhs = residual, .out = residual, .diagonal = space.diagonal});
  return measure(space, u, load_magnitude, residual);
}

template <int n>
ResidualNorms residual_at_zero(const VectorSpace<n>& space, ConstVector<double, n> u, double load_magnitude,
                               const NodalVector<double, n>& residual) {
  keep_free(space, residual);
  return measure(space, u, load_magnitude, residual);
}

FECONV_INSTANTIATE(residual_at_zero);
FECONV_INSTANTIATE(find_true_residual);

}  // namespace feconv
