// The element policy: all that the solver knows of the physics and of the element.
//
// The stencils, the diagonal, the loads, the strains and the coarse matrices get their formulas here and
// nowhere else. docs/method.md derives them. A voxel is scaled so that its shortest edge is 1, and forces are
// per unit of its volume.
#pragma once

#include <algorithm>
#include <type_traits>

#include "kernels/stencil/term_stiffness.hpp"

namespace feconv {

enum class Symmetry { isotropic, anisotropic };

/// A cube is a box with cheaper formulas.
enum class VoxelShape { cube, box };

/// The dofs x dofs entries that couple two nodes, by rows.
inline constexpr int block_entries = dofs * dofs;
using Block = std::array<double, block_entries>;

constexpr int transposed_entry(int k) { return k % dofs * dofs + k / dofs; }

/// The part of the policy that no material enters: small strains, and their work with stresses.
struct Elasticity {
  static constexpr int components = dofs;

  /// Adds to `strain` the voxel's mean strain. `quarter_over_spacing` sets the unit of length.
  static FECONV_INLINE void add_mean_strain(const Modes<double>& u, const Vector3& quarter_over_spacing,
                                            Vector6& strain) {
    FECONV_UNROLL
    for (int k = 0; k < 9; ++k)
      strain[voigt(k % 3, k / 3)] += u.along(k / 3)[k % 3] * quarter_over_spacing[k / 3];
  }

  /// The reverse: adds to `u` the displacement of a uniform strain, without rotation.
  static FECONV_INLINE void add_displacement(const Vector6& strain, const Vector3& spacing,
                                             Modes<double>& u) {
    FECONV_UNROLL
    for (int k = 0; k < 9; ++k)
      u.along(k / 3)[k % 3] += (k % 3 == k / 3 ? 4 : 2) * spacing[k / 3] * strain[voigt(k % 3, k / 3)];
  }

  /// Eight times the voxel's mean rotation.
  static FECONV_INLINE Vector3 rotation(const Modes<double>& u, const Vector3& inverse_spacing) {
    const Vector3& scale = inverse_spacing;
    return {scale[1] * u.y[2] - scale[2] * u.z[1], scale[2] * u.z[0] - scale[0] * u.x[2],
            scale[0] * u.x[1] - scale[1] * u.y[0]};
  }

  /// Four times the force with which a corner holds a uniform stress.
  static FECONV_INLINE NodeValues<double> corner_force(const Vector6& stress, int corner,
                                                       const Vector3& inverse_spacing) {
    NodeValues<double> force{};
    FECONV_UNROLL
    for (int k = 0; k < 9; ++k)
      force[k / 3] += corner_sign(corner, k % 3) * inverse_spacing[k % 3] * stress[voigt(k / 3, k % 3)];
    return force;
  }
};

/// The trilinear hexahedron, with the stiffness that `Terms` gives to each term of its gradient. It is linear
/// in its constants, so a voxel's modulus scales them.
template <class Terms, VoxelShape shape>
struct ElasticElement : Elasticity {
  static constexpr bool isotropic = std::is_same_v<Terms, IsotropicTerms>;
  static constexpr bool has_cube_formulas = isotropic && shape == VoxelShape::cube;
  static constexpr int constant_count = Terms::constant_count;
  /// The first so many constants are the material's own stiffness, which is all that a coarse element takes.
  static constexpr int coarse_constant_count = isotropic ? 2 : 21;
  template <class T>
  using Constants = std::array<T, constant_count>;

  static constexpr Constants<double> constants(const Matrix6& stiffness, Formulation formulation) {
    Constants<double> values = Terms::constants(stiffness, formulation);
    for (double& value : values) value *= constant_scale;
    return values;
  }

  /// The element matrix, between modes.
  template <class T>
  static FECONV_INLINE Modes<T> forces(const Modes<T>& u, const Constants<T>& constants,
                                       const ElementFactors<T>& factors) {
    if constexpr (has_cube_formulas) {
      return forces_in_cube(u, constants, factors.transverse_shear);
    } else {
      return forces_in_box(u, constants, factors);
    }
  }

  /// Hooke's law.
  static FECONV_INLINE Vector6 stress(const Constants<double>& constants, const Vector6& strain) {
    Vector6 values = Terms::template stress<mean_term, double>(constants, {}, strain);
    for (double& value : values) value /= constant_scale;
    return values;
  }

