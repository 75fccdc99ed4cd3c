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
class Relaxation {
 public:
  Relaxation(std::vector<Vector3>& points, double distance, std::optional<int> flat_axis)
      : points_(points), distance_(distance), list_(points, distance + skin(), flat_axis) {}

  /// Says whether anything moved.
  bool sweep() {
    bool moved = false;
    for (std::int32_t a = 0; a < std::ssize(points_); ++a) {
      Vector3 searched_from = points_[a];
      find_neighbours(a, 0);
      while (!neighbours_.empty()) {
        const std::int32_t b = neighbours_.back();
        neighbours_.pop_back();
        if (!push(a, b)) continue;
        moved = true;
        if (length(shortest_offset(points_[a], searched_from)) < 0.99 * skin()) continue;
        searched_from = points_[a];
        find_neighbours(a, b + 1);
      }
    }
    return moved;
  }

 private:
  /// How far a point may move before its neighbours must be found anew.
  [[nodiscard]] double skin() const { return 0.05 * distance_; }

  /// Those from `first` to under `a`, in descending order.
  void find_neighbours(std::int32_t a, std::int32_t first) {
    neighbours_.clear();
    list_.for_each_near(points_[a], distance_ + skin(), [&](const Site& site) {
      if (site.number >= first && site.number < a) neighbours_.push_back(site.number);
    });
    std::ranges::sort(neighbours_, std::greater{});
    neighbours_.erase(std::ranges::unique(neighbours_).begin(), neighbours_.end());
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
    const Vector3 from = points_[number];
    for (int axis = 0; axis < 3; ++axis) {
      const double position = from[axis] + step * along[axis] + 1;
      points_[number][axis] = position - static_cast<int>(position);
    }
    list_.move(number, from, points_[number]);
  }

  std::vector<Vector3>& points_;
  double distance_;
  CellList list_;
  std::vector<std::int32_t> neighbours_;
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
