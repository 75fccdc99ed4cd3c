#include "meshes/surfaces/clearance.hpp"

#include <algorithm>
#include <cmath>

namespace feconv {
namespace {

constexpr Index clearance_samples = 4096;
/// Half a percent of the surface.
constexpr Index notable_samples = 20;
/// Faces that are more than 18 degrees from parallel form a wedge, which finer voxels follow steadily.
constexpr double parallel_cosine = 0.95;

/// Along a unit `normal`, to the front of a triangle that faces the point. Infinite if the ray misses it.
double distance_to_opposite(const TriangleSurface& surface, const Triangle& triangle,
                            const SurfacePoint& point, const SurfacePoint& normal) {
  const SurfacePoint front = surface.area_vector(triangle).normalized();
  if (triangle.weight == 0 || !(front.dot(normal) < -parallel_cosine)) return INFINITY;
  const double distance = front.dot(surface.corner(triangle, 0) - point) / front.dot(normal);
  const SurfacePoint hit = point + distance * normal;
  for (int k = 0; k < 3; ++k) {
    const SurfacePoint& from = surface.corner(triangle, k);
    if ((surface.corner(triangle, (k + 1) % 3) - from).cross(hit - from).dot(front) < 0) return INFINITY;
  }
  return distance;
}

}  // namespace

std::optional<Clearance> find_clearance(const TriangleSurface& surface, const TriangleTree& tree,
                                        double least, double most) {
  std::vector<double> area_up_to;
  area_up_to.reserve(surface.triangles.size());
  double area = 0;
  for (const Triangle& triangle : surface.triangles)
    area_up_to.push_back(area += triangle.weight == 0 ? 0 : surface.area_vector(triangle).norm());
  const double outside = surface.box().min().x() - least;

  std::vector<Clearance> gaps(clearance_samples, {INFINITY});
#pragma omp parallel for schedule(dynamic, 16)
  for (Index k = 0; k < clearance_samples; ++k) {
    const auto [of_area, across] = even_point(k, clearance_samples);
    const auto found = std::ranges::lower_bound(area_up_to, of_area * area);
    const Triangle& triangle = surface.triangles[found - area_up_to.begin()];
    const SurfacePoint area_vector = surface.area_vector(triangle);
    const double from_corner = std::sqrt(std::max(0.0, 1 - (*found - of_area * area) / area_vector.norm()));
    const SurfacePoint point =
        (1 - from_corner) * surface.corner(triangle, 0) +
        from_corner * ((1 - across) * surface.corner(triangle, 1) + across * surface.corner(triangle, 2));
    const SurfacePoint normal = area_vector.normalized();
    double width = most;
    tree.for_each_near(point, most, [&](int other) {
      const double distance = distance_to_opposite(surface, surface.triangles[other], point, normal);
      return width = distance > -least ? std::min(width, std::max(distance, 0.0)) : width;
    });
    if (width < least || width == most) continue;
    // Another body may fill the gap.
    const SurfacePoint middle = point + width / 2 * normal;
    if (tree.crossings({middle.y(), middle.z(), outside, middle.x()})) gaps[k] = {width, middle};
  }
  std::ranges::stable_sort(gaps, {}, &Clearance::width);
  const Clearance& gap = gaps[notable_samples];
  return std::isinf(gap.width) ? std::nullopt : std::optional(gap);
}

}  // namespace feconv
