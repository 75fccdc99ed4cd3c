// The matrix of a step of Newton's method: K less the plastic softening, with the releases condensed.
//
// A *release* is a part of the load whose size is an unknown, such as the travel of a plate under a given
// force. With their columns B and their own block A, the Schur complement takes B A^-1 B^T off the matrix. So
// CG and its preconditioner see only the nodes.
#pragma once

#include <memory>

#include "solver/discretization/plastic_voxels.hpp"

namespace feconv {

/// It starts as K. Its functions are collective.
class Tangent {
 public:
  /// One for each component of a cell's strain.
  static constexpr int most_releases = 6;

  /// The model and the voxels must outlast it.
  Tangent(const DeviceModel& model, const PlasticVoxels& plastic, int releases);

  /// Turns an elastic operator into the tangent, for one system and for CG's two passes. A residual must be
  /// written over its right-hand side. This must outlast the result.
  template <class T>
  [[nodiscard]] std::unique_ptr<LinearOperator<T, dofs>> add_to(
      std::unique_ptr<LinearOperator<T, dofs>> elastic);

  /// A batch with a column of B for each release, for the caller to fill. Their sign has no effect.
  [[nodiscard]] NodalVector<float, dofs> columns() const { return columns_; }
  /// Sets A^-1.
  void set_compliance(const Matrix6& compliance) { compliance_.upload({&compliance, 1}); }

 private:
  template <class T>
  class Operator;

  const DeviceModel& model_;
  const PlasticVoxels& plastic_;
  OwnedVector<float, dofs> columns_;
  Reduction reduction_;
  Buffer<Matrix6> compliance_;
  /// Each column's products with a pass's vectors, and last the softening's work.
  Buffer<Sums> sums_;
  /// A^-1 B^T x.
  Buffer<Vector6> amounts_;
};

}  // namespace feconv
