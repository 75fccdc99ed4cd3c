// The strain at any point of a voxel, as the hybrid element assumes it.
#pragma once

#include "kernels/stencil/term_stiffness.hpp"

namespace feconv {

/// One strain for each term of the gradient, by its mask of `axes`. A bent voxel then has the strain of a
/// beam: no false shear, and sides that are free to contract.
class StrainField {
 public:
  /// `quarter_over_spacing` sets the unit of length.
  FECONV_INLINE StrainField(const Vector6& mean, const Modes<double>& u, const Vector3& quarter_over_spacing,
                            const Matrix6& stiffness) {
    const std::array<NodeValues<double>, 8> by_mask{{{}, u.x, u.y, u.xy, u.z, u.xz, u.yz, u.xyz}};
    terms_[mean_term] = mean;
    FECONV_ROLLED
    for (unsigned axes = 1; axes < mean_term; ++axes) {
      FECONV_ROLLED
      for (int k = 0; k < 9; ++k) {
        const int i = k % 3;
        const int j = k / 3;
        if (!lies_within(axes, voigt(i, j))) continue;
        terms_[axes][voigt(i, j)] += by_mask[(mean_term ^ axes) | 1U << j][i] * quarter_over_spacing[j];
      }
      relax(stiffness, axes, terms_[axes]);
    }
  }

  /// The point's coordinates run from -1 to 1.
  [[nodiscard]] FECONV_INLINE Vector6 at(const Vector3& point) const {
    Vector6 strain{};
    FECONV_ROLLED
    for (unsigned axes = 1; axes <= mean_term; ++axes) {
      double shape = 1;
      for (int axis = 0; axis < 3; ++axis) shape *= (axes >> axis & 1) != 0 ? 1 : point[axis];
      for (int k = 0; k < 6; ++k) strain[k] += shape * terms_[axes][k];
    }
    return strain;
  }

 private:
  /// Sets the components that the term leaves free, so that they carry no stress.
  static FECONV_INLINE void relax(Matrix6 stiffness, unsigned axes, Vector6& strain) {
    FECONV_ROLLED
    for (int freed = 0; freed < 6; ++freed) {
      if (lies_within(axes, freed) || !(stiffness[freed][freed] > 0)) continue;
      const Vector6 pivot_row = stiffness[freed];
      FECONV_ROLLED
      for (int i = 0; i < 6; ++i) {
        const double factor = (stiffness[i][freed] - (i == freed ? 1 : 0)) / pivot_row[freed];
        for (int j = 0; j < 6; ++j) stiffness[i][j] -= factor * pivot_row[j];
      }
    }
    // Gauss-Jordan elimination has left each free row with 1 on the diagonal, and no other free component.
    const Vector6 given = strain;
    FECONV_ROLLED
    for (int i = 0; i < 6; ++i) {
      for (int j = 0; j < 6 && !lies_within(axes, i); ++j) strain[i] -= stiffness[i][j] * given[j];
    }
  }

  std::array<Vector6, mean_term + 1> terms_{};
};

}  // namespace feconv
