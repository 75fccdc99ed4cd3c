#include "app/report/camera.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace feconv::report {
namespace {

constexpr double widest_box = 560;
constexpr double tallest_box = 440;

/// In degrees. No row of a cubic lattice lies along the view, where its struts would hide each other.
constexpr double view_azimuth = 31;
constexpr double view_elevation = 23;
constexpr double plate_elevation = 52;

/// Of the longest edge: a thin plate or rod is kept thick enough to see.
constexpr double thinnest_edge = 0.01;

/// The least and the greatest that a point of the box lies along a direction.
std::array<double, 2> reach_of_box(const Vector3& box, const Vector3& direction) {
  std::array<double, 2> reach{};
  for (int axis = 0; axis < 3; ++axis) reach[direction[axis] > 0 ? 1 : 0] += direction[axis] * box[axis];
  return reach;
}

}  // namespace

double along(const Vector3& direction, const Vector3& point) {
  return std::inner_product(direction.begin(), direction.end(), point.begin(), 0.0);
}

double Camera::column_of(const Vector3& point) const { return corner_column + along(right, point); }

double Camera::row_of(const Vector3& point) const { return corner_row + along(down, point); }

Vector3 Camera::point_at(double column, double row) const {
  Vector3 point{};
  for (int axis = 0; axis < 3; ++axis)
    point[axis] = (column - corner_column) * right[axis] + (row - corner_row) * down[axis];
  return point;
}

Camera aim_camera(const Vector3& edges) {
  constexpr double degree = std::numbers::pi / 180;
  const bool plate = 4 * edges[2] < std::min(edges[0], edges[1]);
  const double turn = view_azimuth * degree;
  const double tilt = (plate ? plate_elevation : view_elevation) * degree;
  Camera camera{
      .right = {std::cos(turn), std::sin(turn), 0},
      .down = {std::sin(turn) * std::sin(tilt), -std::cos(turn) * std::sin(tilt), -std::cos(tilt)},
      .forward = {-std::sin(turn) * std::cos(tilt), std::cos(turn) * std::cos(tilt), -std::sin(tilt)}};
  for (int axis = 0; axis < 3; ++axis)
    camera.box[axis] = std::max(edges[axis] / std::ranges::max(edges), thinnest_edge);

  const auto [left, right] = reach_of_box(camera.box, camera.right);
  const auto [top, bottom] = reach_of_box(camera.box, camera.down);
  const double scale = std::min(widest_box / (right - left), tallest_box / (bottom - top));
  for (double& edge : camera.box) edge *= scale;
  camera.corner_column = Camera::margin - scale * left;
  camera.corner_row = Camera::margin - scale * top;
  camera.width = std::llround(scale * (right - left)) + 2 * Camera::margin;
  camera.height = std::llround(scale * (bottom - top)) + 2 * Camera::margin;
  return camera;
}

}  // namespace feconv::report
