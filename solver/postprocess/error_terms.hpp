// What the terms of the error's estimate are made of, and added up in.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/runtime/portable.hpp"
#include "kernels/types.hpp"

namespace feconv {

/// What a voxel, or what lies in its place, shows to its two faces across one axis. Stresses are in the
/// model's unit times the shortest edge, and beyond the pressure in the voids.
struct FaceSide {
  /// Across the face, and then along the next two axes.
  Vector3 traction{};
  /// The slopes of the first along those axes, times half an edge.
  std::array<double, 2> bending{};
  /// Zero without a solid.
  double constrained_modulus = 0;
  double shear_modulus = 0;
  double share = 0;
  /// As ModelView::stiffness.
  double stiffness = 0;
  /// Its entry in the model's laminates, or -1.
  int laminate = -1;
};

/// A sum of squares, and a sum of their roots with random signs. The second is linear in the solution, and
/// the mean of its square is the first.
class SquareSum {
 public:
  FECONV_INLINE explicit SquareSum(std::uint64_t random_bits) : bits_(random_bits) {}

  FECONV_INLINE void add(double weight, double value) {
    squares_ += weight * value * value;
    signed_roots_ += ((bits_ & 1) != 0 ? value : -value) * sqrt(weight);
    bits_ >>= 1;
  }
  [[nodiscard]] FECONV_INLINE double squares() const { return squares_; }
  [[nodiscard]] FECONV_INLINE double signed_roots() const { return signed_roots_; }

 private:
  std::uint64_t bits_;
  double squares_ = 0;
  double signed_roots_ = 0;
};

}  // namespace feconv
