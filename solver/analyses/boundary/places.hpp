// Resolves a place (a condition's `where`) into nodes of the solid, or into facets for a load on an area.
//
// A box of nodes, a face of the image or a whole material gives its nodes directly. The facets of a face, a
// surface or a material's end are found by looking inwards from one side of the image: each column of voxels
// gives the outer face of its first solid voxel, if that lies within a range of depths.
//
// The slivers of a cut surface are too weak to take a whole load. A surface, a material and a force on nodes
// pass over them, and a face or a flat box takes each by its share.
//
// All functions are collective, and `subject` begins any error message. A facet goes to the rank that has its
// voxel, and a node of an interface to both ranks.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "solver/analyses/specimen/specimen.hpp"

namespace feconv::analyses {

/// Faces of solid voxels, all normal to one axis.
struct Facets {
  struct Facet {
    Index3 voxel{};
    /// The index of the face's nodes along the axis.
    Index plane = 0;
    /// How much of it is solid.
    double share = 1;
  };
  int axis = 0;
  std::vector<Facet> facets{};

  [[nodiscard]] std::array<Index, 4> corners(const Facet& facet, const Index3& node_counts) const;
  /// The corners of all ranks' facets that lie in this rank's slab, ascending. Collective.
  [[nodiscard]] std::vector<Index> nodes(const Model& model) const;
};

/// "x_min" to "z_max".
std::string face_name(const Face& face);

/// The voxels' nodes on a face of the box, ascending. There may be none.
std::vector<Index> nodes_on_face(const VoxelRuns& voxels, const Face& face);

/// Supports hold a fluid too, which seals it in. Loads act on the solid alone.
enum class Reach { matter, solid };

/// The nodes at a place, ascending. Throws InputError if there are none.
std::vector<Index> nodes_at(const Specimen& specimen, Reach reach, const Where& where,
                            const std::string& subject);

/// The solid's facets at a place, or no value if it has no area: a whole material, or a box that is not flat
/// or holds no whole facet. Throws InputError for any other place without solid.
std::optional<Facets> facets_at(const Specimen& specimen, const Where& where, const std::string& subject);

}  // namespace feconv::analyses
