#include "meshes/surfaces/fragments.hpp"

#include <algorithm>
#include <cmath>

namespace feconv {
namespace {

struct ClippedPolygon {
  /// A triangle within a voxel has at most 9 corners. But if rounding bends the 5 that it has within a layer,
  /// slicing along each further axis may treble them.
  std::array<SurfacePoint, 45> corners;
  int count = 0;

  void add(const SurfacePoint& corner) { corners[count++] = corner; }

  [[nodiscard]] std::pair<double, double> range(int axis) const {
    std::pair ends(HUGE_VAL, -HUGE_VAL);
    for (int k = 0; k < count; ++k)
      ends = {std::min(ends.first, corners[k][axis]), std::max(ends.second, corners[k][axis])};
    return ends;
  }

  [[nodiscard]] bool lies_on_a_face(int axis) const {
    const auto [low, high] = range(axis);
    return low == high && low == std::floor(low);
  }
};

/// At the lower face of the voxel `at`, after Sutherland and Hodgman.
template <int axis>
void split_polygon(const ClippedPolygon& whole, Index at, ClippedPolygon& below, ClippedPolygon& above) {
  const auto plane = static_cast<double>(at);
  below.count = above.count = 0;
  for (int before = whole.count - 1, k = 0; k < whole.count; before = k++) {
    const SurfacePoint& from = whole.corners[before];
    const SurfacePoint& to = whole.corners[k];
    const double from_height = from[axis] - plane;
    const double to_height = to[axis] - plane;
    if (from_height * to_height < 0) {
      const double share = from_height / (from_height - to_height);
      const auto along = [&](int i) { return i == axis ? plane : from[i] + share * (to[i] - from[i]); };
      const SurfacePoint crossing(along(0), along(1), along(2));
      below.add(crossing);
      above.add(crossing);
    }
    if (to_height <= 0) below.add(to);
    if (to_height >= 0) above.add(to);
  }
}

/// Calls `visit(voxel, slice)` for what lies in each voxel along an axis.
template <int axis>
void for_each_slice(const ClippedPolygon& whole, auto visit) {
  const auto [first, last] = std::apply(voxels_between, whole.range(axis));
  std::array<ClippedPolygon, 2> rests;
  ClippedPolygon slice;
  const ClippedPolygon* rest = &whole;
  for (Index voxel = first; voxel < last; ++voxel) {
    split_polygon<axis>(*rest, voxel + 1, slice, rests[voxel & 1]);
    rest = &rests[voxel & 1];
    visit(voxel, slice);
  }
  visit(last, *rest);
}

/// The winding number changes behind the fragment, so in the prism from it to the voxel's upper face along x.
void measure_fragment(const ClippedPolygon& polygon, int weight, SurfaceFragment& fragment) {
  const SurfacePoint& first = polygon.corners[0];
  SurfacePoint area = SurfacePoint::Zero();
  double prism = 0;
  for (int k = 2; k < polygon.count; ++k) {
    const SurfacePoint& second = polygon.corners[k - 1];
    const SurfacePoint& third = polygon.corners[k];
    const SurfacePoint twice = (second - first).cross(third - first);
    area += twice;
    prism += twice.x() * (3 * static_cast<double>(fragment.x + 1) - first.x() - second.x() - third.x());
  }
  fragment.area = 0.5 * weight * area;
  fragment.winding_within = -prism * weight / 6;
}

}  // namespace

void cut_into_fragments(const TriangleSurface& surface, int triangle, Index z, Index first_y,
                        std::span<std::vector<SurfaceFragment>> rows) {
  ClippedPolygon whole;
  whole.count = 3;
  for (int k = 0; k < 3; ++k) whole.corners[k] = surface.corner(surface.triangles[triangle], k);
  if (whole.lies_on_a_face(1) || whole.lies_on_a_face(2)) return;
  const bool cuts_voxels = !whole.lies_on_a_face(0);
  ClippedPolygon unused;
  ClippedPolygon upper;
  ClippedPolygon in_layer;
  split_polygon<2>(whole, z, unused, upper);
  split_polygon<2>(upper, z + 1, in_layer, unused);
  for_each_slice<1>(in_layer, [&](Index y, const ClippedPolygon& in_row) {
    if (y < first_y || y >= first_y + std::ssize(rows)) return;
    for_each_slice<0>(in_row, [&](Index x, const ClippedPolygon& in_voxel) {
      SurfaceFragment fragment{.x = x, .triangle = triangle, .cuts_voxel = cuts_voxels};
      measure_fragment(in_voxel, surface.triangles[triangle].weight, fragment);
      rows[y - first_y].push_back(fragment);
    });
  });
}

}  // namespace feconv
