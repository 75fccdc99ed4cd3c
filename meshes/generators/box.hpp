// A box in a shape's unit cell, and how much of it lies on one side of a surface.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/types.hpp"

namespace feconv::shapes {

inline double square(double value) { return value * value; }

inline double dot(const Vector3& a, const Vector3& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

inline Vector3 minus(const Vector3& a, const Vector3& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }

inline double length(const Vector3& a) { return std::sqrt(dot(a, a)); }

/// A point that is this near to a surface, in the terms of its field, counts as solid whatever the rounding.
inline constexpr double rounding_margin = 1e-14;

/// In cell edges. It may be flat along an axis, along which the shape does not vary.
struct Box {
  Vector3 centre{};
  /// Half of each edge.
  Vector3 half{};
  /// Its share of the voxel that it is a part of, and how often that voxel was split to get it.
  double weight = 1;
  int depth = 0;

  [[nodiscard]] double radius() const { return length(half); }
  [[nodiscard]] double longest_edge() const { return 2 * std::max({half[0], half[1], half[2]}); }

  /// By how much a linear function with this gradient differs from its value at the centre, at most.
  [[nodiscard]] double variation(const Vector3& gradient) const {
    return std::abs(gradient[0]) * half[0] + std::abs(gradient[1]) * half[1] +
           std::abs(gradient[2]) * half[2];
  }

  /// Halves the long edges, so that the parts tend to cubes, and visits each part.
  void split(auto visit) const {
    Box part{centre, half, weight, depth + 1};
    int split_axes = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (2 * std::sqrt(2.0) * half[axis] < longest_edge()) continue;
      split_axes |= 1 << axis;
      part.half[axis] /= 2;
      part.weight /= 2;
    }
    for (int corner = 0; corner < 8; ++corner) {
      if ((corner & ~split_axes) != 0) continue;
      for (int axis = 0; axis < 3; ++axis) {
        const double shift = half[axis] - part.half[axis];
        part.centre[axis] = centre[axis] + ((corner >> axis & 1) != 0 ? shift : -shift);
      }
      visit(part);
    }
  }
};

/// A field to second order, about the centre of a box.
struct Expansion {
  double value = 0;
  Vector3 gradient{};
  Matrix3 hessian{};
};

/// The share of the box in which gradient . (x - centre) <= height. Exact.
double share_below_plane(const Box& box, const Vector3& gradient, double height);

/// The share of the box in which the field is at most `level`, if the surface bends little in the box.
double share_below(const Box& box, const Expansion& field, double level);

}  // namespace feconv::shapes
