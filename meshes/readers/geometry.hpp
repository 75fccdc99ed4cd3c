// How readers state an image's geometry, and the checks that all formats share.
#pragma once

#include <limits>
#include <optional>
#include <string_view>

#include "meshes/readers/image_part.hpp"

namespace feconv {

/// For a spacing that the header lacks.
inline constexpr double no_spacing = std::numeric_limits<double>::quiet_NaN();

/// A vector in the world for each of the image's axes.
using AxisVectors = std::array<Vector3, 3>;

/// By how much a number grows when its unit of length changes, however the two are spelt. A unit that is not
/// named is taken for the other one. There is no value if they differ, and one is unknown.
std::optional<double> unit_factor(std::string_view from, std::string_view to);

/// The reader of a format that ought to have a spacing calls this, or `set_steps`, even if the file has none.
/// A negative spacing mirrors its axis. The image takes the unit of x.
void set_spacing(ImagePart& part, const Vector3& spacing, const std::array<std::string_view, 3>& units);
inline void set_spacing(ImagePart& part, const Vector3& spacing, std::string_view unit = {}) {
  set_spacing(part, spacing, {unit, unit, unit});
}

/// The vectors may have any length. Of a single slice, the last may be zero.
void set_direction(ImagePart& part, AxisVectors axes);

/// Sets the spacing and the direction, from the steps between neighbouring voxels.
void set_steps(ImagePart& part, const AxisVectors& steps, std::string_view unit = {});

void set_origin(ImagePart& part, const Vector3& point, Anchor anchor);

/// Makes what a reader has stated an Image's geometry: a positive spacing, with defaults for what is missing,
/// and the origin at the corner. Arrays of orientations refer to the world's axes. Throws an InputError for a
/// sheared grid, and for a spacing that is of no use, unless the config gives one.
void settle_geometry(ImagePart& part, const std::optional<Vector3>& spacing_in_config);

}  // namespace feconv
