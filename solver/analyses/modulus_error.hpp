// The resolution error of a cell's Young's moduli.
//
// A lattice that bends, or rubber, is far softer under a stress along one axis than under any unit strain.
// Its error is then far larger too, and only the unit cases together can tell it.
#pragma once

#include <span>

#include "solver/postprocess/solution.hpp"

namespace feconv::analyses {

/// The largest along the three axes, from the estimates of the six columns. A stiffness up to `noise` is
/// none.
double error_of_young(const Matrix6& stiffness, double noise, std::span<const ErrorEstimate, 6> columns);

}  // namespace feconv::analyses
