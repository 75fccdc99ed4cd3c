// A solid layer at the bottom of the cell.
#pragma once

#include "meshes/generators/solid_tally.hpp"

namespace feconv::shapes {

class FlatLayer final : public Microstructure {
 public:
  /// `axis` is the layer's normal.
  FlatLayer(int axis, double thickness) : axis_(axis), thickness_(thickness) {}

  [[nodiscard]] Survey survey(const Box& block, double /*reach*/) const override {
    const double share = share_of(block);
    if (share > 1e-12 && share < 1 - 1e-12) return {};
    return {share > 0.5 ? 1 : 0};
  }

  [[nodiscard]] std::int32_t label_at(const Vector3& point) const override {
    return point[axis_] <= thickness_ + rounding_margin ? 1 : 0;
  }

  [[nodiscard]] Content content_of(const Box& voxel) const override {
    Vector3 normal{};
    normal[axis_] = 1;
    SolidTally tally;
    tally.add_solid(voxel, share_of(voxel));
    tally.add_surface(voxel, 0.5, normal);
    return tally.content(voxel);
  }

 private:
  [[nodiscard]] double share_of(const Box& box) const {
    const auto solid_below = [&](double height) {
      const double cells = std::floor(height);
      return cells * thickness_ + std::min(height - cells, thickness_);
    };
    const double low = box.centre[axis_] - box.half[axis_];
    const double high = box.centre[axis_] + box.half[axis_];
    return (solid_below(high) - solid_below(low)) / (high - low);
  }

  int axis_;
  double thickness_;
};

}  // namespace feconv::shapes
