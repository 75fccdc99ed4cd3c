// Points in the periodic unit cell, sorted into bins so that those near a place are found at once.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "meshes/generators/box.hpp"

namespace feconv::shapes {

/// A point, or one of its periodic images.
struct Site {
  Vector3 position;
  std::int32_t number;
};

class CellList {
 public:
  /// Searches are quickest for a `reach` of about `bin_edge`. Along a `flat_axis` the cell does not repeat,
  /// and all points and places lie at 0.
  CellList(const std::vector<Vector3>& points, double bin_edge, std::optional<int> flat_axis = {});

  void move(std::int32_t number, const Vector3& from, const Vector3& to);

  /// Visits every image of every point that lies within `reach` of a place.
  void for_each_near(const Vector3& place, double reach, auto visit) const {
    Index3 first{};
    Index3 last{};
    for (int axis = 0; axis < 3; ++axis) {
      if (axis == flat_axis_) continue;
      first[axis] = bin_along(axis, place[axis] - reach);
      last[axis] = bin_along(axis, place[axis] + reach);
    }
    for (Walk z = walk(2, first[2]); z.at <= last[2]; z.advance()) {
      for (Walk y = walk(1, first[1]); y.at <= last[1]; y.advance()) {
        for (Walk x = walk(0, first[0]); x.at <= last[0]; x.advance()) {
          for (const auto& [point, number] : bins_[flat_index({x.bin, y.bin, z.bin}, size_)]) {
            const Vector3 image{point[0] + x.cell, point[1] + y.cell, point[2] + z.cell};
            const Vector3 offset = minus(image, place);
            if (dot(offset, offset) <= reach * reach) visit(Site{image, number});
          }
        }
      }
    }
  }

  /// The same, in the order of their numbers and then of their positions.
  [[nodiscard]] std::vector<Site> near(const Vector3& place, double reach) const;

 private:
  /// Along a row of bins that goes on through the cell's images.
  struct Walk {
    Index at;
    Index bins;
    /// Which bin of which image `at` is.
    Index bin;
    double cell;

    void advance() {
      ++at;
      if (++bin < bins) return;
      bin = 0;
      ++cell;
    }
  };

  [[nodiscard]] Walk walk(int axis, Index from) const {
    Walk start{from, size_[axis], from, 0};
    for (; start.bin < 0; start.bin += start.bins) --start.cell;
    for (; start.bin >= start.bins; start.bin -= start.bins) ++start.cell;
    return start;
  }

  [[nodiscard]] Index bin_along(int axis, double position) const {
    return static_cast<Index>(std::floor(position * static_cast<double>(size_[axis])));
  }

  std::vector<Site>& bin_of(const Vector3& point);

  int flat_axis_;
  Index3 size_{1, 1, 1};
  std::vector<std::vector<Site>> bins_;
};

}  // namespace feconv::shapes
