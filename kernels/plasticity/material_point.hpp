// A Gauss point of a voxel that can yield: of one solid, or of a laminate of two.
//
// A solid's stress is its elastic stiffness times its strain, less its *eigenstress*, which is that
// stiffness times the plastic strain. So the elastic stencil stays as it is, and a point only corrects it.
#pragma once

#include "kernels/plasticity/laws.hpp"

namespace feconv::plasticity {

struct PointState {
  Vector6 eigenstress{};
  /// The equivalent plastic strain, summed over all steps.
  double accumulated = 0;
};

/// What one step makes of a point with so many solids.
template <int laminae, int words>
struct PointUpdate {
  bool yields = false;
  std::array<PointState, laminae> states{};
  /// The point's own, and the derivative of that.
  Vector6 eigenstress{};
  std::array<float, words> softening{};
};

FECONV_INLINE Vector6 trial_stress(const LawConstants& material, const Vector6& strain,
                                   const PointState& state) {
  Vector6 stress = isotropic_stress(material.bulk, material.shear, strain);
  FECONV_UNROLL
  for (int k = 0; k < 6; ++k) stress[k] -= state.eigenstress[k];
  return stress;
}

/// Adds to a state the flow that gave its present eigenstress, from that of `before`.
FECONV_INLINE void accumulate_flow(const LawConstants& material, const PointState& before,
                                   PointState& state) {
  Vector6 relief = state.eigenstress;
  for (int k = 0; k < 6; ++k) relief[k] -= before.eigenstress[k];
  state.accumulated += equivalent_strain(isotropic_strain(material.bulk, material.shear, relief));
}

/// A solid that fills its voxel, or shares it with the void.
template <class Law>
struct SolidPoint {
  static constexpr int laminae = 1;
  static constexpr int words = Law::words;

  LawConstants material;

  /// The strain is without its thermal part. The state's accumulated strain is left as it was.
  [[nodiscard]] FECONV_INLINE PointUpdate<laminae, words> update(
      const Vector6& strain, const std::array<PointState, laminae>& states) const {
    const Projection<words> step =
        Law::project(material, trial_stress(material, strain, states[0]), states[0].accumulated);
    PointUpdate<laminae, words> result{step.yields, states, states[0].eigenstress, step.softening};
    FECONV_UNROLL
    for (int k = 0; k < 6; ++k) result.eigenstress[k] += step.relief[k];
    result.states[0].eigenstress = result.eigenstress;
    return result;
  }

  [[nodiscard]] FECONV_INLINE const LawConstants& constants(int /*lamina*/) const { return material; }

  template <class T>
  static FECONV_INLINE Tensor<T> soften(const std::array<T, words>& softening, const Tensor<T>& strain) {
    return Law::soften(softening, strain);
  }
};

}  // namespace feconv::plasticity
