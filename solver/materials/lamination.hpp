// The effective material of two bonded flat layers.
#pragma once

#include <span>
#include <utility>

#include "solver/model/model.hpp"

namespace feconv {

/// How far the laminae are freed from having the same strain in their plane.
struct Slip {
  /// At 0 they are bonded. At 1 they have the same stress instead, which is Reuss's average.
  double degree = 0;
  /// Along these axes they stretch alike even so.
  std::array<bool, 3> tied{};

  /// Whether the normal makes no difference.
  [[nodiscard]] bool is_complete() const { return degree == 1; }
};

/// The axis of the grid along which it points, or -1.
int flat_axis(const Vector3& normal);

/// The laminae name entries of `phases`. The `normal` may have any length but 0. The phase that comes back is
/// of the first lamina's material.
std::pair<Phase, Laminate> laminate(std::span<const Phase> phases, const std::array<Lamina, 2>& laminae,
                                    const Vector3& normal, const Slip& slip = {});

}  // namespace feconv
