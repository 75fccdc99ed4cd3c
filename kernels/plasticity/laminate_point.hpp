// A Gauss point of a voxel that two solids share. Each lamina has its own strain and state.
//
// The laminae's strains differ by a *jump*, which keeps their tractions equal. It is linear in the point's
// strain, and in the *mismatch*: the first one's eigenstress less the second's. Those follow from the jump in
// turn, so Newton's method finds the mismatch.
#pragma once

#include "kernels/plasticity/material_point.hpp"

namespace feconv::plasticity {

/// How the laminae are joined.
struct LaminateBond {
  std::array<double, 2> shares;
  /// The jump for a unit strain of the point in each column, and for a unit mismatch over `mismatch_scale`.
  const Matrix6* strain_jump;
  const Matrix6* mismatch_jump;
  double mismatch_scale;

  /// How much of the jump a lamina's strain has beyond the point's.
  [[nodiscard]] FECONV_INLINE double part(int lamina) const { return lamina == 0 ? shares[1] : -shares[0]; }

  [[nodiscard]] FECONV_INLINE Vector6 jump_of(const Vector6& mismatch) const {
    return plus({}, mismatch_scale, times(*mismatch_jump, mismatch));
  }

  /// The point's eigenstress, from those of the laminae.
  [[nodiscard]] FECONV_INLINE Vector6 mix(const Vector6& first, const Vector6& second) const {
    Vector6 mixed = plus(plus({}, shares[0], first), shares[1], second);
    FECONV_ROLLED
    for (int k = 0; k < 6; ++k)
      mixed = plus(mixed, shares[0] * shares[1] * (first[k] - second[k]), (*strain_jump)[k]);
    return mixed;
  }
};

struct LaminatePoint {
  static constexpr int laminae = 2;
  /// The lower triangle of a 6 x 6 matrix.
  static constexpr int words = 21;
  using States = std::array<PointState, laminae>;

  LaminateBond bond;
  /// Positions among the laws, or -1 for a lamina that stays elastic.
  std::array<int, laminae> laws;
  std::array<LawConstants, laminae> materials;
  /// What the temperature adds to each one's elastic strain, beyond what follows from the point's.
  std::array<Vector6, laminae> thermal_strains;

  [[nodiscard]] FECONV_HD PointUpdate<laminae, words> update(const Vector6& strain,
                                                             const States& states) const {
    Trial now = try_mismatch(strain, states, plus(states[0].eigenstress, -1, states[1].eigenstress));
    constexpr int most_iterations = 40;
    FECONV_ROLLED
    for (int iteration = 0; iteration < most_iterations && !now.settled(); ++iteration) {
      const Vector6 direction = times(inverse_jacobian(now), now.error);
      const Vector6 jump = bond.jump_of(direction);
      // The problem is convex, so the energy's slope along the direction tells a step that is too long.
      const double slope = work(now.error, jump);
      const Vector6 start = now.mismatch;
      for (double length = 1; length > 1e-9; length /= 2) {
        now = try_mismatch(strain, states, plus(start, length, direction));
        if (now.settled() || work(now.error, jump) >= -0.5 * fabs(slope)) break;
      }
    }
    PointUpdate<laminae, words> result{now.yields, states, bond.mix(now.eigenstress[0], now.eigenstress[1])};
    for (int k = 0; k < laminae; ++k) result.states[k].eigenstress = now.eigenstress[k];
    if (now.yields) result.softening = condensed_softening(now);
    return result;
  }

  [[nodiscard]] FECONV_INLINE const LawConstants& constants(int lamina) const { return materials[lamina]; }

  template <class T>
  static FECONV_INLINE Tensor<T> soften(const std::array<T, words>& softening, const Tensor<T>& strain) {
    Tensor<T> relief{};
    FECONV_UNROLL
    for (int k = 0; k < 36; ++k) relief[k / 6] += softening[word(k / 6, k % 6)] * strain[k % 6];
    return relief;
  }

