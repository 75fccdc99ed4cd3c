// A parallel projection of the image's box, seen from beyond its faces x_max, y_min and z_max, with z
// upwards.
#pragma once

#include "kernels/types.hpp"

namespace feconv::report {

/// Points are from the box's lower corner, in pixels of the picture. A picture's first row is its top.
struct Camera {
  /// The pixels that stay empty around the box.
  static constexpr Index margin = 28;

  /// The box's edges.
  Vector3 box{};
  /// Of unit length: along a row of the picture, down a column, and into it.
  Vector3 right{};
  Vector3 down{};
  Vector3 forward{};
  /// Where the box's lower corner appears.
  double corner_column = 0;
  double corner_row = 0;
  Index width = 0;
  Index height = 0;

  [[nodiscard]] double column_of(const Vector3& point) const;
  [[nodiscard]] double row_of(const Vector3& point) const;
  /// The point that appears there, and is as far away as the box's lower corner.
  [[nodiscard]] Vector3 point_at(double column, double row) const;
};

/// How far a point or a vector reaches along a direction, times that one's length.
double along(const Vector3& direction, const Vector3& point);

/// Fits a box with these edges, in any unit, into a picture.
Camera aim_camera(const Vector3& edges);

}  // namespace feconv::report
