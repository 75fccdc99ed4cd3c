// Chebyshev smoothing on the diagonal, for any level.
#pragma once

#include "solver/engine/preconditioner.hpp"

namespace feconv {

template <class T>
class Smoother {
 public:
  Smoother(Reduction& reduction, const LinearOperator<T>& matrix, const VectorShape& shape);

  /// Starts from x = 0, and leaves rhs - K x in `scratch`.
  void before(const T* rhs, T* x, T* scratch) const;
  void after(const T* rhs, T* x, T* scratch) const;

 private:
  void step(std::size_t k, const T* rhs, const T* x, const T* previous, T* out) const;

  struct Step {
    T momentum;
    T weight;
  };
  const LinearOperator<T>& matrix_;
  VectorShape shape_;
  std::vector<Step> steps_;
};

}  // namespace feconv
