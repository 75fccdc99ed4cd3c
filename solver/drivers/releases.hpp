// The unknowns that a load's releases add to Newton's method.
//
// A release moves the nodes by its elastic solution, its *shape*. K then couples it with no node, so the
// elastic preconditioner suits the condensed tangent too. Forces are in the model's `force_unit`.
#pragma once

#include "solver/drivers/tangent_system.hpp"

namespace feconv {

/// Its functions are collective.
class Releases {
 public:
  using Vector = NodalVector<double, dofs>;

  /// Both must outlast it.
  Releases(TangentSystem& system, const SteppedLoad& load);

  [[nodiscard]] int count() const { return shapes_.systems; }
  /// For the caller to fill, with the Dirichlet values.
  [[nodiscard]] NodalVector<float, dofs> shape(int release) const { return shapes_.system(release); }
  /// A row for each release: the `forces` under a unit of it.
  void set_elastic_stiffness(const Matrix6& stiffness);

  /// The force on each that holds the model as it is, if the free nodes were balanced elastically. `residual`
  /// has the held unknowns too, and `stress` is the integral over the volume.
  [[nodiscard]] Vector6 forces(ConstVector<double, dofs> residual, const Vector6& stress) const;
  /// What those lack of the given ones, at a factor on the load.
  [[nodiscard]] Vector6 unbalance(double factor, const Vector6& forces) const;
  /// Twice the elastic energy that would make up for that.
  [[nodiscard]] double energy_of(const Vector6& unbalance) const;

  /// Condenses them into the present tangent, and their unbalance into the nodes' residual. Returns the work
  /// that the unbalance would do if the nodes were not corrected.
  double condense(const Vector6& unbalance, const Vector& residual);
  /// The changes of their amounts that go with the nodes' correction.
  [[nodiscard]] Vector6 expand(const Vector6& unbalance, ConstVector<double, dofs> correction) const;
  /// Adds those amounts of the shapes.
  void move(const Vector6& amounts, const Vector& u) const;

 private:
  TangentSystem& system_;
  VectorSpace<dofs> space_;
  const SteppedLoad& load_;
  OwnedVector<float, dofs> shapes_;
  /// Those that meet some stiffness.
  std::array<bool, 6> resisted_{};
  /// Their own block of K with its inverse, and the inverse of the tangent's.
  Matrix6 stiffness_{};
  Matrix6 compliance_{};
  Matrix6 tangent_compliance_{};
};

}  // namespace feconv
