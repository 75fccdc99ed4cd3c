// The effective material of two bonded flat layers.
#pragma once

#include <span>

#include "solver/model/model.hpp"

namespace feconv {

/// How far the laminae depart from a true laminate's, from 0 to 1. At most one of the two ways is not 0.
struct LaminaBond {
  /// Towards the same stress, which is Reuss's average.
  double slip = 0;
  /// Along these axes they stretch alike even so.
  std::array<bool, 3> tied{};
  /// Towards the same strain, which is Voigt's.
  double grip = 0;

  [[nodiscard]] bool ignores_normal() const { return slip == 1 || grip == 1; }
};

/// The axis of the grid along which it points, or -1.
int flat_axis(const Vector3& normal);

struct Lamination {
  /// It is of the first lamina's material.
  Phase phase;
  Laminate laminate;
  /// As in a PlasticLaminate.
  Matrix6 mismatch_jump;
};

/// The laminae name entries of `phases`. The `normal` may have any length but 0.
Lamination laminate(std::span<const Phase> phases, const std::array<Lamina, 2>& laminae,
                    const Vector3& normal, const LaminaBond& bond, Physics physics = Physics::elasticity);

}  // namespace feconv
