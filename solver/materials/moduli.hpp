// A material's moduli in either physics, as the 6 x 6 matrix that a Phase holds.
#pragma once

#include "solver/model/model.hpp"

namespace feconv {

/// The symmetric part of a tensor that a user gave. Throws an InputError, which does not name the material,
/// unless it is symmetric, and positive in all directions or all zero.
Matrix3 checked_conductivity(const Matrix3& conductivity);

/// Its first three rows and columns.
Matrix3 conductivity_in(const Matrix6& moduli);

/// The phase of a material that is matter, in its own axes. Under a law, it is for a modulus of 1.
Phase unturned_phase(const Material& material, Physics physics);

/// Whether no rotation changes the phase.
bool is_isotropic(const Phase& phase, Physics physics);

/// The columns of the rotation are the material's axes, in the image's.
Phase turned_phase(Phase phase, Physics physics, const Matrix3& rotation);

/// The least modulus against a shear, or the least conductivity, along the phase's axes. It tells how hard
/// the phase is to distort.
double least_shear_modulus(const Phase& phase, Physics physics);

}  // namespace feconv
