// The eigenvectors of a stress, and tensors along them.
#pragma once

#include "kernels/plasticity/law.hpp"

namespace feconv::plasticity {

/// Each row is a unit vector.
template <class T>
using Axes = std::array<std::array<T, 3>, 3>;

/// The components along `axes` of a tensor whose shear is not the engineering one.
template <class T>
FECONV_INLINE Tensor<T> along_axes(const Axes<T>& axes, const Tensor<T>& tensor) {
  Axes<T> half{};
  FECONV_UNROLL
  for (int k = 0; k < 27; ++k) half[k / 9][k / 3 % 3] += axes[k / 9][k % 3] * tensor[voigt(k % 3, k / 3 % 3)];
  Tensor<T> turned{};
  FECONV_UNROLL
  for (int k = 0; k < 27; ++k) {
    if (k / 9 <= k / 3 % 3) turned[voigt(k / 9, k / 3 % 3)] += half[k / 9][k % 3] * axes[k / 3 % 3][k % 3];
  }
  return turned;
}

/// The reverse.
template <class T>
FECONV_INLINE Tensor<T> from_axes(const Axes<T>& axes, const Tensor<T>& tensor) {
  Axes<T> inverse{};
  FECONV_UNROLL
  for (int k = 0; k < 9; ++k) inverse[k / 3][k % 3] = axes[k % 3][k / 3];
  return along_axes(inverse, tensor);
}

/// By Jacobi's rotations, which stay exact where principal stresses are equal.
struct PrincipalStresses {
  /// From the largest down.
  Vector3 values;
  Axes<double> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

  FECONV_INLINE explicit PrincipalStresses(const Vector6& stress) : values{stress[0], stress[1], stress[2]} {
    Vector3 shear{stress[3], stress[4], stress[5]};
    double size = 0;
    for (const double component : stress) size += fabs(component);
    constexpr int most_sweeps = 12;
    FECONV_ROLLED
    for (int sweep = 0; sweep < most_sweeps; ++sweep) {
      if (fabs(shear[0]) + fabs(shear[1]) + fabs(shear[2]) <= 1e-15 * size) break;
      FECONV_UNROLL
      for (int about = 0; about < 3; ++about) remove_shear(about, shear);
    }
    order(0, 1);
    order(1, 2);
    order(0, 1);
  }

 private:
  FECONV_INLINE void remove_shear(int about, Vector3& shear) {
    const int i = (about + 1) % 3;
    const int j = (about + 2) % 3;
    const double gap = (values[j] - values[i]) / 2;
    const double radius = sqrt(gap * gap + shear[about] * shear[about]);
    const double tangent = radius > 0 ? shear[about] / (gap + copysign(radius, gap)) : 0;
    const double cosine = 1 / sqrt(1 + tangent * tangent);
    const auto turn = [&](double& first, double& second) {
      const double before = first;
      first = cosine * (before - tangent * second);
      second = cosine * (second + tangent * before);
    };
    values[i] -= tangent * shear[about];
    values[j] += tangent * shear[about];
    shear[about] = 0;
    turn(shear[j], shear[i]);
    FECONV_UNROLL
    for (int k = 0; k < 3; ++k) turn(axes[i][k], axes[j][k]);
  }

  FECONV_INLINE void order(int first, int second) {
    if (values[first] >= values[second]) return;
    const double value = values[first];
    const Vector3 axis = axes[first];
    values[first] = values[second];
    axes[first] = axes[second];
    values[second] = value;
    axes[second] = axis;
  }
};

}  // namespace feconv::plasticity
