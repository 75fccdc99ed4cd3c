#include "meshes/generators/box.hpp"

namespace feconv::shapes {

// After Scardovelli and Zaleski (2000), arranged so that nothing cancels if the plane is parallel to an edge.
double share_below_plane(const Box& box, const Vector3& gradient, double height) {
  const double variation = box.variation(gradient);
  if (height >= variation) return 1;
  if (height <= -variation) return 0;
  // The function rises by a <= b <= c along the edges, and by `rise` from the nearest corner to the plane.
  const auto along = [&](int axis) { return 2 * std::abs(gradient[axis]) * box.half[axis]; };
  const double lesser = std::min(along(0), along(1));
  const double greater = std::max(along(0), along(1));
  const double a = std::min(lesser, along(2));
  const double b = std::clamp(along(2), lesser, greater);
  const double c = std::max(greater, along(2));
  const double rise = variation - std::abs(height);
  const auto tetrahedron = [&](double side) { return side > 0 ? side * side * side / (6 * a * b * c) : 0; };
  double smaller_part = 0;
  if (rise >= a + b) {
    smaller_part = (rise - (a + b) / 2) / c;
  } else if (rise <= a) {
    smaller_part = tetrahedron(rise);
  } else {
    smaller_part =
        (rise * (rise - a) + a * a / 3) / (2 * b * c) - tetrahedron(rise - b) - tetrahedron(rise - c);
  }
  return height > 0 ? 1 - smaller_part : smaller_part;
}

// The tangent plane is moved by the mean of the quadratic term over its section with the box. That mean is
// estimated from the box's second moments. Over many boxes, it leaves an error of fourth order in the volume.
double share_below(const Box& box, const Expansion& field, double level) {
  const double height = level - field.value;
  // The covariance of each coordinate with the linear term, and the mean of twice the quadratic term.
  Vector3 covariance{};
  double mean = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double variance = square(box.half[axis]) / 3;
    covariance[axis] = variance * field.gradient[axis];
    mean += variance * field.hessian[axis][axis];
  }
  if (const double variance = dot(covariance, field.gradient); variance > 1e-100) {
    double across = 0;
    for (int axis = 0; axis < 3; ++axis) across += covariance[axis] * dot(field.hessian[axis], covariance);
    const double offset = std::min(std::abs(height), box.variation(field.gradient));
    mean += across * (square(offset) - variance) / square(variance);
  }
  return share_below_plane(box, field.gradient, height - mean / 2);
}

}  // namespace feconv::shapes
