// The conductivity that each term of a voxel's gradient of temperature meets. term_stiffness.hpp describes
// the members. Nothing locks in conduction, so there is one formulation.
#pragma once

#include "kernels/stencil/term_stiffness.hpp"

namespace feconv {

/// Its constants are the tensor's entries in Voigt order, of which an isotropic one has only the first.
template <bool is_isotropic>
struct ConductivityTerms {
  static constexpr int components = 1;
  static constexpr bool isotropic = is_isotropic;
  static constexpr int constant_count = isotropic ? 1 : 6;
  static constexpr int coarse_constant_count = constant_count;

  template <class T>
  static constexpr T weight(unsigned axes) {
    return mean_square<T>(axes);
  }

  /// The tensor lies in the matrix's first three rows and columns.
  static constexpr std::array<double, constant_count> constants(const Matrix6& k, Formulation /*full*/) {
    if constexpr (isotropic) {
      return {k[0][0]};
    } else {
      return {k[0][0], k[1][1], k[2][2], k[1][2], k[0][2], k[0][1]};
    }
  }

  /// The flux, with its sign reversed.
  template <unsigned axes, class T>
  static FECONV_INLINE VoigtVector<T> stress(const std::array<T, constant_count>& constants,
                                             const ElementFactors<T>& /*factors*/,
                                             const VoigtVector<T>& gradient) {
    VoigtVector<T> flux{-T{0}, -T{0}, -T{0}};
    FECONV_UNROLL
    for (int k = 0; k < 9; ++k) {
      if (couples(k / 3, k % 3) && (axes >> k % 3 & 1) != 0)
        flux[k / 3] += constants[entry(k / 3, k % 3)] * gradient[k % 3];
    }
    return flux;
  }

  /// Each mode meets only itself.
  template <class T>
  static FECONV_INLINE Modes<T, 1> forces_in_cube(const Modes<T, 1>& u,
                                                  const std::array<T, constant_count>& constants,
                                                  const ElementFactors<T>& /*factors*/) {
    const T mean = constants[0];
    const T linear = mean * (T{2} / 3);
    const T bilinear = mean * (T{1} / 3);
    return {{mean * u.x[0]},    {mean * u.y[0]},    {mean * u.z[0]},      {linear * u.xy[0]},
            {linear * u.xz[0]}, {linear * u.yz[0]}, {bilinear * u.xyz[0]}};
  }

  /// The same from a cube's two ends, with the last sums multiplied out, which saves a quarter of the
  /// operations. Adds to the forces on the left end, and returns those on the right.
  template <class T>
  static FECONV_INLINE VoxelEnd<T, 1> forces_on_ends(const VoxelEnd<T, 1>& left, const VoxelEnd<T, 1>& right,
                                                     const std::array<T, constant_count>& constants,
                                                     VoxelEnd<T, 1>& on_left) {
    const T third = constants[0] * (T{1} / 3);
    const T along = constants[0] * (right.ss[0] - left.ss[0]);
    on_left.ss[0] -= along;
    on_left.sd[0] += third * (5 * left.sd[0] + right.sd[0]);
    on_left.ds[0] += third * (5 * left.ds[0] + right.ds[0]);
    on_left.dd[0] += third * (3 * left.dd[0] + right.dd[0]);
    return {{along},
            {third * (5 * right.sd[0] + left.sd[0])},
            {third * (5 * right.ds[0] + left.ds[0])},
            {third * (3 * right.dd[0] + left.dd[0])}};
  }

  template <class ConstantOf>
  static FECONV_INLINE void add_coupling(int j, int l, const ConstantOf& of, Block<1>& block) {
    if (couples(j, l)) block[0] += of(entry(j, l));
  }

 private:
  static constexpr bool couples(int i, int j) { return !isotropic || i == j; }
  static constexpr int entry(int i, int j) { return isotropic ? 0 : voigt(i, j); }
};

}  // namespace feconv
