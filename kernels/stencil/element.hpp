// The element policy: all that the solver knows of the physics and of the element.
//
// The stencils, the diagonal, the loads, the strains and the coarse matrices get their formulas here and
// nowhere else. docs/method.md derives them. A voxel is scaled so that its shortest edge is 1, and forces are
// per unit of its volume.
#pragma once

#include <algorithm>
#include <type_traits>

#include "kernels/linear/nodal_vector.hpp"
#include "kernels/stencil/term_conductivity.hpp"

namespace feconv {

enum class Symmetry { isotropic, anisotropic };

/// A cube is a box with cheaper formulas.
enum class VoxelShape { cube, box };

/// The part of the policy that no material enters: small strains, and their work with stresses.
template <int n>
struct Kinematics {
  static constexpr int components = n;
  /// The places of a six-vector that a strain takes.
  static constexpr int strain_components = n == 1 ? 3 : 6;

  static constexpr int index(int component, int axis) { return strain_index(n, component, axis); }

  /// A component's derivative along an axis, under a uniform strain without rotation.
  static FECONV_INLINE double slope(const Vector6& strain, int component, int axis) {
    return (n == 1 || component == axis ? 1 : 0.5) * strain[index(component, axis)];
  }

  /// Adds to `strain` the voxel's mean strain. `quarter_over_spacing` sets the unit of length.
  static FECONV_INLINE void add_mean_strain(const Modes<double, n>& u, const Vector3& quarter_over_spacing,
                                            Vector6& strain) {
    FECONV_UNROLL
    for (int k = 0; k < 3 * n; ++k)
      strain[index(k % n, k / n)] += u.along(k / n)[k % n] * quarter_over_spacing[k / n];
  }

  /// The reverse: adds to `u` the displacement of a uniform strain.
  static FECONV_INLINE void add_displacement(const Vector6& strain, const Vector3& spacing,
                                             Modes<double, n>& u) {
    FECONV_UNROLL
    for (int k = 0; k < 3 * n; ++k) u.along(k / n)[k % n] += 4 * spacing[k / n] * slope(strain, k % n, k / n);
  }

  /// Four times the force with which a corner holds a uniform stress.
  static FECONV_INLINE NodeValues<double, n> corner_force(const Vector6& stress, int corner,
                                                          const Vector3& inverse_spacing) {
    NodeValues<double, n> force{};
    FECONV_UNROLL
    for (int k = 0; k < 3 * n; ++k)
      force[k / 3] += corner_sign(corner, k % 3) * inverse_spacing[k % 3] * stress[index(k / 3, k % 3)];
    return force;
  }
};

struct Elasticity : Kinematics<dofs> {
  /// Eight times the voxel's mean rotation.
  static FECONV_INLINE Vector3 rotation(const Modes<double>& u, const Vector3& inverse_spacing) {
    const Vector3& scale = inverse_spacing;
    return {scale[1] * u.y[2] - scale[2] * u.z[1], scale[2] * u.z[0] - scale[0] * u.x[2],
            scale[0] * u.x[1] - scale[1] * u.y[0]};
  }
};

/// The trilinear hexahedron, with the stiffness that `Terms` gives to each term of its gradient. It is linear
/// in its constants, so a voxel's modulus scales them.
template <class Terms, VoxelShape shape>
struct VoxelElement : Kinematics<Terms::components> {
  static constexpr int n = Terms::components;
  using Kinematics<n>::index;

  static constexpr bool isotropic = Terms::isotropic;
  static constexpr bool has_cube_formulas = isotropic && shape == VoxelShape::cube;
  static constexpr int constant_count = Terms::constant_count;
  static constexpr int coarse_constant_count = Terms::coarse_constant_count;

  template <class T>
  using Constants = std::array<T, constant_count>;

  static constexpr Constants<double> constants(const Matrix6& stiffness, Formulation formulation) {
    Constants<double> values = Terms::constants(stiffness, formulation);
    for (double& value : values) value *= constant_scale;
    return values;
  }

  /// The element matrix, between modes.
  template <class T>
  static FECONV_INLINE Modes<T, n> forces(const Modes<T, n>& u, const Constants<T>& constants,
                                          const ElementFactors<T>& factors) {
    if constexpr (has_cube_formulas) {
      return Terms::forces_in_cube(u, constants, factors);
    } else {
      return forces_in_box(u, constants, factors);
    }
  }

  /// The same between a voxel's two ends, as the GPU's stencil has them. Adds to the forces on the left one,
  /// and returns those on the right.
  template <class T>
  static FECONV_INLINE VoxelEnd<T, n> forces_on_ends(const VoxelEnd<T, n>& left, const VoxelEnd<T, n>& right,
                                                     const Constants<T>& constants,
                                                     const ElementFactors<T>& factors,
                                                     VoxelEnd<T, n>& on_left) {
    if constexpr (n == 1 && has_cube_formulas) {
      return Terms::forces_on_ends(left, right, constants, on_left);
    } else {
      const Modes<T, n> f = forces(modes_between(left, right), constants, factors);
      VoxelEnd<T, n> on_right;
      FECONV_UNROLL
      for (int c = 0; c < n; ++c) {
        on_left.ss[c] -= f.x[c];
        on_left.sd[c] += f.z[c] - f.xz[c];
        on_left.ds[c] += f.y[c] - f.xy[c];
        on_left.dd[c] += f.yz[c] - f.xyz[c];
        on_right.ss[c] = f.x[c];
        on_right.sd[c] = f.z[c] + f.xz[c];
        on_right.ds[c] = f.y[c] + f.xy[c];
        on_right.dd[c] = f.yz[c] + f.xyz[c];
      }
      return on_right;
    }
  }

