// What the terms of the error's estimate are made of, and added up in.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/runtime/portable.hpp"
#include "kernels/types.hpp"

namespace feconv {

/// What each term counts for. These were fitted to refinement, for each element, and to the limits of smooth
/// shapes.
struct ErrorWeights {
  // The jumps at a face, over the sum of a modulus on its two sides.

  /// The mean traction along the face, over the shear modulus.
  double tangential = 0;
  /// That across it, over the shear modulus and over the constrained one. They differ much only in rubber.
  double normal_by_shear = 0;
  double normal_by_constrained = 0;
  /// The linear part of that across it, which bends a voxel.
  double bending = 0;

  // The terms of cut voxels.

  /// The factor on the jumps at a face of a solid that the void cuts.
  double cut_face = 0.3;
  double bridging = 7.5;
  double kink = 0.45;
  double shift = 1.2;
  /// In conduction. It includes the distance between walls, in voxels.
  double leak = 0;
};

/// What a voxel, or what lies in its place, shows to its two faces across one axis. Stresses are in the
/// model's unit times the shortest edge, and beyond the pressure in the voids. A flux has only the part
/// across the face, and both moduli are then the conductivity across it.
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
