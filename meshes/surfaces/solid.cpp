#include "meshes/surfaces/solid.hpp"

#include <fmt/core.h>

#include <limits>

#include "kernels/errors.hpp"
#include "meshes/surfaces/gaps.hpp"
#include "meshes/surfaces/patches.hpp"
#include "meshes/surfaces/shells.hpp"

namespace feconv {
namespace {

/// That of single precision, and of the seven digits that text has.
SurfacePoint rounding_in(const SurfaceBox& box) {
  const SurfacePoint furthest = box.min().cwiseAbs().cwiseMax(box.max().cwiseAbs());
  return 2 * double{std::numeric_limits<float>::epsilon()} * furthest + 1e-6 * box.sizes();
}

[[noreturn]] void refuse_no_volume() {
  throw InputError(
      "its surface encloses no volume: it is flat, or a sheet without thickness. Export the part as a "
      "solid.");
}

void close_surface(TriangleSurface& surface, double same_point, double widest_hole) {
  // Each hole may be small, and the surface still a sieve.
  const double most_added = surface.area() / 10;
  weld_vertices(surface, same_point);
  double added = stitch_cracks(surface, same_point);
  added += stitch_cracks(surface, widest_hole);
  orient_patches(surface);
  added += cap_holes(surface, widest_hole);
  if (added <= most_added) return;
  throw InputError(
      "its surface is not closed: small holes and cracks make up over a tenth of it. Merge its vertices and "
      "close its holes in a mesh editor, or export the part again as a solid.");
}

/// Casts rays through the whole surface, and returns whether they meet a winding number besides 0 and 1.
/// Throws an InputError if it is negative in more than a trace of the volume.
bool survey_windings(const Solid& solid, const TriangleTree& tree, double volume) {
  constexpr Index rays = 1 << 16;
  const SurfaceBox& box = solid.box;
  const SurfacePoint edges = box.sizes();
  const double least = 2 * solid.rounding.maxCoeff();
  bool overlaps = false;
  // For each ray, how much of it is negative, and a point of that.
  std::vector<std::pair<double, SurfacePoint>> negative(rays, {0, SurfacePoint::Zero()});
#pragma omp parallel for schedule(dynamic, 256) reduction(|| : overlaps)
  for (Index k = 0; k < rays; ++k) {
    const auto [y, z] = even_point(k, rays);
    const RayAlongX ray{box.min().y() + y * edges.y(), box.min().z() + z * edges.z(), box.min().x() - least,
                        box.max().x() + least};
    const auto crossings = tree.crossings(ray);
    if (!crossings) continue;
    for_each_stretch(ray, *crossings, [&](double from, double to, int winding) {
      if (winding == 0 || winding == 1 || to - from < least) return;
      overlaps = true;
      if (winding < 0) negative[k] = {negative[k].first + to - from, {(from + to) / 2, ray.y, ray.z}};
    });
  }
  double length = 0;
  for (const auto& part : negative) length += part.first;
  if (length * edges.y() * edges.z() / rays <= 2e-4 * std::abs(volume)) return overlaps;
  throw InputError(fmt::format(
      "its inside is in doubt around {}, where the surface is inside out. Either cavities overlap there, or "
      "a body that faces inwards is joined to one that faces outwards. Recalculate the normals, or unite the "
      "bodies and the cavities before exporting.",
      describe(std::ranges::max(negative, {}, [](const auto& part) { return part.first; }).second)));
}

}  // namespace

Solid solid_within(TriangleSurface surface, double widest_hole, double widest_gap) {
  if (surface.triangles.empty()) refuse_no_volume();
  Solid solid{.box = surface.box()};
  solid.rounding = rounding_in(solid.box);
  if ((solid.box.sizes().array() <= solid.rounding.array()).any()) refuse_no_volume();
  const double rounding = solid.rounding.maxCoeff();
  // Exporters that work face by face may differ in the fifth digit.
  const double same_point = std::max(2 * rounding, 5e-5 * solid.box.sizes().maxCoeff());
  close_surface(surface, same_point, std::max(same_point, widest_hole));
  if (surface.triangles.empty()) refuse_no_volume();

  const TriangleTree tree(surface);
  solid.warnings = orient_shells(surface, tree, rounding);
  const double volume = enclosed_volume(surface);
  solid.overlaps = survey_windings(solid, tree, volume);
  if (volume <= 0) refuse_no_volume();
  solid.clearance = find_clearance(surface, tree, 2 * same_point, widest_gap);
  solid.surface = std::move(surface);
  std::erase_if(solid.surface.triangles, [](const Triangle& triangle) { return triangle.weight == 0; });
  solid.box = solid.surface.box();
  solid.mean_wall = 2 * volume / solid.surface.area();
  return solid;
}

}  // namespace feconv
