// Resolves a place (a condition's `where`) into nodes of the solid, or into facets for a load on an area.
//
// A box of nodes, a face of the image, a material or a region lists its nodes. A cylinder and a half-space
// test a node's position, and a facet's centre. A combination starts from the nodes or facets of its
// narrowest part, and tests them against the others.
//
// The slivers of a cut surface are too weak to take a whole load. A surface, a material and a force on nodes
// pass over them, and a face or a flat box takes each by its share.
//
// All functions are collective, and `subject` begins any error message. A facet goes to the rank that has its
// voxel, and a node of an interface to both ranks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "solver/analyses/boundary/facets.hpp"
#include "solver/analyses/specimen/specimen.hpp"

namespace feconv::analyses {

/// "x_min" to "z_max".
std::string face_name(const Face& face);

/// The voxels' nodes on a face of the box, ascending. There may be none.
std::vector<Index> nodes_on_face(const VoxelRuns& voxels, const Face& face);

/// Supports hold a fluid too, which seals it in. Loads act on the solid alone.
enum class Reach { matter, solid };

/// The nodes at a place, ascending. Throws InputError if there are none.
std::vector<Index> nodes_at(const Specimen& specimen, Reach reach, const Where& where,
                            const std::string& subject);

/// The solid's facets at a place. It has no value if no rank has any, as for a whole material or a box that
/// is not flat.
std::optional<Facets> facets_at(const Specimen& specimen, const Where& where, const std::string& subject);

}  // namespace feconv::analyses
