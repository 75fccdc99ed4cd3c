// Shapes of round struts that have the cell's mirror planes. Their field is the squared distance to the
// nearest strut's axis, so their level is the squared radius.
#pragma once

#include "meshes/generators/generators.hpp"
#include "meshes/generators/level_set.hpp"

namespace feconv::shapes {

/// A lattice, or the single sphere, which is a strut of no length.
std::unique_ptr<LevelSet> strut_lattice(Shape shape);

/// One fibre through the cell's centre.
std::unique_ptr<LevelSet> central_fibre(int axis);

/// The distance to a point, or to a line along the unit vector `along`, about a place `offset` from it.
Expansion expand_distance(const Vector3& offset, const Vector3& along);

/// Whether a box is too large beside its distance from a strut's axis or a sphere's centre.
bool too_round(const Box& box, double distance, double bend);

}  // namespace feconv::shapes
