// Mandel's form of a stiffness: the matrix whose norm and eigenvalues do not depend on the axes.
#pragma once

#include <numbers>

#include "kernels/types.hpp"

namespace feconv {

/// Mandel's stress is this times Voigt's, and Voigt's strain is this times Mandel's.
constexpr double mandel_factor(int component) { return component < 3 ? 1 : std::numbers::sqrt2; }

Matrix6 mandel_form(const Matrix6& stiffness);

/// The Frobenius norm of the fourth-order tensor.
double tensor_norm(const Matrix6& stiffness);

/// A strain whose stress is parallel to it, and the ratio of the two.
struct KelvinMode {
  double modulus = 0;
  /// In Mandel's form, of unit length.
  Vector6 strain{};
};

/// Of the symmetric part of the stiffness, softest first.
std::array<KelvinMode, 6> kelvin_modes(const Matrix6& stiffness);

Matrix6 symmetric_part(const Matrix6& matrix);

}  // namespace feconv
