// Shapes that are solid where a field is at most some level, and the level that gives a volume fraction.
#pragma once

#include "meshes/generators/solid_tally.hpp"

namespace feconv::shapes {

class LevelSet : public Microstructure {
 public:
  [[nodiscard]] virtual double field(const Vector3& point) const = 0;
  /// Levels at which nothing is solid, and everything.
  [[nodiscard]] virtual std::array<double, 2> level_range() const = 0;
  /// Adds what the box holds, and splits it until the surface turns by at most `bend` in each part. Where it
  /// splits does not depend on the level, so the shares are continuous in the level.
  virtual void measure(const Box& box, double bend, SolidTally& tally) const = 0;
  /// Whether each octant of the cell holds as much solid as any other.
  [[nodiscard]] virtual bool has_equal_octants() const { return true; }
  /// Of the exact shape, to about 5 digits. This integrates, for shapes that stay the same when x, y and z
  /// change places in turn.
  [[nodiscard]] virtual double volume_fraction() const;

  [[nodiscard]] std::int32_t label_at(const Vector3& point) const final {
    return field(point) <= level_ + rounding_margin ? 1 : 0;
  }
  [[nodiscard]] Content content_of(const Box& voxel) const final;

  [[nodiscard]] double level() const { return level_; }
  void set_level(double level) { level_ = level; }
  /// Sets the level at which `volume_fraction` is this.
  void fit_level(double fraction);
  /// The level below which this fraction of `count` evenly scattered points lies.
  [[nodiscard]] double quantile(double fraction, Index count) const;

 private:
  double level_ = 0;
};

}  // namespace feconv::shapes
