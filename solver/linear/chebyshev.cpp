#include "solver/linear/chebyshev.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/algorithms/sum_each.hpp"

namespace feconv {
namespace {

/// Enough for one odd node in 10^9 to show, if its eigenvalue lies past the smoother's margin.
constexpr int lanczos_steps = 14;
constexpr double eigenvalue_margin = 1.1;

/// The slots of a Lanczos step's sums, for its vector v and the diagonal D.
struct LanczosSum {
  enum Slot { v_kv, v_dv };
};

template <class T, int n>
struct LanczosVectors {
  const InverseDiagonal* diagonal;
  NodalVector<T, n> current;
  NodalVector<T, n> previous;
  NodalVector<T, n> product;
  /// This step's. Those of the step before lie before them.
  const Sums* sums;
};

template <class T, int n>
struct SumLanczosStep : LanczosVectors<T, n> {
  FECONV_HD Sums operator()(int /*system*/, Index node) const {
    const InverseDiagonal inverse = this->diagonal[node];
    // Loads that wait for no test are in flight together.
    const std::array<T, n> v = this->current.at(node);
    const std::array<T, n> kv = this->product.at(node);
    T v_kv = 0;
    T v_dv = 0;
    FECONV_UNROLL
    for (int c = 0; c < n; ++c) {
      v_kv += v[c] * kv[c];
      v_dv += v[c] * v[c] / (inverse.is_free(c) ? inverse[c] : 1);
    }
    return {v_kv, v_dv};
  }
};

/// The next vector replaces the previous one. They are not normalised: their polynomials are monic.
template <class T, int n>
struct LanczosUpdate : LanczosVectors<T, n> {
  FECONV_HD void operator()(int /*system*/, Index node) const {
    const Sums* now = this->sums;
    const auto norm = static_cast<T>(now[0][LanczosSum::v_dv]);
    const T alpha = static_cast<T>(now[0][LanczosSum::v_kv]) / std::max(norm, T{1e-30F});
    const T gamma = norm / std::max(static_cast<T>(now[-1][LanczosSum::v_dv]), T{1e-30F});
    const InverseDiagonal inverse = this->diagonal[node];
    std::array<T, n> next{};
    FECONV_UNROLL
    for (int c = 0; c < n; ++c) {
      next[c] = inverse[c] * this->product(c, node) - alpha * this->current(c, node) -
                gamma * this->previous(c, node);
    }
    this->previous.store(node, next);
  }
};

/// The largest eigenvalue of Lanczos's tridiagonal matrix, by bisection: a value lies above all eigenvalues
/// if the matrix, subtracted from it, has only positive pivots.
double largest_ritz_value(std::span<const Sums> sums) {
  const auto is_above_all = [&](double value) {
    double pivot = 1;
    for (std::size_t k = 0; k < sums.size(); ++k) {
      const double norm = sums[k][LanczosSum::v_dv];
      const double coupling = k == 0 ? 0 : norm / sums[k - 1][LanczosSum::v_dv];
      // A small level runs out of directions, and what follows is rounding.
      if (!(norm > 1e-25) || (k > 0 && coupling < 1e-8)) break;
      pivot = value - sums[k][LanczosSum::v_kv] / norm - coupling / pivot;
      if (pivot <= 0) return false;
    }
    return true;
  };
  // No element has more than 24 unknowns, which bounds the eigenvalue.
  double low = 1e-3;
  double high = 32;
  while (high > 1.001 * low) (is_above_all((low + high) / 2) ? high : low) = (low + high) / 2;
  return high;
}

/// An estimate from below of the largest eigenvalue of K over its diagonal.
template <class T, int n>
double largest_eigenvalue(const LinearOperator<T, n>& matrix, const VectorSpace<n>& space) {
  Device& device = space.device();
  const OwnedVector<T, n> vectors(device, space.stride, 3);
  const Buffer<Sums> sums(device, std::vector<Sums>(lanczos_steps + 1, Sums{1, 1}));
  LanczosVectors<T, n> state{space.diagonal, vectors.system(0), vectors.system(1), vectors.system(2),
                             nullptr};
  fill_at_random(space, 0, state.current);
  for (int k = 1; k <= lanczos_steps; ++k) {
    state.sums = sums.data() + k;
    matrix.apply({.x = state.current, .out = state.product});
    sum_each(*space.reduction, 1, space.interface->owned(), SumLanczosStep<T, n>{state}, sums.data() + k);
    if (k < lanczos_steps) for_each_in_batch(device, 1, space.stride, LanczosUpdate<T, n>{state});
    std::swap(state.current, state.previous);
  }
  const std::vector<Sums> all = sums.download();
  return largest_ritz_value(std::span(all).subspan(1));
}

}  // namespace

template <class T, int n>
ChebyshevSmoother<T, n>::ChebyshevSmoother(const LinearOperator<T, n>& matrix, const VectorSpace<n>& space)
    : matrix_(matrix), space_(space), largest_eigenvalue_(largest_eigenvalue(matrix, space)) {}

template <class T, int n>
void ChebyshevSmoother<T, n>::use(const ChebyshevPolynomial& polynomial) {
  const double high = eigenvalue_margin * largest_eigenvalue_;
  const double centre = (high + high / polynomial.reach) / 2;
  const double radius = high - centre;
  steps_ = {{0, static_cast<T>(1 / centre)}};
  for (double ratio = radius / centre; std::ssize(steps_) < polynomial.degree;) {
    const double next = 1 / (2 * centre / radius - ratio);
    steps_.push_back({static_cast<T>(next * ratio), static_cast<T>(2 * next / radius)});
    ratio = next;
  }
}

template <class T, int n>
void ChebyshevSmoother<T, n>::step(std::size_t k, ConstVector<T, n> rhs, ConstVector<T, n> x,
                                   ConstVector<T, n> previous, Vector out) const {
  const auto [momentum, weight] = steps_[k];
  matrix_.apply({.kind = PassKind::smooth,
                 .x = x,
                 .rhs = rhs,
                 .other = previous,
                 .out = out,
                 .diagonal = space_.diagonal,
                 .keep = 1 + momentum,
                 .momentum = momentum,
                 .weight = weight});
}

// Each step overwrites the iterate before the last, so two vectors take turns and x gets the odd steps.
template <class T, int n>
void ChebyshevSmoother<T, n>::presmooth(ConstVector<T, n> rhs, Vector x, Vector work) const {
  divide_by_diagonal(space_, steps_[0].weight, rhs, work);
  step(1, rhs, work, {}, x);
  for (std::size_t k = 2; k < steps_.size(); k += 2) {
    step(k, rhs, x, work, work);
    step(k + 1, rhs, work, x, x);
  }
  matrix_.apply({.kind = PassKind::residual, .x = x, .rhs = rhs, .out = work, .diagonal = space_.diagonal});
}

template <class T, int n>
void ChebyshevSmoother<T, n>::postsmooth(ConstVector<T, n> rhs, Vector x, Vector work) const {
  for (std::size_t k = 0; k < steps_.size(); k += 2) {
    step(k, rhs, x, k == 0 ? Vector{} : work, work);
    step(k + 1, rhs, work, x, x);
  }
}

FECONV_INSTANTIATE_CLASS(ChebyshevSmoother, float);
FECONV_INSTANTIATE_CLASS(ChebyshevSmoother, double);

}  // namespace feconv
