// Sets of a model's voxels, and what the analyses ask of any such set. All functions are collective, unless
// they say otherwise.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "meshes/connectivity/pieces.hpp"
#include "meshes/connectivity/voxel_runs.hpp"
#include "solver/model/model.hpp"

namespace feconv::analyses {

/// A set of voxels, with its sections grouped into pieces.
struct ConnectedVoxels {
  explicit ConnectedVoxels(VoxelRuns set) : voxels(std::move(set)), pieces(find_pieces(voxels)) {}

  VoxelRuns voxels;
  Grouping pieces;
};

/// The voxels whose phase is `wanted`.
VoxelRuns voxels_with_phase(const Model& model, const std::function<bool(const Phase&)>& wanted);

/// For each piece, whether it has one of these nodes, which must ascend.
std::vector<bool> pieces_touching(const ConnectedVoxels& set, std::span<const Index> nodes);

/// Whether some piece has nodes of both lists.
bool joins(const ConnectedVoxels& set, std::span<const Index> first, std::span<const Index> second);

/// For each of the ascending nodes, whether it is a corner of the voxels. Not collective.
std::vector<bool> are_corners(const VoxelRuns& voxels, std::span<const Index> nodes);

/// Those of them that are.
std::vector<Index> corners_among(const VoxelRuns& voxels, std::span<const Index> nodes);

Index count_voxels(const VoxelRuns& voxels);

/// The smallest box of voxels, from `begin` to before `end`, that holds a set.
struct VoxelBox {
  Index3 begin{};
  Index3 end{};
};

/// It has no extent if the set is empty.
VoxelBox bounding_box(const VoxelRuns& voxels);

/// The centroid of the voxels, measured from the box's first corner; that corner if there are none.
Vector3 centroid_of(const VoxelRuns& voxels, const Vector3& spacing);

/// A number for a group that is the same on all ranks, and that no other group has. Not collective.
Index global_key(const Grouping& groups, Index group);

// These two look up a voxel of this rank's slab, and are not collective.

const Phase& phase_at(const Model& model, const Index3& voxel);
/// The factor on the phase's stiffness.
double modulus_at(const Model& model, const Index3& voxel);

}  // namespace feconv::analyses
