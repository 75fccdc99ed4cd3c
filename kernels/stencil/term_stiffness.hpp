// The stiffness that each term of a voxel's displacement gradient meets. The formulations differ in this
// alone.
//
// The gradient has seven orthogonal terms (docs/method.md): the mean, three that are linear in a coordinate,
// and three that are bilinear. A term is named by `axes`, a bit mask of the derivatives that it has: all
// three in the mean, two in a linear term, and one in a bilinear term. Each class here keeps a material's
// constants for all seven, and its `weight` times its `stress` is a term's stress times its mean square over
// the voxel.
#pragma once

#include <algorithm>

#include "kernels/stencil/modes.hpp"

namespace feconv {

inline constexpr unsigned mean_term = 0b111;

constexpr int derivative_count(unsigned axes) { return (axes & 1) + (axes >> 1 & 1) + (axes >> 2 & 1); }

template <class T>
constexpr T mean_square(unsigned axes) {
  return axes == mean_term ? 1 : T{1} / (derivative_count(axes) == 2 ? 3 : 9);
}

/// Whether a derivative along one of `axes` enters this component of the strain.
constexpr bool enters(unsigned axes, int component) {
  return (axes & (component < 3 ? 1U << component : mean_term ^ 1U << (component - 3))) != 0;
}

/// Whether only derivatives along `axes` enter it. A shear that is entered from outside them too is
/// *transverse*: it is the false shear that a bent voxel shows.
constexpr bool lies_within(unsigned axes, int component) { return !enters(mean_term ^ axes, component); }

constexpr int upper_triangle(int i, int j) { return i <= j ? i * (11 - i) / 2 + j : j * (11 - j) / 2 + i; }

template <class T>
using VoigtVector = std::array<T, 6>;

/// The n x n entries that couple two nodes, by rows.
template <int n>
using Block = std::array<double, std::size_t{n} * n>;

template <int n>
constexpr int transposed_entry(int k) {
  return k % n * n + k / n;
}

/// The hybrid element's stiffness for a term. The derivatives that the term lacks are left free, which
/// condenses the strains that they enter: a linear term is in plane stress, and a bilinear one in uniaxial.
constexpr Matrix6 condensed_stiffness(Matrix6 stiffness, unsigned axes) {
  double rounding = 0;
  for (int i = 0; i < 6; ++i) rounding = std::max(rounding, 1e-14 * stiffness[i][i]);
  for (int freed = 0; freed < 6; ++freed) {
    const Vector6 pivot_row = stiffness[freed];
    if (lies_within(axes, freed) || pivot_row[freed] <= rounding) continue;
    for (int i = 0; i < 6; ++i) {
      const double factor = pivot_row[i] / pivot_row[freed];
      for (int j = 0; j < 6; ++j) stiffness[i][j] -= factor * pivot_row[j];
    }
  }
  return stiffness;
}

/// What all voxels of a model share.
template <class T>
struct ElementFactors {
  /// The inverses of a voxel's edges, scaled so that the shortest edge is 1.
  Triple<T> inverse_spacing{1, 1, 1};
  /// 1 if transverse shear costs energy, and 0 in the hybrid element.
  T transverse_shear = 1;

  static ElementFactors of(Formulation formulation, const Vector3& spacing) {
    const auto inverse = [&](int axis) { return static_cast<T>(std::ranges::min(spacing) / spacing[axis]); };
    return {{inverse(0), inverse(1), inverse(2)}, formulation == Formulation::hybrid ? T{0} : T{1}};
  }
};

/// One kernel serves all three formulations, since only the values of the constants differ.
struct IsotropicTerms {
  static constexpr int components = dofs;
  static constexpr bool isotropic = true;
  static constexpr int constant_count = 4;
  /// The first so many constants are the material's own, which is all that a coarse element takes.
  static constexpr int coarse_constant_count = 2;
  /// Lame's two constants; a third of the linear terms' lambda; and the stiffness of the mode xyz in a cube.
  enum Constant { lambda, mu, linear_lambda, warping };

  template <class T>
  static constexpr T weight(unsigned /*axes*/) {
    return 1;
  }