  /// The element matrix's diagonal, as the mean over the corners. Those of a crystal differ in the signs of a
  /// few small terms, which a smoother can do without.
  static FECONV_INLINE NodeValues<double> diagonal(const Constants<double>& constants,
                                                   const ElementFactors<double>& factors) {
    NodeValues<double> entries{};
    add_diagonal_terms<mean_term>(constants, factors, entries);
    return entries;
  }

  /// Adds one term of a fully integrated coarse element's block between two corners: that of the derivative
  /// of the first one's shape function along the axis j, and the second's along l. Their product, times the
  /// constant k, integrates to scale * integral(k).
  template <class Integral>
  static FECONV_INLINE void add_coarse_term(int j, int l, double scale, const Integral& integral,
                                            Block& block) {
    const double factor = scale / constant_scale;
    if constexpr (isotropic) {
      const double shear = factor * integral(Terms::mu);
      block[3 * j + l] += factor * integral(Terms::lambda);
      block[3 * l + j] += shear;
      for (int i = 0; i < 3 && j == l; ++i) block[3 * i + i] += shear;
    } else {
      FECONV_UNROLL
      for (int ik = 0; ik < 9; ++ik)
        block[ik] += factor * integral(upper_triangle(voigt(ik / 3, j), voigt(ik % 3, l)));
    }
  }

 private:
  /// Each of the two gradients in the energy is a quarter of a mode. The constants carry both quarters.
  static constexpr double constant_scale = 1.0 / 16;

  template <class T>
  static FECONV_INLINE Modes<T> forces_in_cube(const Modes<T>& u, const Constants<T>& constants,
                                               T transverse_shear) {
    const T lambda = constants[Terms::lambda];
    const T mu = constants[Terms::mu];
    const T lambda_3 = constants[Terms::linear_lambda];
    const T warping = constants[Terms::warping];
    const T mu_3 = mu * (T{1} / 3);
    const T bending = lambda_3 + (2 + transverse_shear) * mu_3;
    const T pressure = lambda * (u.x[0] + u.y[1] + u.z[2]);
    const T twist = mu_3 * (u.yz[0] + u.xz[1] + u.xy[2]);
    const T shear_yz = mu * (u.z[1] + u.y[2]);
    const T shear_xz = mu * (u.z[0] + u.x[2]);
    const T shear_xy = mu * (u.y[0] + u.x[1]);
    return {{pressure + 2 * mu * u.x[0], shear_xy, shear_xz},
            {shear_xy, pressure + 2 * mu * u.y[1], shear_yz},
            {shear_xz, shear_yz, pressure + 2 * mu * u.z[2]},
            {bending * u.xy[0] + lambda_3 * u.yz[2], bending * u.xy[1] + lambda_3 * u.xz[2],
             twist + mu_3 * u.xy[2]},
            {bending * u.xz[0] + lambda_3 * u.yz[1], twist + mu_3 * u.xz[1],
             bending * u.xz[2] + lambda_3 * u.xy[1]},
            {twist + mu_3 * u.yz[0], bending * u.yz[1] + lambda_3 * u.xz[0],
             bending * u.yz[2] + lambda_3 * u.xy[0]},
            {warping * u.xyz[0], warping * u.xyz[1], warping * u.xyz[2]}};
  }

  /// Adds the shares of the term `axes`, and of all terms with a lower mask.
  template <unsigned axes>
  static FECONV_INLINE void add_diagonal_terms(const Constants<double>& constants,
                                               const ElementFactors<double>& factors,
                                               NodeValues<double>& entries) {
    FECONV_ROLLED
    for (int k = 0; k < 9; ++k) {
      if ((axes >> k % 3 & 1) == 0) continue;
      const int component = voigt(k / 3, k % 3);
      Vector6 strain{};
      strain[component] = Terms::template weight<double>(axes) * factors.inverse_spacing[k % 3] *
                          factors.inverse_spacing[k % 3];
      entries[k / 3] += Terms::template stress<axes, double>(constants, factors, strain)[component];
    }
    if constexpr (axes > 1) add_diagonal_terms<axes - 1>(constants, factors, entries);
  }

