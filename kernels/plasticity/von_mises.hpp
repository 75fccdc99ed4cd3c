// Von Mises's law with isotropic hardening, by radial return.
#pragma once

#include "kernels/plasticity/law.hpp"

namespace feconv::plasticity {

struct VonMises {
  static constexpr std::string_view name = "von_mises";
  static constexpr std::array<Parameter, 2> parameters{{{"yield"}, {"hardening", false}}};
  static constexpr bool takes_curve = true;
  /// After the direction: the shear modulus that is lost in all directions, and what more is lost along it.
  enum Word { lost_shear = 5, lost_along, words };

  static FECONV_INLINE Projection<words> project(const LawConstants& material, const Vector6& trial,
                                                 double accumulated) {
    const Invariants stress(trial);
    const double elastic = 3 * material.shear;
    // The yield stress is a line in the flow of this step, which is the gain in equivalent plastic strain.
    double hardening = material.parameters[1];
    double yield = material.parameters[0] + hardening * accumulated;
    // On a curve it is the first segment at whose end the stress has fallen under it. The last one is flat.
    for (int k = 0; k < material.curve_points; ++k) {
      const bool last = k + 1 == material.curve_points;
      const CurvePoint from = material.curve[k];
      const CurvePoint to = last ? CurvePoint{from[0] + 1, from[1]} : material.curve[k + 1];
      hardening = (to[1] - from[1]) / (to[0] - from[0]);
      yield = from[1] + hardening * (accumulated - from[0]);
      if (to[0] > accumulated && stress.von_mises - elastic * (to[0] - accumulated) <= to[1]) break;
    }
    Projection<words> result;
    if (stress.von_mises <= yield) return result;
    const double share = elastic / (elastic + hardening);
    const double lost = share * (1 - yield / stress.von_mises);
    result.yields = true;
    FECONV_UNROLL
    for (int k = 0; k < 6; ++k) result.relief[k] = lost * stress.deviator[k];
    stress.store_direction(result.softening);
    result.softening[lost_shear] = static_cast<float>(material.shear * lost);
    result.softening[lost_along] = static_cast<float>(elastic * (share - lost));
    return result;
  }

  template <class T>
  static FECONV_INLINE Tensor<T> soften(const std::array<T, words>& softening, const Tensor<T>& strain) {
    const Tensor<T> direction = stored_direction(softening);
    const T along = softening[lost_along] * work(direction, strain);
    Tensor<T> relief = isotropic_stress<T>(0, softening[lost_shear], strain);
    FECONV_UNROLL
    for (int k = 0; k < 6; ++k) relief[k] += along * direction[k];
    return relief;
  }
};

}  // namespace feconv::plasticity
