// The algebra of six-vectors, for both back ends.
#pragma once

#include <cmath>

#include "kernels/runtime/portable.hpp"

namespace feconv::plasticity {

template <class T>
using Tensor = std::array<T, 6>;

template <class T>
FECONV_INLINE T trace(const Tensor<T>& tensor) {
  return tensor[0] + tensor[1] + tensor[2];
}

/// Of a stress on a strain, whose shear is the engineering one.
template <class T>
FECONV_INLINE T work(const Tensor<T>& stress, const Tensor<T>& strain) {
  T sum = 0;
  FECONV_UNROLL
  for (int k = 0; k < 6; ++k) sum += stress[k] * strain[k];
  return sum;
}

/// Hooke's law.
template <class T>
FECONV_INLINE Tensor<T> isotropic_stress(T bulk, T shear, const Tensor<T>& strain) {
  const T pressure = (bulk - T{2} / 3 * shear) * trace(strain);
  return {pressure + 2 * shear * strain[0],
          pressure + 2 * shear * strain[1],
          pressure + 2 * shear * strain[2],
          shear * strain[3],
          shear * strain[4],
          shear * strain[5]};
}

FECONV_INLINE Vector6 isotropic_strain(double bulk, double shear, const Vector6& stress) {
  return isotropic_stress(1 / (9 * bulk), 1 / (4 * shear),
                          {stress[0], stress[1], stress[2], 4 * stress[3], 4 * stress[4], 4 * stress[5]});
}

/// sqrt(2/3 e : e), which is the axial strain of a bar that flows at constant volume.
FECONV_INLINE double equivalent_strain(const Vector6& e) {
  return sqrt((2 * (e[0] * e[0] + e[1] * e[1] + e[2] * e[2]) + e[3] * e[3] + e[4] * e[4] + e[5] * e[5]) / 3);
}

FECONV_INLINE Vector6 times(const Matrix6& matrix, const Vector6& vector) {
  Vector6 product{};
  FECONV_ROLLED
  for (int i = 0; i < 6; ++i) product[i] = work(matrix[i], vector);
  return product;
}

/// a + factor b.
FECONV_INLINE Vector6 plus(Vector6 a, double factor, const Vector6& b) {
  for (int k = 0; k < 6; ++k) a[k] += factor * b[k];
  return a;
}

/// By Gauss-Jordan elimination with partial pivoting.
FECONV_HD inline Matrix6 inverse_of(Matrix6 matrix) {
  Matrix6 inverse{};
  for (int k = 0; k < 6; ++k) inverse[k][k] = 1;
  FECONV_ROLLED
  for (int column = 0; column < 6; ++column) {
    int pivot = column;
    for (int row = column + 1; row < 6; ++row)
      pivot = fabs(matrix[row][column]) > fabs(matrix[pivot][column]) ? row : pivot;
    const double scale = 1 / matrix[pivot][column];
    const Vector6 left = plus({}, scale, matrix[pivot]);
    const Vector6 right = plus({}, scale, inverse[pivot]);
    matrix[pivot] = matrix[column];
    inverse[pivot] = inverse[column];
    FECONV_ROLLED
    for (int row = 0; row < 6; ++row) {
      inverse[row] = row == column ? right : plus(inverse[row], -matrix[row][column], right);
      matrix[row] = row == column ? left : plus(matrix[row], -matrix[row][column], left);
    }
  }
  return inverse;
}

}  // namespace feconv::plasticity