  /// One of the seven terms. Its derivative along each of `axes` is a mode; the forces go back to the same
  /// modes.
  template <unsigned axes, class T>
  static FECONV_INLINE void add_term(const Constants<T>& constants, const ElementFactors<T>& factors,
                                     const Triple<const Triple<T>*>& modes,
                                     const Triple<Triple<T>*>& forces) {
    VoigtVector<T> strain{-T{0}, -T{0}, -T{0}, -T{0}, -T{0}, -T{0}};
    FECONV_UNROLL
    for (int j = 0; j < 3; ++j) {
      if ((axes >> j & 1) == 0) continue;
      FECONV_UNROLL
      for (int i = 0; i < 3; ++i) strain[voigt(i, j)] += factors.inverse_spacing[j] * (*modes[j])[i];
    }
    const VoigtVector<T> stress = Terms::template stress<axes, T>(constants, factors, strain);
    FECONV_UNROLL
    for (int j = 0; j < 3; ++j) {
      if ((axes >> j & 1) == 0) continue;
      FECONV_UNROLL
      for (int i = 0; i < 3; ++i)
        (*forces[j])[i] += Terms::template weight<T>(axes) * factors.inverse_spacing[j] * stress[voigt(i, j)];
    }
  }

  template <class T>
  static FECONV_INLINE Modes<T> forces_in_box(const Modes<T>& u, const Constants<T>& constants,
                                              const ElementFactors<T>& factors) {
    const Triple<T> zero{-T{0}, -T{0}, -T{0}};
    Modes<T> f{zero, zero, zero, zero, zero, zero, zero};
    add_term<0b111, T>(constants, factors, {&u.x, &u.y, &u.z}, {&f.x, &f.y, &f.z});
    add_term<0b110, T>(constants, factors, {nullptr, &u.xy, &u.xz}, {nullptr, &f.xy, &f.xz});
    add_term<0b101, T>(constants, factors, {&u.xy, nullptr, &u.yz}, {&f.xy, nullptr, &f.yz});
    add_term<0b011, T>(constants, factors, {&u.xz, &u.yz, nullptr}, {&f.xz, &f.yz, nullptr});
    add_term<0b001, T>(constants, factors, {&u.xyz, nullptr, nullptr}, {&f.xyz, nullptr, nullptr});
    add_term<0b010, T>(constants, factors, {nullptr, &u.xyz, nullptr}, {nullptr, &f.xyz, nullptr});
    add_term<0b100, T>(constants, factors, {nullptr, nullptr, &u.xyz}, {nullptr, nullptr, &f.xyz});
    return f;
  }
};

inline VoxelShape shape_of(const Vector3& spacing) {
  return spacing[0] == spacing[1] && spacing[0] == spacing[2] ? VoxelShape::cube : VoxelShape::box;
}

/// What turns the element's forces into those of a voxel with these edges, if its constants are in that unit.
inline double element_force_unit(double stress_unit, const Vector3& spacing) {
  const double shortest = std::min({spacing[0], spacing[1], spacing[2]});
  return stress_unit * spacing[0] * (spacing[1] / shortest) * (spacing[2] / shortest);
}

/// Which ElasticElement a model has.
struct ElementKind {
  Symmetry symmetry = Symmetry::isotropic;
  VoxelShape shape = VoxelShape::cube;
  Formulation formulation = Formulation::full;
};

template <Formulation formulation>
using AnisotropicElement = ElasticElement<AnisotropicTerms<formulation>, VoxelShape::box>;

inline constexpr int most_constants = AnisotropicElement<Formulation::hybrid>::constant_count;

/// Returns work(element), for a policy that has this kind's `stress` and `add_coarse_term`. Those are the
/// same in all formulations, so there is less to compile.
template <class Work>
constexpr auto with_hookes_law(const ElementKind& kind, const Work& work) {
  if (kind.symmetry == Symmetry::anisotropic) return work(AnisotropicElement<Formulation::full>());
  return work(ElasticElement<IsotropicTerms, VoxelShape::box>());
}

/// Returns work(element), for the policy of that kind. Cubes are taken as boxes.
template <class Work>
constexpr auto with_element(const ElementKind& kind, const Work& work) {
  if (kind.symmetry == Symmetry::anisotropic && kind.formulation == Formulation::bbar)
    return work(AnisotropicElement<Formulation::bbar>());
  if (kind.symmetry == Symmetry::anisotropic && kind.formulation == Formulation::hybrid)
    return work(AnisotropicElement<Formulation::hybrid>());
  return with_hookes_law(kind, work);
}

/// The same with the cube's own formulas, for the kernels of an iteration.
template <class Work>
constexpr auto with_fastest_element(const ElementKind& kind, const Work& work) {
  if (kind.symmetry == Symmetry::isotropic && kind.shape == VoxelShape::cube)
    return work(ElasticElement<IsotropicTerms, VoxelShape::cube>());
  return with_element(kind, work);
}

constexpr int constant_count(const ElementKind& kind) {
  return with_element(kind, [](auto element) { return decltype(element)::constant_count; });
}

}  // namespace feconv
