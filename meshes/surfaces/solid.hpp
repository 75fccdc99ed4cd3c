// From triangles as a file has them to a solid with a definite inside.
#pragma once

#include "meshes/surfaces/clearance.hpp"

namespace feconv {

/// The union of a part's bodies, less their cavities: where the surface's winding number is positive.
struct Solid {
  /// Closed.
  TriangleSurface surface{};
  SurfaceBox box{};
  /// How far the file's few digits may have moved a point, along each axis.
  SurfacePoint rounding = SurfacePoint::Zero();
  /// Whether there are winding numbers besides 0 and 1, as where bodies overlap.
  bool overlaps = false;
  /// Twice the volume over the area: a plate's thickness, or a strut's radius.
  double mean_wall = 0;
  std::optional<Clearance> clearance{};
  std::vector<std::string> warnings{};
};

/// Mends the surface, and closes holes up to `widest_hole`. Throws an InputError if one is wider, or if the
/// inside is empty or in doubt. It looks for a clearance up to `widest_gap`.
Solid solid_within(TriangleSurface surface, double widest_hole, double widest_gap);

}  // namespace feconv