  /// Hooke's law, or Fourier's without its sign.
  static FECONV_INLINE Vector6 stress(const Constants<double>& constants, const Vector6& strain) {
    Vector6 values = Terms::template stress<mean_term, double>(constants, {}, strain);
    for (double& value : values) value /= constant_scale;
    return values;
  }

  /// The element matrix's diagonal, as the mean over the corners. Those of a crystal differ in the signs of a
  /// few small terms, which a smoother can do without.
  static FECONV_INLINE NodeValues<double, n> diagonal(const Constants<double>& constants,
                                                      const ElementFactors<double>& factors) {
    NodeValues<double, n> entries{};
    add_diagonal_terms<mean_term>(constants, factors, entries);
    return entries;
  }

  /// Adds one term of a fully integrated coarse element's block between two corners: that of the derivative
  /// of the first one's shape function along the axis j, and the second's along l. Their product, times the
  /// constant k, integrates to scale * integral(k).
  template <class Integral>
  static FECONV_INLINE void add_coarse_term(int j, int l, double scale, const Integral& integral,
                                            Block<n>& block) {
    const double factor = scale / constant_scale;
    Terms::add_coupling(
        j, l, [&](int constant) { return factor * integral(constant); }, block);
  }

 private:
  /// Each of the two gradients in the energy is a quarter of a mode. The constants carry both quarters.
  static constexpr double constant_scale = 1.0 / 16;

  /// Adds the shares of the term `axes`, and of all terms with a lower mask.
  template <unsigned axes>
  static FECONV_INLINE void add_diagonal_terms(const Constants<double>& constants,
                                               const ElementFactors<double>& factors,
                                               NodeValues<double, n>& entries) {
    FECONV_ROLLED
    for (int k = 0; k < 3 * n; ++k) {
      if ((axes >> k % 3 & 1) == 0) continue;
      const int component = index(k / 3, k % 3);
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
                                     const Triple<const NodeValues<T, n>*>& modes,
                                     const Triple<NodeValues<T, n>*>& forces) {
    VoigtVector<T> strain{-T{0}, -T{0}, -T{0}, -T{0}, -T{0}, -T{0}};
    FECONV_UNROLL
    for (int j = 0; j < 3; ++j) {
      if ((axes >> j & 1) == 0) continue;
      FECONV_UNROLL
      for (int i = 0; i < n; ++i) strain[index(i, j)] += factors.inverse_spacing[j] * (*modes[j])[i];
    }
    const VoigtVector<T> stress = Terms::template stress<axes, T>(constants, factors, strain);
    FECONV_UNROLL
    for (int j = 0; j < 3; ++j) {
      if ((axes >> j & 1) == 0) continue;
      FECONV_UNROLL
      for (int i = 0; i < n; ++i)
        (*forces[j])[i] += Terms::template weight<T>(axes) * factors.inverse_spacing[j] * stress[index(i, j)];
    }
  }

  template <class T>
  static FECONV_INLINE Modes<T, n> forces_in_box(const Modes<T, n>& u, const Constants<T>& constants,
                                                 const ElementFactors<T>& factors) {
    const NodeValues<T, n> zero = minus_zeros<T, n>();
    Modes<T, n> f{zero, zero, zero, zero, zero, zero, zero};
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

/// Which VoxelElement a model has.
struct ElementKind {
  Symmetry symmetry = Symmetry::isotropic;
  VoxelShape shape = VoxelShape::cube;
  Formulation formulation = Formulation::full;
  Physics physics = Physics::elasticity;
};

template <int n, VoxelShape shape>
using IsotropicElement =
    VoxelElement<std::conditional_t<n == 1, ConductivityTerms<true>, IsotropicTerms>, shape>;

template <int n, Formulation formulation>
using AnisotropicElement =
    VoxelElement<std::conditional_t<n == 1, ConductivityTerms<false>, AnisotropicTerms<formulation>>,
                 VoxelShape::box>;

template <int n>
inline constexpr int most_constants = AnisotropicElement<n, Formulation::hybrid>::constant_count;

// In each of these, n is the number of components that the kind's physics has.

/// Returns work(element), for a policy that has this kind's `stress` and `add_coarse_term`. Those are the
/// same in all formulations, so there is less to compile.
template <int n, class Work>
constexpr auto with_material_law(const ElementKind& kind, const Work& work) {
  if (kind.symmetry == Symmetry::anisotropic) return work(AnisotropicElement<n, Formulation::full>());
  return work(IsotropicElement<n, VoxelShape::box>());
}

/// Returns work(element), for the policy of that kind. Cubes are taken as boxes.
template <int n, class Work>
constexpr auto with_element(const ElementKind& kind, const Work& work) {
  if constexpr (n == dofs) {
    if (kind.symmetry == Symmetry::anisotropic && kind.formulation == Formulation::bbar)
      return work(AnisotropicElement<n, Formulation::bbar>());
    if (kind.symmetry == Symmetry::anisotropic && kind.formulation == Formulation::hybrid)
      return work(AnisotropicElement<n, Formulation::hybrid>());
  }
  return with_material_law<n>(kind, work);
}

/// The same with the cube's own formulas, for the kernels of an iteration.
template <int n, class Work>
constexpr auto with_fastest_element(const ElementKind& kind, const Work& work) {
  if (kind.symmetry == Symmetry::isotropic && kind.shape == VoxelShape::cube)
    return work(IsotropicElement<n, VoxelShape::cube>());
  return with_element<n>(kind, work);
}

/// The same for the host, in either physics.
template <class Work>
auto with_any_element(const ElementKind& kind, const Work& work) {
  return with_components(kind.physics, [&]<int n>() { return with_element<n>(kind, work); });
}

inline int constant_count(const ElementKind& kind) {
  return with_any_element(kind, [](auto element) { return decltype(element)::constant_count; });
}

}  // namespace feconv
