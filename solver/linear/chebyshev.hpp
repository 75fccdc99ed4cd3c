// Chebyshev smoothing on the diagonal, for any level.
#pragma once

#include "solver/linear/vector_space.hpp"

namespace feconv {

/// The degree must be even. The polynomial damps the eigenvalues from the largest over `reach` up: a short
/// reach suits dense images, and a long one thin struts.
struct ChebyshevPolynomial {
  int degree;
  double reach;
};

template <class T, int n>
class ChebyshevSmoother {
 public:
  using Vector = NodalVector<T, n>;

  /// Estimates the largest eigenvalue by Lanczos's method. The matrix must outlast it.
  ChebyshevSmoother(const LinearOperator<T, n>& matrix, const VectorSpace<n>& space);

  /// It must be called before the first smoothing.
  void use(const ChebyshevPolynomial& polynomial);

  /// Starts from x = 0, and leaves rhs - K x in `work`.
  void presmooth(ConstVector<T, n> rhs, Vector x, Vector work) const;
  /// Starts from the x that it is given.
  void postsmooth(ConstVector<T, n> rhs, Vector x, Vector work) const;

 private:
  void step(std::size_t k, ConstVector<T, n> rhs, ConstVector<T, n> x, ConstVector<T, n> previous,
            Vector out) const;

  /// The coefficients of the three-term recurrence.
  struct Step {
    T momentum;
    T weight;
  };
  const LinearOperator<T, n>& matrix_;
  VectorSpace<n> space_;
  double largest_eigenvalue_;
  std::vector<Step> steps_;
};

}  // namespace feconv
