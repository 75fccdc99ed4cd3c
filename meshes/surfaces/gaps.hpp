// Closing a surface: its cracks, where triangles meet without sharing vertices, and its holes.
#pragma once

#include "meshes/surfaces/surface.hpp"

namespace feconv {

/// Where an edge has only one triangle, makes one vertex of those that are within `distance` of each other.
void weld_vertices(TriangleSurface& surface, double distance);

/// Where an edge has only one triangle, joins each vertex by a sliver to the nearest such edge that passes
/// within `distance`. That closes T-junctions, and seams whose two sides are divided differently. Returns the
/// slivers' area.
double stitch_cracks(TriangleSurface& surface, double distance);

/// Closes every hole of a surface whose triangles agree in their facing, and returns the area that this took.
/// Throws an InputError if a hole is wider than `widest`.
double cap_holes(TriangleSurface& surface, double widest);

}  // namespace feconv
