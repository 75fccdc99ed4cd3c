#include "meshes/surfaces/surface.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace feconv {

double TriangleSurface::area() const {
  double sum = 0;
  for (const Triangle& triangle : triangles) sum += area_vector(triangle).norm();
  return sum;
}

SurfaceBox TriangleSurface::box() const {
  SurfaceBox around;
  for (const Triangle& triangle : triangles) {
    for (const int vertex : triangle.corners) around.extend(vertices[vertex]);
  }
  return around;
}

TriangleSurface surface_from_corners(std::span<const std::array<float, 3>> corners) {
  std::vector<std::pair<std::array<float, 3>, int>> sorted(corners.size());
  for (int k = 0; k < std::ssize(corners); ++k) sorted[k] = {corners[k], k};
  std::ranges::sort(sorted, [](const auto& a, const auto& b) { return a.first < b.first; });
  TriangleSurface surface{.triangles = std::vector<Triangle>(corners.size() / 3)};
  for (const auto& [place, k] : sorted) {
    const SurfacePoint point(place[0], place[1], place[2]);
    if (surface.vertices.empty() || point != surface.vertices.back()) surface.vertices.push_back(point);
    surface.triangles[k / 3].corners[k % 3] = static_cast<int>(surface.vertices.size()) - 1;
  }
  merge_equal_triangles(surface);
  return surface;
}

void merge_equal_triangles(TriangleSurface& surface) {
  const auto turn_over = [](Triangle& triangle) {
    std::swap(triangle.corners[1], triangle.corners[2]);
    triangle.weight = -triangle.weight;
  };
  for (Triangle& triangle : surface.triangles) {
    std::rotate(triangle.corners.begin(), std::ranges::min_element(triangle.corners), triangle.corners.end());
    if (triangle.corners[1] > triangle.corners[2]) turn_over(triangle);
  }
  std::ranges::sort(surface.triangles, {}, &Triangle::corners);
  std::vector<Triangle> merged;
  for (const Triangle& triangle : surface.triangles) {
    const auto [a, b, c] = triangle.corners;
    if (a == b || b == c) continue;
    if (!merged.empty() && merged.back().corners == triangle.corners) {
      merged.back().weight += triangle.weight;
    } else {
      merged.push_back(triangle);
    }
  }
  for (Triangle& triangle : merged) {
    if (triangle.weight < 0) turn_over(triangle);
  }
  surface.triangles = std::move(merged);
}

std::string describe(const SurfacePoint& point) {
  return fmt::format("({:.6g}, {:.6g}, {:.6g})", point.x(), point.y(), point.z());
}

SurfaceEdges::SurfaceEdges(const TriangleSurface& surface) : sides_(3 * surface.triangles.size()) {
  const auto for_each_side = [&](auto visit) {
    for (int t = 0; t < std::ssize(surface.triangles); ++t) {
      const auto& corners = surface.triangles[t].corners;
      for (int k = 0; k < 3; ++k) visit(TriangleSide{corners[k], corners[(k + 1) % 3], t});
    }
  };
  const auto lower = [](const TriangleSide& side) { return std::min(side.from, side.to); };
  const auto higher = [](const TriangleSide& side) { return std::max(side.from, side.to); };

  // A counting sort by the lower vertex leaves only a few sides at each to be sorted by the higher.
  std::vector<Index> starts(surface.vertices.size() + 1);
  for_each_side([&](const TriangleSide& side) { ++starts[lower(side)]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for_each_side([&](const TriangleSide& side) { sides_[--starts[lower(side)]] = side; });
  edges_.reserve(sides_.size() / 2);
  for (Index vertex = 0; vertex < std::ssize(surface.vertices); ++vertex) {
    auto first = sides_.begin() + starts[vertex];
    const auto last = sides_.begin() + starts[vertex + 1];
    std::ranges::sort(first, last, {}, higher);
    while (first != last) {
      const auto next = std::ranges::upper_bound(first, last, higher(*first), {}, higher);
      edges_.emplace_back(first, next);
      first = next;
    }
  }
}

int imbalance(const TriangleSurface& surface, SurfaceEdge edge) {
  int sum = 0;
  for (const TriangleSide& side : edge) sum += side.direction() * surface.triangles[side.triangle].weight;
  return sum;
}

int imbalance(const TriangleSurface& surface, SurfaceEdge edge, int patch) {
  int sum = 0;
  for (const TriangleSide& side : edge) {
    const Triangle& triangle = surface.triangles[side.triangle];
    if (triangle.patch == patch) sum += side.direction() * triangle.weight;
  }
  return sum;
}

}  // namespace feconv
