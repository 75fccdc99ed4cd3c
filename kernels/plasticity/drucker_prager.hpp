// Drucker and Prager's cone, through the strengths in uniaxial tension and compression. It does not harden.
#pragma once

#include "kernels/plasticity/law.hpp"

namespace feconv::plasticity {

/// The cone is: von Mises stress + friction * mean stress = cohesion.
struct DruckerPrager {
  static constexpr std::string_view name = "drucker_prager";
  static constexpr std::array<Parameter, 2> parameters{{{"tension"}, {"compression"}}};
  static constexpr bool takes_curve = false;
  /// After the direction: the shear and the bulk modulus that are lost, what more is lost along the
  /// direction, and what couples that with a change of volume.
  enum Word { lost_shear = 5, lost_bulk, lost_along, coupling, words };

  static FECONV_INLINE Projection<words> project(const LawConstants& material, const Vector6& trial,
                                                 double /*accumulated*/) {
    const double tension = material.parameters[0];
    const double compression = material.parameters[1];
    const double friction = 3 * (compression - tension) / (compression + tension);
    const double cohesion = 2 * compression * tension / (compression + tension);
    const Invariants stress(trial);
    const double excess = stress.von_mises + friction * stress.mean - cohesion;
    Projection<words> result;
    if (excess <= 0) return result;
    result.yields = true;

    // By so much a unit of flow lowers von Mises's stress, and the mean stress.
    const double shearing = 3 * material.shear;
    const double dilating = material.bulk * friction;
    const double stiffness = shearing + dilating * friction;
    const double flow = excess / stiffness;
    if (friction != 0 && shearing * flow >= stress.von_mises) {
      // At the apex no stiffness is left.
      result.relief = trial;
      for (int k = 0; k < 3; ++k) result.relief[k] -= cohesion / friction;
      result.softening[lost_shear] = static_cast<float>(material.shear);
      result.softening[lost_bulk] = static_cast<float>(material.bulk);
      return result;
    }
    const double lost = shearing * flow / stress.von_mises;
    FECONV_UNROLL
    for (int k = 0; k < 6; ++k) result.relief[k] = lost * stress.deviator[k] + (k < 3 ? dilating * flow : 0);
    stress.store_direction(result.softening);
    result.softening[lost_shear] = static_cast<float>(material.shear * lost);
    result.softening[lost_bulk] = static_cast<float>(dilating * dilating / stiffness);
    result.softening[lost_along] = static_cast<float>(shearing * (shearing / stiffness - lost));
    result.softening[coupling] = static_cast<float>(shearing * dilating / stiffness);
    return result;
  }

  template <class T>
  static FECONV_INLINE Tensor<T> soften(const std::array<T, words>& softening, const Tensor<T>& strain) {
    const Tensor<T> direction = stored_direction(softening);
    const T stretch = work(direction, strain);
    const T along = softening[lost_along] * stretch + softening[coupling] * trace(strain);
    Tensor<T> relief = isotropic_stress(softening[lost_bulk], softening[lost_shear], strain);
    FECONV_UNROLL
    for (int k = 0; k < 6; ++k)
      relief[k] += along * direction[k] + (k < 3 ? softening[coupling] * stretch : 0);
    return relief;
  }
};

}  // namespace feconv::plasticity
