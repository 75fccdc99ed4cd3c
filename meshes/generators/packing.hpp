// Random points in the periodic unit cell. A seed gives the same ones with every compiler.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/types.hpp"

namespace feconv::shapes {

/// Independent and uniform. Along a `flat_axis` they all lie at 0.
std::vector<Vector3> random_points(Index count, std::uint64_t seed, std::optional<int> flat_axis = {});

/// Pushes points apart until no two are nearer than `distance`, periodic images included. Gives nothing if
/// they are too crowded for that.
std::optional<std::vector<Vector3>> pushed_apart(std::vector<Vector3> points, double distance,
                                                 std::optional<int> flat_axis = {});

}  // namespace feconv::shapes
