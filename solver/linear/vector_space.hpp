// Where a level's vectors live, and the few operations on them that need no matrix.
#pragma once

#include "kernels/linear/interface.hpp"
#include "kernels/linear/pass.hpp"

namespace feconv {

/// It owns nothing.
template <int n>
struct VectorSpace {
  /// Takes its sums, over all ranks.
  Reduction* reduction;
  /// The most that are solved together.
  int systems;
  /// As a NodalVector's.
  Index stride;
  /// It also says which unknowns are free.
  const InverseDiagonal* diagonal;
  const Interface* interface;

  [[nodiscard]] Device& device() const { return reduction->device(); }
  [[nodiscard]] const Communicator& ranks() const { return interface->ranks(); }
};

/// to = factor * from.
template <class From, class To, int n>
void copy_scaled(const Device& device, double factor, const NodalVector<const From, n>& from,
                 const NodalVector<To, n>& to);

/// to += factor * from.
template <class From, int n>
void add_scaled(const Device& device, double factor, const NodalVector<const From, n>& from,
                const NodalVector<double, n>& to);

/// Of two consistent vectors, over all ranks. It waits for the device.
template <class First, class Second, int n>
double dot(const VectorSpace<n>& space, const NodalVector<const First, n>& a,
           const NodalVector<const Second, n>& b);

/// z = weight r / diagonal.
template <class T, int n>
void divide_by_diagonal(const VectorSpace<n>& space, T weight, ConstVector<T, n> r,
                        const NodalVector<T, n>& z);

/// Sets the unknowns that are not free to zero.
template <int n>
void keep_free(const VectorSpace<n>& space, const NodalVector<double, n>& x);

/// One consistent vector, the same on every device, with as much of each eigenvector in soft material as in
/// stiff.
template <class T, int n>
void fill_at_random(const VectorSpace<n>& space, int seed, const NodalVector<T, n>& x);

}  // namespace feconv
