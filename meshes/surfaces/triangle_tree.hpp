// Which triangles a ray meets, and so what lies inside a surface; and which lie near a point. Embree finds
// both.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "meshes/surfaces/surface.hpp"

struct RTCDeviceTy;
struct RTCSceneTy;

namespace feconv {

/// A stretch of a line along x.
struct RayAlongX {
  double y = 0;
  double z = 0;
  double from = 0;
  double to = 0;
  /// How many bodies, less cavities, lie around each end. Inside the solid that is positive.
  int winding_from = 0;
  int winding_to = 0;
};

/// Where a ray passes through a triangle.
struct RayCrossing {
  double x = 0;
  int triangle = 0;
  /// The change of the winding number.
  int step = 0;
};

/// A bounding volume hierarchy. The surface must outlive it, and only its weights may change. Any number of
/// threads may ask at once.
class TriangleTree {
 public:
  explicit TriangleTree(const TriangleSurface& surface);

  /// In ascending order. There is no answer if their steps do not lead from the one end's winding number to
  /// the other's, as when the ray meets an edge, and so both its triangles.
  [[nodiscard]] std::optional<std::vector<RayCrossing>> crossings(const RayAlongX& ray) const;

  /// Calls `visit` with every triangle within `radius`, and with some others. It returns the radius to go on
  /// with.
  void for_each_near(const SurfacePoint& point, double radius, std::function<double(int)> visit) const;

 private:
  const TriangleSurface& surface_;
  /// Embree works in single precision, so it gets coordinates from here.
  SurfacePoint centre_;
  std::unique_ptr<RTCDeviceTy, void (*)(RTCDeviceTy*)> device_;
  std::unique_ptr<RTCSceneTy, void (*)(RTCSceneTy*)> scene_;
};

/// Calls `visit(from, to, winding number)` for each stretch between a ray's crossings.
void for_each_stretch(const RayAlongX& ray, std::span<const RayCrossing> crossings, auto visit) {
  double from = ray.from;
  int winding = ray.winding_from;
  for (const RayCrossing& crossing : crossings) {
    visit(from, crossing.x, winding);
    from = crossing.x;
    winding += crossing.step;
  }
  visit(from, ray.to, winding);
}

/// The k-th of `count` points that cover the unit square evenly, and each axis by itself too: a Fibonacci
/// lattice. None lies at a simple fraction, where parts have their edges.
inline std::array<double, 2> even_point(Index k, Index count) {
  const auto place = static_cast<double>(k) + 0.4871393;
  return {place / static_cast<double>(count), std::fmod(place * 0.6180339887498949, 1.0)};
}

}  // namespace feconv
