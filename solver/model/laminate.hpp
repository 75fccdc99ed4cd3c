// A voxel that two solids share, as two bonded flat layers.
#pragma once

#include <cstdint>

#include "kernels/types.hpp"

namespace feconv {

struct Lamina {
  /// The phase of a voxel that this material fills alone.
  std::uint32_t phase = 0;
  /// The factor on that phase's stiffness, over that of the first lamina.
  double modulus = 1;
  double share = 0;
};

/// The laminae have the same strain in their plane, and the same traction across it.
struct Laminate {
  /// The thicker one first.
  std::array<Lamina, 2> laminae{};
  /// The first one's strain less the second's: for a unit mean strain in each column, and for a degree.
  Matrix6 strain_jump{};
  Vector6 thermal_jump{};
  /// How far they have the same stress instead, or the same strain.
  double slip = 0;
  double grip = 0;
  /// All of the voxel, less the softer lamina as far as it is gripped, and so acts as a void would.
  double firm_share = 1;

  /// What one lamina's strain has beyond the mean.
  [[nodiscard]] constexpr Vector6 strain_beyond(const Vector6& mean, double temperature_change,
                                                int lamina) const {
    const double factor = lamina == 0 ? laminae[1].share : -laminae[0].share;
    Vector6 strain{};
    for (int i = 0; i < 6; ++i) {
      double jump = thermal_jump[i] * temperature_change;
      for (int j = 0; j < 6; ++j) jump += strain_jump[i][j] * mean[j];
      strain[i] = factor * jump;
    }
    return strain;
  }
};

}  // namespace feconv
