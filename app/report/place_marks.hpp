// Supports and loads, drawn over the picture of the body.
#pragma once

#include <span>
#include <string>

#include "app/report/ray_casting.hpp"
#include "solver/result.hpp"

namespace feconv::report {

/// SVG for each place: dots where it acts, an arrow along its force, and its name. `edges` are the box's, as
/// lengths.
std::string draw_places(std::span<const PlaceResult> places, const Vector3& edges, const Camera& camera,
                        const SeenSurface& surface);

}  // namespace feconv::report
