#include "meshes/generators/packing.hpp"

#include <numbers>
#include <random>

#include "meshes/generators/cell_list.hpp"

namespace feconv::shapes {
namespace {

/// The minimum-image convention: the shortest periodic equivalent of a - b.
Vector3 shortest_offset(const Vector3& a, const Vector3& b) {
  Vector3 offset = minus(a, b);
  for (double& difference : offset) {
    if (std::abs(difference) > 0.5) difference -= std::copysign(1.0, difference);
  }
  return offset;
}

/// Sweeps over the pairs (a, b < a) in ascending order, and pushes each apart at once if it is too near.
/// Verlet lists name the pairs that can be: each point stays within `skin` of an anchor, and a pair is listed
/// if its anchors are near.
class Relaxation {
 public:
  Relaxation(std::vector<Vector3>& points, double distance, std::optional<int> flat_axis)
      : points_(points),
        distance_(distance),
        anchors_(points),
        anchor_list_(points, reach(), flat_axis),
        lower_neighbours_(points.size()) {
    for (std::int32_t a = 0; a < std::ssize(points_); ++a) list_pairs_of(a);
  }

  /// Says whether anything moved.
  bool sweep() {
    bool moved = false;
    for (std::int32_t a = 0; a < std::ssize(points_); ++a) {
      const std::vector<std::int32_t>& neighbours = lower_neighbours_[a];
      for (auto next = neighbours.begin(); next != neighbours.end();) {
        const std::int32_t b = *next++;
        if (!push(a, b)) continue;
        moved = true;
        // The list may have changed.
        next = std::ranges::upper_bound(neighbours, b);
      }
    }
    return moved;
  }

 private:
  [[nodiscard]] double skin() const { return 0.15 * distance_; }
  [[nodiscard]] double reach() const { return distance_ + 2.01 * skin(); }

  void list_pairs_of(std::int32_t point) {
    lower_neighbours_[point].clear();
    anchor_list_.for_each_near(anchors_[point], reach(), [&](const Site& site) {
      const auto [b, a] = std::minmax(point, site.number);
      std::vector<std::int32_t>& neighbours = lower_neighbours_[a];
      const auto place = std::ranges::lower_bound(neighbours, b);
      if (a != b && (place == neighbours.end() || *place != b)) neighbours.insert(place, b);
    });
  }

  bool push(std::int32_t a, std::int32_t b) {
    const Vector3 apart = shortest_offset(points_[a], points_[b]);
    const double squared = dot(apart, apart);
    if (squared >= distance_ * distance_) return false;
    // Aiming a little past contact ends the sweeps, which would otherwise approach it for ever.
    const double step = (1.01 * distance_ / std::sqrt(squared) - 1) / 2;
    shift(a, step, apart);
    shift(b, -step, apart);
    return true;
  }

  void shift(std::int32_t number, double step, const Vector3& along) {
    Vector3& point = points_[number];
    for (int axis = 0; axis < 3; ++axis) {
      const double position = point[axis] + step * along[axis] + 1;
      point[axis] = position - static_cast<int>(position);
    }
    const Vector3 drift = shortest_offset(point, anchors_[number]);
    if (dot(drift, drift) < square(skin())) return;
    anchor_list_.move(number, anchors_[number], point);
    anchors_[number] = point;
    list_pairs_of(number);
  }

  std::vector<Vector3>& points_;
  double distance_;
  std::vector<Vector3> anchors_;
  CellList anchor_list_;
  /// For each a, its b < a in ascending order.
  std::vector<std::vector<std::int32_t>> lower_neighbours_;
};

}  // namespace

std::vector<Vector3> random_points(Index count, std::uint64_t seed, std::optional<int> flat_axis) {
  // The C++ standard fixes an engine's output but not a distribution's.
  std::mt19937_64 engine(seed);
  std::vector<Vector3> points(count);
  for (Vector3& point : points) {
    for (int axis = 0; axis < 3; ++axis) {
      if (axis != flat_axis) point[axis] = std::ldexp(static_cast<double>(engine() >> 11), -53);
    }
  }
  return points;
}

std::optional<std::vector<Vector3>> pushed_apart(std::vector<Vector3> points, double distance,
                                                 std::optional<int> flat_axis) {
  // No arrangement has more points than the close packing, at this distance.
  const double densest =
      flat_axis ? 2 / (std::numbers::sqrt3 * square(distance)) : std::numbers::sqrt2 / std::pow(distance, 3);
  if (distance > 1 || static_cast<double>(points.size()) > densest) return std::nullopt;
  Relaxation relaxation(points, distance, flat_axis);
  constexpr int most_sweeps = 2000;
  for (int sweep = 0; sweep < most_sweeps; ++sweep) {
    if (!relaxation.sweep()) return points;
  }
  return std::nullopt;
}

}  // namespace feconv::shapes
