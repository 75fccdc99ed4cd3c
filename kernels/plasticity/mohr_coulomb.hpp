// Mohr and Coulomb's pyramid, through the strengths in uniaxial tension and compression. It does not harden.
#pragma once

#include "kernels/plasticity/principal_axes.hpp"

namespace feconv::plasticity {

/// A face is: largest principal stress / tension - least / compression = 1. The trial stress keeps its
/// principal axes, and returns to a face, an edge or the apex.
struct MohrCoulomb {
  static constexpr std::string_view name = "mohr_coulomb";
  static constexpr std::array<Parameter, 2> parameters{{{"tension"}, {"compression"}}};
  static constexpr bool takes_curve = false;
  /// The principal axes, and along those the 3 x 3 normal stiffness and the three shear moduli that are lost.
  enum Word { first_axis = 0, lost_normal = 9, lost_shear = 15, words = 18 };

  static FECONV_INLINE Projection<words> project(const LawConstants& material, const Vector6& trial,
                                                 double /*accumulated*/) {
    const double upper = material.parameters[1] / (material.parameters[0] + material.parameters[1]);
    const double lower = 1 - upper;
    const double cohesion = upper * material.parameters[0];
    Projection<words> result;
    // No principal stress is further from the mean than two thirds of von Mises's.
    const Invariants bound(trial);
    if ((upper - lower) * bound.mean + bound.von_mises * (2.0 / 3) <= cohesion) return result;
    const PrincipalStresses principal(trial);
    const Vector3& before = principal.values;
    if (upper * before[0] - lower * before[2] <= cohesion) return result;
    result.yields = true;

    Return step = return_along({upper, 0, -lower}, cohesion, material, before);
    // Two principal stresses that would change places meet on an edge instead.
    const bool upper_pair = lower * (before[0] - before[1]) < upper * (before[1] - before[2]);
    if (upper_pair && step.stress[0] < step.stress[1]) {
      step = return_along({upper / 2, upper / 2, -lower}, cohesion, material, before);
      step.join(0, 1, material.shear);
    } else if (!upper_pair && step.stress[1] < step.stress[2]) {
      step = return_along({upper, -lower / 2, -lower / 2}, cohesion, material, before);
      step.join(1, 2, material.shear);
    }
    if (step.stress[0] < step.stress[2] && upper != lower) {
      const double apex = cohesion / (upper - lower);
      const double lame = material.bulk - material.shear * (2.0 / 3);
      const double normal = lame + 2 * material.shear;
      step = {{apex, apex, apex}, {normal, normal, normal, lame, lame, lame}};
    }

    const Vector3& after = step.stress;
    result.relief =
        from_axes<double>(principal.axes, {before[0] - after[0], before[1] - after[1], before[2] - after[2]});
    FECONV_UNROLL
    for (int k = 0; k < 9; ++k)
      result.softening[first_axis + k] = static_cast<float>(principal.axes[k / 3][k % 3]);
    FECONV_UNROLL
    for (int k = 0; k < 6; ++k) result.softening[lost_normal + k] = static_cast<float>(step.lost[k]);
    FECONV_UNROLL
    for (int k = 0; k < 3; ++k) {
      // A shear turns the axes, and meets what is left of the gap between their stresses.
      const double gap = before[(k + 1) % 3] - before[(k + 2) % 3];
      const double left = gap == 0 ? 0 : (after[(k + 1) % 3] - after[(k + 2) % 3]) / gap;
      result.softening[lost_shear + k] =
          static_cast<float>(material.shear * (1 - fmin(1.0, fmax(left, 0.0))));
    }
    return result;
  }

  template <class T>
  static FECONV_INLINE Tensor<T> soften(const std::array<T, words>& softening, const Tensor<T>& strain) {
    Axes<T> axes{};
    FECONV_UNROLL
    for (int k = 0; k < 9; ++k) axes[k / 3][k % 3] = softening[first_axis + k];
    const Tensor<T> turned =
        along_axes(axes, {strain[0], strain[1], strain[2], strain[3] / 2, strain[4] / 2, strain[5] / 2});
    Tensor<T> relief{};
    FECONV_UNROLL
    for (int k = 0; k < 9; ++k) relief[k / 3] += softening[lost_normal + voigt(k / 3, k % 3)] * turned[k % 3];
    FECONV_UNROLL
    for (int k = 0; k < 3; ++k) relief[3 + k] = 2 * softening[lost_shear + k] * turned[3 + k];
    return from_axes(axes, relief);
  }

 private:
  /// Along the principal axes.
  struct Return {
    Vector3 stress;
    /// A symmetric 3 x 3 matrix, in Voigt's order.
    Vector6 lost;

    /// Makes two stresses equal, so that their difference meets no stiffness.
    FECONV_INLINE void join(int i, int j, double shear) {
      stress[i] = stress[j] = (stress[i] + stress[j]) / 2;
      lost[i] += shear;
      lost[j] += shear;
      lost[voigt(i, j)] -= shear;
    }
  };

  /// To the plane: normal . stress = cohesion.
  static FECONV_INLINE Return return_along(const Vector3& normal, double cohesion,
                                           const LawConstants& material, const Vector3& trial) {
    const Vector6 flow{normal[0], normal[1], normal[2]};
    const Vector6 relief = isotropic_stress(material.bulk, material.shear, flow);
    const double compliance = 1 / work(relief, flow);
    const double amount = compliance * (work({trial[0], trial[1], trial[2]}, flow) - cohesion);
    Return step{};
    FECONV_UNROLL
    for (int k = 0; k < 3; ++k) {
      step.stress[k] = trial[k] - amount * relief[k];
      step.lost[k] = compliance * relief[k] * relief[k];
      step.lost[3 + k] = compliance * relief[(k + 1) % 3] * relief[(k + 2) % 3];
    }
    return step;
  }
};

}  // namespace feconv::plasticity
