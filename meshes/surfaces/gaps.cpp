#include "meshes/surfaces/gaps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "kernels/errors.hpp"
#include "meshes/surfaces/triangle_tree.hpp"

namespace feconv {
namespace {

/// The edges that have only one triangle. To be searched by a TriangleTree, each is a triangle without area:
/// from, to, and to again.
TriangleSurface free_edges(const TriangleSurface& surface) {
  TriangleSurface free;
  for (const SurfaceEdge edge : SurfaceEdges(surface)) {
    const auto [from, to, triangle] = edge.front();
    const int weight = surface.triangles[triangle].weight;
    if (edge.size() == 1 && weight != 0) free.triangles.push_back({{from, to, to}, weight});
  }
  if (!free.triangles.empty()) free.vertices = surface.vertices;
  return free;
}

std::vector<int> used_vertices(const TriangleSurface& surface) {
  std::vector<int> used;
  for (const Triangle& triangle : surface.triangles)
    used.insert(used.end(), triangle.corners.begin(), triangle.corners.end());
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  return used;
}

/// A vertex beside a free edge, at the share `along` of its length.
struct Stitch {
  int edge = 0;
  double along = 0;
  int vertex = 0;
};

std::optional<Stitch> nearest_stitch(const TriangleSurface& free, const TriangleTree& tree, int vertex,
                                     double distance) {
  const SurfacePoint& point = free.vertices[vertex];
  std::optional<Stitch> nearest;
  double least = distance;
  tree.for_each_near(point, distance, [&](int e) {
    const Triangle& edge = free.triangles[e];
    const SurfacePoint run = free.corner(edge, 1) - free.corner(edge, 0);
    const SurfacePoint offset = point - free.corner(edge, 0);
    const double along = offset.dot(run) / run.squaredNorm();
    const double gap = (offset - along * run).norm();
    const bool beside = along > 0 && along < 1 && vertex != edge.corners[1];
    if (beside && (gap < least || (gap == least && nearest && e < nearest->edge))) {
      nearest = {e, along, vertex};
      least = gap;
    }
    // With a margin for single precision, so that the order of the search does not matter.
    return least + distance / 8;
  });
  return nearest;
}

/// The vertices around each hole, in the direction of its triangles' sides.
std::vector<std::vector<int>> rims_of_holes(const TriangleSurface& surface) {
  std::multimap<int, int> steps;
  for (const SurfaceEdge edge : SurfaceEdges(surface)) {
    const int excess = imbalance(surface, edge) * edge.front().direction();
    const auto [from, to, triangle] = edge.front();
    for (int k = 0; k < std::abs(excess); ++k)
      steps.insert(excess > 0 ? std::pair(from, to) : std::pair(to, from));
  }
  // As many steps leave each vertex as reach it, so a walk can end only where it began.
  std::vector<std::vector<int>> rims;
  std::vector<int> walk;
  std::vector<bool> in_walk(surface.vertices.size());
  while (!steps.empty()) {
    int vertex = steps.begin()->first;
    do {
      walk.push_back(vertex);
      in_walk[vertex] = true;
      vertex = steps.extract(steps.lower_bound(vertex)).mapped();
      if (!in_walk[vertex]) continue;
      const auto first = std::find(walk.rbegin(), walk.rend(), vertex).base() - 1;
      for (const int passed : rims.emplace_back(first, walk.end())) in_walk[passed] = false;
      walk.erase(first, walk.end());
    } while (!walk.empty());
  }
  return rims;
}

struct HoleShape {
  SurfacePoint centre = SurfacePoint::Zero();
  double area = 0;
  /// The hydraulic diameter: a circle's own, or a square's side.
  double width = 0;
};

HoleShape shape_of_hole(const TriangleSurface& surface, std::span<const int> rim) {
  const auto point = [&](std::size_t k) { return surface.vertices[rim[k % rim.size()]]; };
  HoleShape hole;
  double perimeter = 0;
  for (std::size_t k = 0; k < rim.size(); ++k) {
    const double length = (point(k + 1) - point(k)).norm();
    perimeter += length;
    hole.centre += length * (point(k) + point(k + 1)) / 2;
  }
  hole.centre /= perimeter;
  for (std::size_t k = 0; k < rim.size(); ++k)
    hole.area += (point(k) - hole.centre).cross(point(k + 1) - hole.centre).norm() / 2;
  hole.width = 4 * hole.area / perimeter;
  return hole;
}

[[noreturn]] void refuse_holes(std::vector<HoleShape> holes, double widest) {
  constexpr std::size_t most_named = 3;
  std::ranges::stable_sort(holes, std::greater(), &HoleShape::width);
  std::string places;
  for (const HoleShape& hole : std::span(holes).first(std::min(most_named, holes.size())))
    places +=
        fmt::format("{}{:.3g} wide at {}", places.empty() ? "" : "; ", hole.width, describe(hole.centre));
  throw InputError(fmt::format(
      "its surface is not closed, so it has no inside. It has {}: {}{}. Only holes up to {:.3g} wide are too "
      "small to matter. Close the others in a mesh editor, or export the part again as a solid.",
      holes.size() == 1 ? "a hole" : fmt::format("{} holes", holes.size()), places,
      holes.size() > most_named ? "; and narrower ones" : "", widest));
}

}  // namespace

void weld_vertices(TriangleSurface& surface, double distance) {
  const TriangleSurface free = free_edges(surface);
  if (free.triangles.empty()) return;
  const TriangleTree tree(free);
  // A vertex that has moved draws no others after it, so none moves further than `distance`.
  std::vector<int> welded_to(surface.vertices.size());
  std::iota(welded_to.begin(), welded_to.end(), 0);
  for (const int vertex : used_vertices(free)) {
    if (welded_to[vertex] != vertex) continue;
    const SurfacePoint& point = free.vertices[vertex];
    tree.for_each_near(point, 2 * distance, [&](int edge) {
      for (const int other : free.triangles[edge].corners) {
        if (other > vertex && welded_to[other] == other && (free.vertices[other] - point).norm() <= distance)
          welded_to[other] = vertex;
      }
      return 2 * distance;
    });
  }
  for (Triangle& triangle : surface.triangles) {
    for (int& vertex : triangle.corners) vertex = welded_to[vertex];
  }
  merge_equal_triangles(surface);
}

double stitch_cracks(TriangleSurface& surface, double distance) {
  const TriangleSurface free = free_edges(surface);
  if (free.triangles.empty()) return 0;
  const TriangleTree tree(free);
  std::vector<Stitch> stitches;
  for (const int vertex : used_vertices(free)) {
    if (const auto stitch = nearest_stitch(free, tree, vertex, distance)) stitches.push_back(*stitch);
  }
  std::ranges::sort(stitches, {}, [](const Stitch& at) { return std::tuple(at.edge, at.along, at.vertex); });
  // Each sliver covers what is left of its edge, and leaves the stretch from its vertex on to the next.
  double area = 0;
  for (std::size_t k = 0; k < stitches.size(); ++k) {
    const Triangle& edge = free.triangles[stitches[k].edge];
    const bool follows = k > 0 && stitches[k - 1].edge == stitches[k].edge;
    const int from = follows ? stitches[k - 1].vertex : edge.corners[0];
    surface.triangles.push_back({{from, stitches[k].vertex, edge.corners[1]}, edge.weight});
    area += surface.area_vector(surface.triangles.back()).norm();
  }
  merge_equal_triangles(surface);
  return area;
}

double cap_holes(TriangleSurface& surface, double widest) {
  int patch = 0;
  for (const Triangle& triangle : surface.triangles) patch = std::max(patch, triangle.patch);
  double area = 0;
  std::vector<HoleShape> too_wide;
  for (const std::vector<int>& rim : rims_of_holes(surface)) {
    const HoleShape hole = shape_of_hole(surface, rim);
    if (hole.width > widest) too_wide.push_back(hole);
    area += hole.area;
    const auto centre = static_cast<int>(surface.vertices.size());
    surface.vertices.push_back(hole.centre);
    ++patch;
    for (std::size_t k = 0; k < rim.size(); ++k)
      surface.triangles.push_back({.corners = {rim[(k + 1) % rim.size()], rim[k], centre}, .patch = patch});
  }
  if (!too_wide.empty()) refuse_holes(std::move(too_wide), widest);
  return area;
}

}  // namespace feconv
