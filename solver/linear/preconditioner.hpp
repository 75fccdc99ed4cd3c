// Approximate inverses of K.
#pragma once

#include "solver/linear/stopping.hpp"
#include "solver/linear/vector_space.hpp"

namespace feconv {

enum class Adaptation {
  /// The pace is no reason to change, which cost nothing to find.
  needless,
  /// A change was looked for, in vain.
  failed,
  changed
};

template <class T, int n>
class Preconditioner {
 public:
  using Vector = NodalVector<T, n>;

  Preconditioner() = default;
  Preconditioner(const Preconditioner&) = delete;
  Preconditioner& operator=(const Preconditioner&) = delete;
  virtual ~Preconditioner() = default;

  /// z = M r, for a batch of any size up to the space's. On one rank, it only queues work. It may overwrite
  /// `work`, which begins at the same place in every call, and is zero where nothing is free.
  virtual void apply(ConstVector<T, n> r, Vector z, Vector work) = 0;

  /// Is told how fast CG converges with it, and shown the batch's last directions, which are the errors that
  /// it has been slow to remove. Those of systems at rest are zero. `work` is that of a full batch.
  virtual Adaptation adapt(const Pace& /*pace*/, ConstVector<T, n> /*errors*/, Vector /*work*/) {
    return Adaptation::needless;
  }
};

template <class T, int n>
class Jacobi final : public Preconditioner<T, n> {
 public:
  explicit Jacobi(const VectorSpace<n>& space) : space_(space) {}
  void apply(ConstVector<T, n> r, NodalVector<T, n> z, NodalVector<T, n> /*work*/) override {
    divide_by_diagonal<T>(space_, 1, r, z);
  }

 private:
  VectorSpace<n> space_;
};

template <class T, int n>
class Identity final : public Preconditioner<T, n> {
 public:
  explicit Identity(const Device& device) : device_(device) {}
  void apply(ConstVector<T, n> r, NodalVector<T, n> z, NodalVector<T, n> /*work*/) override {
    copy_scaled(device_, 1, r, z);
  }

 private:
  const Device& device_;
};

}  // namespace feconv
