#include "meshes/surfaces/patches.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <numbers>
#include <optional>

namespace feconv {
namespace {

struct Patch {
  std::vector<int> triangles{};
  double area = 0;
  /// The edges at which it ends.
  std::vector<SurfaceEdge> rim{};
};

/// A triangle, and whether it faces as another does (1) or the other way (-1).
struct FacingTriangle {
  int triangle = -1;
  int facing = 1;
};

/// Across each edge that has just two triangles.
using PatchNeighbours = std::vector<std::array<FacingTriangle, 3>>;

PatchNeighbours neighbours_in_patches(const TriangleSurface& surface, const SurfaceEdges& edges) {
  PatchNeighbours neighbours(surface.triangles.size());
  for (const SurfaceEdge edge : edges) {
    if (edge.size() != 2) continue;
    const int facing = edge[0].from == edge[1].to ? 1 : -1;
    for (const int k : {0, 1}) {
      *std::ranges::find(neighbours[edge[k].triangle], -1, &FacingTriangle::triangle) = {edge[1 - k].triangle,
                                                                                         facing};
    }
  }
  return neighbours;
}

/// Spreads from the triangle `seed`, and notes in `facings` how each that it reaches faces.
Patch grow_patch(int seed, const PatchNeighbours& neighbours, std::vector<int>& facings) {
  Patch patch;
  std::deque<FacingTriangle> reached{{seed, 1}};
  while (!reached.empty()) {
    const auto [triangle, facing] = reached.front();
    reached.pop_front();
    if (facings[triangle] != 0) continue;
    facings[triangle] = facing;
    patch.triangles.push_back(triangle);
    for (const FacingTriangle& next : neighbours[triangle]) {
      if (next.triangle < 0 || facings[next.triangle] != 0) continue;
      // Neighbours that agree come first, so that one twisted edge cannot turn a sound region over.
      reached.insert(next.facing > 0 ? reached.begin() : reached.end(),
                     {next.triangle, facing * next.facing});
    }
  }
  return patch;
}

void follow_majority(TriangleSurface& surface, Patch& patch, int number, const std::vector<int>& facings) {
  double vote = 0;
  double weights = 0;
  for (const int t : patch.triangles) {
    const Triangle& triangle = surface.triangles[t];
    // A patch of nothing but slivers needs a majority too.
    const double area = std::max(surface.area_vector(triangle).norm(), 1e-200);
    patch.area += area;
    weights += area * triangle.weight;
    vote += area * triangle.weight * facings[t];
  }
  const int weight = static_cast<int>(std::lround(weights / patch.area)) * (vote < 0 ? -1 : 1);
  for (const int t : patch.triangles) {
    surface.triangles[t].weight = weight * facings[t];
    surface.triangles[t].patch = number;
  }
}

/// The factor on a patch's weight that closes the surface all around it, if there is one.
std::optional<double> closing_factor(const TriangleSurface& surface, const Patch& patch, int number) {
  std::optional<double> factor;
  double perimeter = 0;
  for (const SurfaceEdge edge : patch.rim) {
    const double wanted =
        1 - static_cast<double>(imbalance(surface, edge)) / imbalance(surface, edge, number);
    if (factor.value_or(wanted) != wanted) return std::nullopt;
    factor = wanted;
    perimeter += (surface.vertices[edge[0].from] - surface.vertices[edge[0].to]).norm();
  }
  // What bulges more than a hemisphere is a body with a hole, not a stray face.
  if (2 * std::numbers::pi * patch.area > perimeter * perimeter) return std::nullopt;
  return factor;
}

void find_rims(const TriangleSurface& surface, const SurfaceEdges& edges, std::vector<Patch>& patches) {
  for (const SurfaceEdge edge : edges) {
    if (edge.size() == 2) continue;
    for (const TriangleSide& side : edge) {
      const int number = surface.triangles[side.triangle].patch;
      if (imbalance(surface, edge, number) != 0) patches[number].rim.push_back(edge);
    }
  }
}

/// Where bodies share edges, a flipped or repeated triangle may be a patch by itself, with no majority to
/// correct it. The patches around it do.
void follow_neighbours(TriangleSurface& surface, const std::vector<Patch>& patches) {
  std::vector<std::pair<double, int>> smallest_first;
  for (int number = 0; number < std::ssize(patches); ++number) {
    const auto is_free = [](SurfaceEdge edge) { return edge.size() == 1; };
    if (std::ranges::none_of(patches[number].rim, is_free))
      smallest_first.emplace_back(patches[number].area, number);
  }
  std::ranges::sort(smallest_first);
  for (const auto& [area, number] : smallest_first) {
    const double factor = closing_factor(surface, patches[number], number).value_or(1);
    for (const int t : patches[number].triangles)
      surface.triangles[t].weight = static_cast<int>(std::lround(factor * surface.triangles[t].weight));
  }
}

}  // namespace

void orient_patches(TriangleSurface& surface) {
  const SurfaceEdges edges(surface);
  const PatchNeighbours neighbours = neighbours_in_patches(surface, edges);
  std::vector<int> facings(surface.triangles.size());
  std::vector<Patch> patches;
  for (int seed = 0; seed < std::ssize(facings); ++seed) {
    if (facings[seed] != 0) continue;
    const auto number = static_cast<int>(patches.size());
    follow_majority(surface, patches.emplace_back(grow_patch(seed, neighbours, facings)), number, facings);
  }
  find_rims(surface, edges, patches);
  follow_neighbours(surface, patches);
  for (const Patch& patch : patches) {
    if (!patch.rim.empty()) continue;
    // A whole body that is listed twice is there once.
    for (const int t : patch.triangles)
      surface.triangles[t].weight = std::clamp(surface.triangles[t].weight, -1, 1);
  }
  std::erase_if(surface.triangles, [](const Triangle& triangle) { return triangle.weight == 0; });
}

}  // namespace feconv
