// The coarse levels of a multigrid hierarchy. Each one solves for the correction that the level above asks.
#pragma once

#include <memory>

#include "solver/linear/chebyshev.hpp"
#include "solver/multigrid/coarse_space.hpp"
#include "solver/multigrid/element_matrices.hpp"

namespace feconv {

/// How much work a cycle does on the coarse levels.
struct CycleEffort {
  ChebyshevPolynomial smoothing;
  /// Whether each level takes two steps of CG (a K-cycle), or one plain cycle (a V-cycle).
  bool accelerated;
};

/// It is handed its right-hand side in `rhs`, additive across ranks, and leaves a consistent answer in
/// `solution`.
template <class T, int n>
class Level {
 public:
  using Vector = NodalVector<T, n>;

  Level(Device& device, CoarseMesh mesh, int systems)
      : mesh_(std::move(mesh)),
        rhs_(device, mesh_.node_count(), systems),
        others_(Buffer<T>::zeros(device, std::max(3 * rhs_.size(), mesh_.corners.copy_count() * systems))),
        idle_(device, others_.data(), others_.size() * sizeof(T)) {}
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  virtual ~Level() = default;

  /// Makes this level and those below ready to solve with that effort. It may be called again.
  virtual void prepare(const CycleEffort& effort) = 0;
  /// For so many systems, from the first on.
  virtual void solve(int systems) = 0;

  [[nodiscard]] const CoarseMesh& mesh() const { return mesh_; }
  [[nodiscard]] Vector rhs(int systems) const { return rhs_.system(0, systems); }
  [[nodiscard]] Vector solution(int systems) const { return other(0, systems); }
  /// For the restriction to this level, during which all vectors but `rhs` are idle.
  [[nodiscard]] Scratch& scratch() { return idle_; }

 protected:
  /// One of three.
  [[nodiscard]] Vector other(int k, int systems) const {
    return {others_.data() + k * rhs_.size(), rhs_.stride, systems};
  }
  void drop_bricks() { mesh_.brick_of_element = {}; }

 private:
  CoarseMesh mesh_;
  OwnedVector<T, n> rhs_;
  Buffer<T> others_;
  Scratch idle_;
};

/// What the levels of one hierarchy have in common.
struct LevelContext {
  Reduction* reduction;
  int systems;
  Specks specks;
  /// Each accelerated level doubles the visits to those below it. One that has more than these is not
  /// accelerated.
  double most_visits;
};

/// Sets up the level of that mesh, and all below it. The first coarse level has the depth 0.
template <class T, int n>
std::unique_ptr<Level<T, n>> make_level(const LevelContext& context, CoarseMesh mesh,
                                        ElementMatrices<n> elements, int depth);

}  // namespace feconv
