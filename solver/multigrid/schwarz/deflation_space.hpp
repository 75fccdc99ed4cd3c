// Deflation on a subdomain: for each of its connected parts, the few motions that are too soft for the
// polynomial become unknowns of their own.
#pragma once

#include "solver/linear/chebyshev.hpp"
#include "solver/multigrid/schwarz/subdomain_parts.hpp"

namespace feconv {

/// A number for each of a part's modes.
using ModeAmounts = std::array<double, most_deflated_modes>;

template <class T>
class DeflationSpace {
 public:
  /// The modes are what `smoother` leaves of random motions. It borrows three vectors while it is made.
  DeflationSpace(SubdomainParts parts, const LinearOperator<T, dofs>& matrix,
                 const ChebyshevSmoother<T, dofs>& smoother, const VectorSpace<dofs>& space,
                 Scratch& scratch);

  /// The Galerkin correction: adds to x the blend of modes that lowers the energy of its error most. On one
  /// rank, it only queues work.
  void correct(ConstVector<T, dofs> residual, NodalVector<T, dofs> x) const;

 private:
  /// Sets `amounts_` to the sums of term(system, node) over each part, on all ranks.
  template <class Term>
  void sum_over_parts(int systems, const Term& term) const;

  /// Keeps x as the next mode of each part in which it is soft. Returns whether there is any.
  bool keep(ConstVector<T, dofs> x, ConstVector<T, dofs> residual);

  SubdomainParts parts_;
  VectorSpace<dofs> space_;
  /// The most modes that any part has.
  int count_ = 0;
  /// A system for each mode. In each part they are orthonormal in the energy, or zero.
  OwnedVector<T, dofs> modes_;
  /// [system][stretch].
  Buffer<ModeAmounts> stretch_sums_;
  /// [system][part].
  mutable Buffer<ModeAmounts> amounts_;
};

}  // namespace feconv
