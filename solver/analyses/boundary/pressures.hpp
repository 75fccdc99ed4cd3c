// Loads that act on the walls of pores: a pressure in the voids, and a fluid's weight. The supports must know
// which pores are sealed. All functions are collective.
#pragma once

#include <functional>
#include <vector>

#include "solver/analyses/specimen/specimen.hpp"
#include "solver/model/loading.hpp"

namespace feconv::analyses {

/// Adds a pressure on the solid's faces towards the voids inside the box. A pore that is not sealed takes it
/// on.
void add_pore_pressure(const Specimen& specimen, const Supports& supports, double pressure, Load& load);

/// Adds the hydrostatic pressure that carries the fluid under the load's `gravity` and `body_force`. Throws
/// InputError if the fluid cannot be at rest.
void add_fluid_weight(const Specimen& specimen, const Supports& supports, Load& load);

/// The mouths of a pore that is not sealed have no unknowns. This moves them so far that the pore keeps its
/// volume. `unknowns_at` gives a solution's values at any node of a wall.
void bulge_open_mouths(const Model& model, const Supports& supports,
                       const std::function<Vector3&(Index)>& unknowns_at);

}  // namespace feconv::analyses
