#include "app/report/place_marks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "app/report/html.hpp"

namespace feconv::report {
namespace {

constexpr std::array place_colours{"#1c2230", "#d1261b", "#0f7a4d", "#8a2be2", "#b36200", "#c2187a"};
/// More would hide the body.
constexpr std::size_t most_drawn_places = 12;
// In pixels.
constexpr double arrow_length = 64;
/// The drawn surface is smoothed, so a point on it may lie a little behind it.
constexpr double depth_allowance = 14;

double length_of(const Vector3& a) { return std::hypot(a[0], a[1], a[2]); }

Vector3 in_pixels(Vector3 point, const Vector3& edges, const Camera& camera) {
  for (int axis = 0; axis < 3; ++axis) point[axis] *= camera.box[axis] / edges[axis];
  return point;
}

std::string place_dots(const PlaceResult& place, const Vector3& edges, const Camera& camera,
                       const SeenSurface& surface) {
  std::array<std::string, 2> paths;
  for (const Vector3& given : place.points) {
    const Vector3 point = in_pixels(given, edges, camera);
    const double column = camera.column_of(point);
    const double row = camera.row_of(point);
    const Index pixel = std::clamp<Index>(static_cast<Index>(row), 0, camera.height - 1) * camera.width +
                        std::clamp<Index>(static_cast<Index>(column), 0, camera.width - 1);
    const bool hidden = along(camera.forward, point) > surface.depths[pixel] + depth_allowance;
    paths[hidden ? 1 : 0] += fmt::format("M{:.0f} {:.0f}h0", column, row);
  }
  return fmt::format("<path class='dots behind' d='{}'/><path class=dots d='{}'/>", paths[1], paths[0]);
}

/// The arrow lies on the outer side of the place, so a push ends there and a pull starts there.
std::string arrow_and_name(const PlaceResult& place, bool has_force, const Vector3& edges,
                           const Camera& camera) {
  const Vector3 centre = in_pixels(place.centroid, edges, camera);
  Vector3 outwards{};
  for (int axis = 0; axis < 3; ++axis) outwards[axis] = centre[axis] - camera.box[axis] / 2;
  const bool pushes = along(outwards, place.force) < 0;
  const double scale = has_force ? (pushes ? -arrow_length : arrow_length) / length_of(place.force) : 0;
  const double across = scale * along(camera.right, place.force);
  const double down = scale * along(camera.down, place.force);
  const double column = camera.column_of(centre);
  const double row = camera.row_of(centre);
  std::string marks;
  if (has_force) {
    const double length = std::hypot(across, down);
    const std::string path = pushes ? fmt::format("M{:.1f} 0H0m10 -6L0 0l10 6", length)
                                    : fmt::format("M0 0H{:.1f}m-10 -6l10 6l-10 6", length);
    marks = fmt::format(
        "<g transform='translate({0:.1f} {1:.1f})rotate({2:.1f})'><path class='arrow halo' d='{3}'/><path "
        "class=arrow d='{3}'/></g>",
        column, row, std::atan2(down, across) * 180 / std::numbers::pi, path);
  }
  return marks + fmt::format("<text class=place x={:.1f} y={:.1f}>{}</text>", column + across,
                             row + down + (down > 0 ? 12 : -12), escaped(place.name));
}

}  // namespace

std::string draw_places(std::span<const PlaceResult> places, const Vector3& edges, const Camera& camera,
                        const SeenSurface& surface) {
  places = places.first(std::min(places.size(), most_drawn_places));
  double largest = 0;
  for (const PlaceResult& place : places)
    largest = std::max({largest, length_of(place.force), length_of(place.moment) / length_of(edges)});
  std::string dots;
  std::string arrows;
  for (std::size_t k = 0; k < places.size(); ++k) {
    const auto coloured = [&](const std::string& marks) {
      return fmt::format("<g color='{}'>{}</g>", place_colours[k % place_colours.size()], marks);
    };
    dots += coloured(place_dots(places[k], edges, camera, surface));
    arrows += coloured(arrow_and_name(places[k], length_of(places[k].force) > 1e-4 * largest, edges, camera));
  }
  return dots + arrows;
}

}  // namespace feconv::report