 private:
  /// Laminae that do not harden must keep a little stiffness, or the Jacobian could be singular.
  static constexpr double softening_share = 1 - 1e-6;

  static constexpr int word(int i, int j) { return i < j ? j * (j + 1) / 2 + i : i * (i + 1) / 2 + j; }

  struct Trial {
    Vector6 mismatch;
    /// The mismatch that the laminae answer with, less that one.
    Vector6 error;
    std::array<Vector6, laminae> eigenstress;
    std::array<Matrix6, laminae> softening;
    bool yields;
    /// The sum of the squares of the stresses whose rounding is in the error.
    double magnitude;

    [[nodiscard]] FECONV_INLINE bool settled() const { return work(error, error) <= 1e-27 * magnitude; }
  };

  [[nodiscard]] FECONV_HD __attribute__((noinline)) Trial try_mismatch(const Vector6& strain,
                                                                       const States& states,
                                                                       const Vector6& mismatch) const {
    Trial trial{mismatch, {},    {states[0].eigenstress, states[1].eigenstress},
                {},       false, work(mismatch, mismatch)};
    const Vector6 jump = plus(times(*bond.strain_jump, strain), 1, bond.jump_of(mismatch));
    FECONV_ROLLED
    for (int k = 0; k < laminae; ++k) {
      if (laws[k] < 0) continue;
      const Vector6 own = plus(plus(strain, 1, thermal_strains[k]), bond.part(k), jump);
      const Vector6 stress = trial_stress(materials[k], own, states[k]);
      trial.magnitude += work(stress, stress) + work(states[k].eigenstress, states[k].eigenstress);
      with_law(laws[k], [&](auto law) {
        const auto step = law.project(materials[k], stress, states[k].accumulated);
        if (!step.yields) return;
        trial.yields = true;
        trial.eigenstress[k] = plus(trial.eigenstress[k], 1, step.relief);
        std::array<double, decltype(law)::words> softening{};
        for (std::size_t w = 0; w < softening.size(); ++w) softening[w] = step.softening[w];
        FECONV_ROLLED
        for (int column = 0; column < 6; ++column) {
          Vector6 unit{};
          unit[column] = softening_share;
          trial.softening[k][column] = law.soften(softening, unit);
        }
      });
    }
    trial.error = plus(plus(trial.eigenstress[0], -1, trial.eigenstress[1]), -1, mismatch);
    return trial;
  }

  /// Takes an error to the change of the mismatch that removes it.
  [[nodiscard]] FECONV_INLINE Matrix6 inverse_jacobian(const Trial& at) const {
    Matrix6 jacobian{};
    FECONV_ROLLED
    for (int row = 0; row < 6; ++row) {
      // All these matrices are symmetric.
      jacobian[row] = bond.jump_of(
          plus(plus({}, -bond.part(0), at.softening[0][row]), bond.part(1), at.softening[1][row]));
      jacobian[row][row] += 1;
    }
    return inverse_of(jacobian);
  }

  [[nodiscard]] FECONV_INLINE std::array<float, words> condensed_softening(const Trial& at) const {
    const Matrix6 inverse = inverse_jacobian(at);
    std::array<float, words> softening{};
    FECONV_ROLLED
    for (int column = 0; column < 6; ++column) {
      Vector6 strain{};
      strain[column] = 1;
      const auto relief = [&](int k, const Vector6& jump) {
        return times(at.softening[k], plus(strain, bond.part(k), jump));
      };
      Vector6 jump = times(*bond.strain_jump, strain);
      jump = plus(jump, 1, bond.jump_of(times(inverse, plus(relief(0, jump), -1, relief(1, jump)))));
      const Vector6 mixed = bond.mix(relief(0, jump), relief(1, jump));
      for (int row = column; row < 6; ++row) softening[word(row, column)] = static_cast<float>(mixed[row]);
    }
    return softening;
  }
};

}  // namespace feconv::plasticity
