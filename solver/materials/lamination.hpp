// The effective material of two bonded flat layers.
#pragma once

#include <span>
#include <utility>

#include "solver/model/model.hpp"

namespace feconv {

/// The laminae name entries of `phases`. The `normal` may have any length but 0. The phase that comes back is
/// of the first lamina's material.
std::pair<Phase, Laminate> laminate(std::span<const Phase> phases, const std::array<Lamina, 2>& laminae,
                                    const Vector3& normal);

}  // namespace feconv
