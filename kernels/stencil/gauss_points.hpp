// A voxel's 2 x 2 x 2 Gauss points, for materials whose stress is not linear in the strain.
//
// The gradient's seven terms (docs/method.md) are summed at the points as the modes are at the corners, by
// sums and differences. Points are numbered as corners are.
#pragma once

#include <numbers>

#include "kernels/stencil/term_stiffness.hpp"

namespace feconv {

/// [component][point], so that a loop over the points fills a CPU's vector.
template <class T>
using PointTensors = std::array<std::array<T, 8>, 6>;

template <class T>
FECONV_INLINE VoigtVector<T> tensor_at(const PointTensors<T>& tensors, int point) {
  return {tensors[0][point], tensors[1][point], tensors[2][point],
          tensors[3][point], tensors[4][point], tensors[5][point]};
}

template <class T>
FECONV_INLINE void store_at(PointTensors<T>& tensors, int point, const VoigtVector<T>& tensor) {
  FECONV_UNROLL
  for (int k = 0; k < 6; ++k) tensors[k][point] = tensor[k];
}

/// Lengths and forces are the element's: the voxel's shortest edge is 1, and so is its volume.
template <class T>
struct GaussPoints {
  Triple<T> inverse_spacing;
  /// A third under `bbar`, which takes the dilatation out of the terms that vary. Else 0.
  T removed_dilatation;

  /// The hybrid element has no strains of this kind.
  static GaussPoints of(Formulation formulation, const Vector3& spacing) {
    return {ElementFactors<T>::of(formulation, spacing).inverse_spacing,
            formulation == Formulation::bbar ? T{1} / 3 : T{0}};
  }

  [[nodiscard]] FECONV_INLINE PointTensors<T> strains(const Modes<T>& u,
                                                      const VoigtVector<T>& uniform) const {
    const Corners<T> by_mask{{{}, u.x, u.y, u.xy, u.z, u.xz, u.yz, u.xyz}};
    // [component][the coordinates that the term is a product of].
    PointTensors<T> terms;
    FECONV_UNROLL
    for (int term = 0; term < 8; ++term) {
      VoigtVector<T> strain{-T{0}, -T{0}, -T{0}, -T{0}, -T{0}, -T{0}};
      if (term == 0) strain = uniform;
      FECONV_UNROLL
      for (int k = 0; k < 9; ++k) {
        if (corner_side(term, k / 3) == 0)
          strain[voigt(k % 3, k / 3)] += factor(term, k / 3) * by_mask[term | 1 << k / 3][k % 3];
      }
      store_at(terms, term, varying_part(term, strain));
    }
    FECONV_UNROLL
    for (int k = 0; k < 6; ++k) terms[k] = sum_terms(terms[k]);
    return terms;
  }

  /// The transpose: the modal forces that hold these stresses.
  [[nodiscard]] FECONV_INLINE Modes<T> forces(PointTensors<T> stresses) const {
    FECONV_UNROLL
    for (int k = 0; k < 6; ++k) stresses[k] = sum_points(stresses[k]);
    Corners<T> f;
    FECONV_UNROLL
    for (int mask = 0; mask < 8; ++mask) f[mask] = {-T{0}, -T{0}, -T{0}};
    FECONV_UNROLL
    for (int term = 0; term < 7; ++term) {
      const VoigtVector<T> stress = varying_part(term, tensor_at(stresses, term));
      FECONV_UNROLL
      for (int k = 0; k < 9; ++k) {
        if (corner_side(term, k / 3) == 0)
          f[term | 1 << k / 3][k % 3] += factor(term, k / 3) / 8 * stress[voigt(k % 3, k / 3)];
      }
    }
    return {f[1], f[2], f[4], f[3], f[5], f[6], f[7]};
  }

 private:
  /// From a mode to its term's derivative along an axis, at the last point.
  [[nodiscard]] FECONV_INLINE T factor(int term, int axis) const {
    const int coordinates = derivative_count(term);
    const T product = coordinates == 0 ? 1 : (coordinates == 1 ? std::numbers::inv_sqrt3_v<T> : T{1} / 3);
    return product / 4 * inverse_spacing[axis];
  }

  [[nodiscard]] FECONV_INLINE VoigtVector<T> varying_part(int term, VoigtVector<T> tensor) const {
    if (term == 0 || term == 7) return tensor;
    const T mean = removed_dilatation * (tensor[0] + tensor[1] + tensor[2]);
    return {tensor[0] - mean, tensor[1] - mean, tensor[2] - mean, tensor[3], tensor[4], tensor[5]};
  }

  static FECONV_INLINE std::array<T, 8> sum_terms(std::array<T, 8> values) {
    FECONV_UNROLL
    for (int k = 0; k < 24; ++k) {
      const int bit = 1 << k / 8;
      if ((k % 8 & bit) != 0) continue;
      const T constant = values[k % 8];
      values[k % 8] -= values[k % 8 + bit];
      values[k % 8 + bit] += constant;
    }
    return values;
  }

  static FECONV_INLINE std::array<T, 8> sum_points(std::array<T, 8> values) {
    FECONV_UNROLL
    for (int k = 0; k < 24; ++k) {
      const int bit = 1 << k / 8;
      if ((k % 8 & bit) != 0) continue;
      const T lower = values[k % 8];
      values[k % 8] += values[k % 8 + bit];
      values[k % 8 + bit] -= lower;
    }
    return values;
  }
};

}  // namespace feconv
