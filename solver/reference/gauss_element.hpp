// One voxel as a textbook would code it: a matrix B at each of 2 x 2 x 2 Gauss points. Its unknowns are
// numbered components * corner + component, with zeros in the places that are left, and the corner at (x, y,
// z) in {0, 1}^3 is x + 2 y + 4 z.
#pragma once

#include <Eigen/Core>
#include <array>

#include "kernels/types.hpp"

namespace feconv {

using ElementMatrix = Eigen::Matrix<double, 24, 24>;
using ElementVector = Eigen::Matrix<double, 24, 1>;

inline Eigen::Matrix<double, 6, 6> to_eigen(const Matrix6& matrix) {
  Eigen::Matrix<double, 6, 6> copy;
  for (int k = 0; k < 36; ++k) copy(k / 6, k % 6) = matrix[k / 6][k % 6];
  return copy;
}

class GaussElement {
 public:
  GaussElement(const Matrix6& stiffness, const Vector3& spacing, Formulation formulation, int components = 3);

  /// The integral of B^T C (B u + uniform).
  [[nodiscard]] ElementVector forces(const ElementVector& u, const Vector6& uniform) const;
  /// The integral of the stress times the strain B u + uniform.
  [[nodiscard]] double twice_energy(const ElementVector& u, const Vector6& uniform) const;
  [[nodiscard]] ElementMatrix matrix() const;
  /// The change of the voxel's volume with each unknown.
  [[nodiscard]] ElementVector volume_gradient() const;
  /// B at a point, and the volume that a point stands for.
  [[nodiscard]] const Eigen::Matrix<double, 6, 24>& strains(int point) const { return strains_[point]; }
  [[nodiscard]] double weight() const { return weight_; }

 private:
  using Strain = Eigen::Matrix<double, 6, 1>;

  void take_mean_dilatation();
  void enhance_strains();

  Eigen::Matrix<double, 6, 6> stiffness_;
  double weight_;
  std::array<Eigen::Matrix<double, 6, 24>, 8> strains_;
};

}  // namespace feconv