  static constexpr std::array<double, constant_count> constants(const Matrix6& stiffness,
                                                                Formulation formulation) {
    const double lame = stiffness[0][1];
    const double shear = stiffness[3][3];
    if (formulation == Formulation::hybrid) {
      return {lame, shear, condensed_stiffness(stiffness, 0b011)[0][1] / 3,
              condensed_stiffness(stiffness, 0b001)[0][0] / 9};
    }
    const double varying = formulation == Formulation::bbar ? -2 * shear / 3 : lame;
    return {lame, shear, varying / 3, (varying + 4 * shear) / 9};
  }

  template <unsigned axes, class T>
  static FECONV_INLINE VoigtVector<T> stress(const std::array<T, constant_count>& constants,
                                             const ElementFactors<T>& factors, const VoigtVector<T>& strain) {
    const T shear = mean_square<T>(axes) * constants[mu];
    const T transverse = factors.transverse_shear * shear;
    // Adding to minus zero changes nothing, so the compiler drops the first sum.
    T dilatation = -T{0};
    FECONV_UNROLL
    for (int i = 0; i < 3; ++i) {
      if (enters(axes, i)) dilatation += strain[i];
    }
    VoigtVector<T> stress{};
    FECONV_UNROLL
    for (int i = 0; i < 3; ++i) {
      if constexpr (derivative_count(axes) == 1) {
        stress[i] = (constants[warping] - 2 * transverse) * strain[i];
      } else {
        stress[i] =
            constants[axes == mean_term ? lambda : linear_lambda] * dilatation + 2 * shear * strain[i];
      }
      stress[3 + i] = (lies_within(axes, 3 + i) ? shear : transverse) * strain[3 + i];
    }
    return stress;
  }

  /// All seven terms at once, multiplied out.
  template <class T>
  static FECONV_INLINE Modes<T> forces_in_cube(const Modes<T>& u,
                                               const std::array<T, constant_count>& constants,
                                               const ElementFactors<T>& factors) {
    const T lame = constants[lambda];
    const T shear = constants[mu];
    const T lambda_3 = constants[linear_lambda];
    const T warp = constants[warping];
    const T mu_3 = shear * (T{1} / 3);
    const T bending = lambda_3 + (2 + factors.transverse_shear) * mu_3;
    const T pressure = lame * (u.x[0] + u.y[1] + u.z[2]);
    const T twist = mu_3 * (u.yz[0] + u.xz[1] + u.xy[2]);
    const T shear_yz = shear * (u.z[1] + u.y[2]);
    const T shear_xz = shear * (u.z[0] + u.x[2]);
    const T shear_xy = shear * (u.y[0] + u.x[1]);
    return {{pressure + 2 * shear * u.x[0], shear_xy, shear_xz},
            {shear_xy, pressure + 2 * shear * u.y[1], shear_yz},
            {shear_xz, shear_yz, pressure + 2 * shear * u.z[2]},
            {bending * u.xy[0] + lambda_3 * u.yz[2], bending * u.xy[1] + lambda_3 * u.xz[2],
             twist + mu_3 * u.xy[2]},
            {bending * u.xz[0] + lambda_3 * u.yz[1], twist + mu_3 * u.xz[1],
             bending * u.xz[2] + lambda_3 * u.xy[1]},
            {twist + mu_3 * u.yz[0], bending * u.yz[1] + lambda_3 * u.xz[0],
             bending * u.yz[2] + lambda_3 * u.xy[0]},
            {warp * u.xyz[0], warp * u.xyz[1], warp * u.xyz[2]}};
  }

