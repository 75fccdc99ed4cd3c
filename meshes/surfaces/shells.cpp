#include "meshes/surfaces/shells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

namespace feconv {
namespace {

/// A part of the surface that is closed by itself.
struct Shell {
  std::vector<int> triangles{};
  SurfaceBox box{};
  double area = 0;
  /// Negative if it faces inwards.
  double volume = 0;

  [[nodiscard]] int facing() const { return volume < 0 ? -1 : 1; }
};

/// Of the cone from `apex` to the triangle.
double cone_volume(const TriangleSurface& surface, const Triangle& triangle, const SurfacePoint& apex) {
  return triangle.weight * surface.area_vector(triangle).dot(surface.corner(triangle, 0) - apex) / 3;
}

/// Patches that end at the same edge belong to one shell. The largest shell comes first.
std::vector<Shell> find_shells(const TriangleSurface& surface) {
  std::vector<int> joined_to(std::ranges::max(surface.triangles, {}, &Triangle::patch).patch + 1);
  std::iota(joined_to.begin(), joined_to.end(), 0);
  const auto root = [&](int patch) {
    while (joined_to[patch] != patch) patch = joined_to[patch] = joined_to[joined_to[patch]];
    return patch;
  };
  for (const SurfaceEdge edge : SurfaceEdges(surface)) {
    int first = -1;
    for (const TriangleSide& side : edge) {
      const int patch = surface.triangles[side.triangle].patch;
      if (imbalance(surface, edge, patch) == 0) continue;
      if (first < 0) first = root(patch);
      joined_to[root(patch)] = first;
    }
  }
  std::vector<Shell> shells(joined_to.size());
  for (int t = 0; t < std::ssize(surface.triangles); ++t) {
    const Triangle& triangle = surface.triangles[t];
    Shell& shell = shells[root(triangle.patch)];
    shell.triangles.push_back(t);
    for (const int vertex : triangle.corners) shell.box.extend(surface.vertices[vertex]);
    shell.area += surface.area_vector(triangle).norm();
    shell.volume += cone_volume(surface, triangle, surface.corner(surface.triangles[shell.triangles[0]], 0));
  }
  std::erase_if(shells, [](const Shell& shell) { return shell.triangles.empty(); });
  std::ranges::stable_sort(shells, std::greater(), [](const Shell& shell) { return std::abs(shell.volume); });
  return shells;
}

class ShellNesting {
 public:
  ShellNesting(const TriangleSurface& surface, const TriangleTree& tree, std::span<const Shell> shells,
               double margin)
      : surface_(surface),
        tree_(tree),
        shells_(shells),
        margin_(margin),
        box_(surface.box()),
        shell_of_(surface.triangles.size()) {
    for (int s = 0; s < std::ssize(shells); ++s) {
      for (const int t : shells[s].triangles) shell_of_[t] = s;
    }
  }

  /// The smallest larger shell that holds this one's box and a sample of its points, or -1.
  [[nodiscard]] int parent_of(int s) const {
    constexpr Index most_points = 64;
    const Shell& shell = shells_[s];
    const Index points = std::min(most_points, std::ssize(shell.triangles));
    std::optional<std::vector<int>> holders;
    for (Index k = 0; k < points && !(holders && holders->empty()); ++k) {
      const Triangle& triangle =
          surface_.triangles[shell.triangles[k * std::ssize(shell.triangles) / points]];
      const std::optional<std::vector<int>> around = shells_around(point_behind(triangle, shell));
      if (!around) continue;
      if (!holders) holders = around;
      std::erase_if(*holders, [&](int other) {
        const SurfaceBox& box = shells_[other].box;
        return other >= s || !std::ranges::binary_search(*around, other) ||
               std::max(box.exteriorDistance(shell.box.min()), box.exteriorDistance(shell.box.max())) >
                   margin_;
      });
    }
    return holders && !holders->empty() ? holders->back() : -1;
  }

 private:
  /// Just inside the shell, since the triangle itself may lie on another shell too.
  [[nodiscard]] SurfacePoint point_behind(const Triangle& triangle, const Shell& shell) const {
    const SurfacePoint on_it = 0.3137 * surface_.corner(triangle, 0) + 0.3319 * surface_.corner(triangle, 1) +
                               0.3544 * surface_.corner(triangle, 2);
    const double outwards = triangle.weight * shell.facing() > 0 ? 1 : -1;
    return on_it - margin_ * outwards * surface_.area_vector(triangle).normalized();
  }

  /// In ascending order.
  [[nodiscard]] std::optional<std::vector<int>> shells_around(const SurfacePoint& point) const {
    const auto crossings =
        tree_.crossings({point.y(), point.z(), box_.min().x() - margin_, box_.max().x() + margin_});
    if (!crossings) return std::nullopt;
    std::map<int, int> windings;
    for (const RayCrossing& crossing : *crossings) {
      if (crossing.x < point.x()) windings[shell_of_[crossing.triangle]] += crossing.step;
    }
    std::vector<int> around;
    for (const auto& [shell, winding] : windings) {
      if (winding != 0) around.push_back(shell);
    }
    return around;
  }

  const TriangleSurface& surface_;
  const TriangleTree& tree_;
  std::span<const Shell> shells_;
  double margin_;
  SurfaceBox box_;
  std::vector<int> shell_of_;
};

/// "the shell around (1, 2, 3) and 4 more"
std::string name_shells(const std::vector<const Shell*>& shells) {
  return fmt::format("the shell around {}{}", describe(SurfacePoint(shells[0]->box.center())),
                     shells.size() > 1 ? fmt::format(", like {} more,", shells.size() - 1) : "");
}

}  // namespace

std::vector<std::string> orient_shells(TriangleSurface& surface, const TriangleTree& tree, double rounding) {
  const std::vector<Shell> shells = find_shells(surface);
  const ShellNesting nesting(surface, tree, shells, 2 * rounding);
  std::vector<int> parents(shells.size(), -1);
#pragma omp parallel for schedule(dynamic, 16)
  for (int s = 1; s < std::ssize(shells); ++s) parents[s] = nesting.parent_of(s);

  std::vector<int> turns(shells.size());
  std::vector<const Shell*> turned;
  std::vector<const Shell*> buried;
  for (std::size_t s = 0; s < shells.size(); ++s) {
    const Shell& shell = shells[s];
    const int parent = parents[s];
    turns[s] = parent < 0 ? shell.facing() : turns[parent];
    const bool empty = 2 * std::abs(shell.volume) <= rounding * shell.area;
    for (const int t : shell.triangles) surface.triangles[t].weight *= empty ? 0 : turns[s];
    if (empty) continue;
    if (parent < 0 && turns[s] != turns[0]) turned.push_back(&shell);
    if (parent >= 0 && shell.facing() == shells[parent].facing()) buried.push_back(&shell);
  }
  std::vector<std::string> warnings;
  if (!turned.empty()) {
    warnings.push_back(fmt::format(
        "{} faces as a cavity does, but lies within no one body. It is taken as solid. If it is meant to be "
        "cut out, subtract it before exporting.",
        name_shells(turned)));
  }
  if (!buried.empty()) {
    warnings.push_back(
        fmt::format("{} lies within another and faces the same way, so it changes nothing. If it is meant as "
                    "a cavity, flip "
                    "its normals.",
                    name_shells(buried)));
  }
  return warnings;
}

double enclosed_volume(const TriangleSurface& surface) {
  const SurfacePoint apex = surface.box().center();
  double volume = 0;
  for (const Triangle& triangle : surface.triangles) volume += cone_volume(surface, triangle, apex);
  return volume;
}

}  // namespace feconv
