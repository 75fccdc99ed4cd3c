// Stiffness matrices from the constants that people quote, and their rotation.
// What refuses its input throws an InputError that does not name the material: the caller adds that.
#pragma once

#include <optional>

#include "kernels/types.hpp"

namespace feconv {

struct Lame {
  double lambda = 0;
  double shear = 0;
};

/// Poisson's ratio xy is -e_y / e_x under stress along x, and likewise xz and yz.
struct PlaneValues {
  double xy = 0;
  double xz = 0;
  double yz = 0;
};

/// Each refuses constants that could give negative energy. A shear modulus of 0 is a pore fluid.
Matrix6 stiffness_from_young(double young, double poisson);
Matrix6 stiffness_from_bulk(double bulk, double shear);
Matrix6 stiffness_from_lame(double lambda, double shear);
Matrix6 orthotropic_stiffness(const Vector3& young, const PlaneValues& poisson, const PlaneValues& shear);

/// The symmetric part of a matrix that a user gave, made exactly isotropic if it is so to rounding. Refuses
/// one that is not finite, not symmetric, all zero, or that gives some strain negative energy.
Matrix6 checked_stiffness(const Matrix6& stiffness);

/// Has a value if the stiffness is isotropic to rounding.
std::optional<Lame> lame_constants(const Matrix6& stiffness);

/// The moduli of the stiffness averaged over all orientations. Young's is 0 in a fluid.
double voigt_bulk(const Matrix6& stiffness);
double voigt_shear(const Matrix6& stiffness);
double voigt_young(const Matrix6& stiffness);

/// The columns of a rotation are the material's axes, in the image's. Bunge's angles are in degrees.
Matrix3 bunge_rotation(const Vector3& euler);

/// The smallest rotation that takes x to `direction` or to its opposite. The direction must not be zero.
Matrix3 rotation_from_x(const Vector3& direction);

/// The quaternion is w, x, y, z, of any length but 0.
Matrix3 quaternion_rotation(const std::array<double, 4>& quaternion);

/// From the material's axes to the image's. What is isotropic comes back with the same bits.
Matrix6 rotated_stiffness(const Matrix6& stiffness, const Matrix3& rotation);
Vector6 rotated_expansion(const Vector3& expansion, const Matrix3& rotation);

}  // namespace feconv