  /// Adds the part of the material's tensor that couples a derivative along j to one along l. `of(k)` stands
  /// for its constant k.
  template <class ConstantOf>
  static FECONV_INLINE void add_coupling(int j, int l, const ConstantOf& of, Block<dofs>& block) {
    const double shear = of(mu);
    block[3 * j + l] += of(lambda);
    block[3 * l + j] += shear;
    for (int i = 0; i < 3 && j == l; ++i) block[3 * i + i] += shear;
  }
};

/// The bbar element's stiffness for the varying terms: P C P, where P takes the dilatation out of a strain.
constexpr Matrix6 deviatoric_stiffness(Matrix6 stiffness) {
  for (Vector6& row : stiffness) {
    const double mean = (row[0] + row[1] + row[2]) / 3;
    for (int j = 0; j < 3; ++j) row[j] -= mean;
  }
  for (int j = 0; j < 6; ++j) {
    const double mean = (stiffness[0][j] + stiffness[1][j] + stiffness[2][j]) / 3;
    for (int i = 0; i < 3; ++i) stiffness[i][j] -= mean;
  }
  return stiffness;
}

/// The first 21 constants are the upper triangle of the stiffness, by rows.
template <Formulation formulation>
struct AnisotropicTerms {
  static constexpr int components = dofs;
  static constexpr bool isotropic = false;
  static constexpr int coarse_constant_count = 21;
  static constexpr bool hybrid = formulation == Formulation::hybrid;
  static constexpr bool bbar = formulation == Formulation::bbar;
  /// The bbar element adds the three rows that P changes. The hybrid one adds three triangles of plane stress
  /// and three uniaxial moduli, and two zeros that let a GPU load them four at a time.
  static constexpr int constant_count = hybrid ? 44 : (bbar ? 36 : 21);

  /// Only the hybrid element's terms have constants of their own, which carry the mean square.
  template <class T>
  static constexpr T weight(unsigned axes) {
    return hybrid ? 1 : mean_square<T>(axes);
  }

  static constexpr std::array<double, constant_count> constants(const Matrix6& stiffness,
                                                                Formulation /*same*/) {
    std::array<double, constant_count> values{};
    for (unsigned axes = hybrid ? 1 : mean_term - 1; axes <= mean_term; ++axes) {
      const Matrix6 own = hybrid ? condensed_stiffness(stiffness, axes)
                                 : (bbar && axes != mean_term ? deviatoric_stiffness(stiffness) : stiffness);
      for (int ij = 0; ij < 36; ++ij) {
        if (hybrid && !(lies_within(axes, ij / 6) && lies_within(axes, ij % 6))) continue;
        values[entry(axes, ij / 6, ij % 6)] = (hybrid ? mean_square<double>(axes) : 1) * own[ij / 6][ij % 6];
      }
    }
    return values;
  }

  template <unsigned axes, class T>
  static FECONV_INLINE VoigtVector<T> stress(const std::array<T, constant_count>& constants,
                                             const ElementFactors<T>& /*factors*/,
                                             const VoigtVector<T>& strain) {
    VoigtVector<T> stress{-T{0}, -T{0}, -T{0}, -T{0}, -T{0}, -T{0}};
    FECONV_UNROLL
    for (int i = 0; i < 6; ++i) {
      FECONV_UNROLL
      for (int j = 0; j < 6; ++j) {
        if (hybrid ? lies_within(axes, i) && lies_within(axes, j) : enters(axes, j))
          stress[i] += constants[entry(axes, i, j)] * strain[j];
      }
    }
    return stress;
  }

  template <class ConstantOf>
  static FECONV_INLINE void add_coupling(int j, int l, const ConstantOf& of, Block<dofs>& block) {
    FECONV_UNROLL
    for (int ik = 0; ik < 9; ++ik) block[ik] += of(upper_triangle(voigt(ik / 3, j), voigt(ik % 3, l)));
  }

 private:
  /// Where the entry (i, j) of a term's stiffness lies. In the hybrid element, both lie within its axes.
  static constexpr int entry(unsigned axes, int i, int j) {
    if (axes == mean_term) return upper_triangle(i, j);
    if (!hybrid) return (bbar && (i < 3 || j < 3) ? 21 : 0) + upper_triangle(i, j);
    if (derivative_count(axes) == 1) return 39 + i;
    const int normal = axes == 0b110 ? 0 : (axes == 0b101 ? 1 : 2);
    const auto position = [normal](int component) {
      return component >= 3 ? 2 : (component + 2 - normal) % 3;
    };
    return 21 + 6 * normal + voigt(position(i), position(j));
  }
};

}  // namespace feconv
