// What lies at a few voxels anywhere in the image, whichever rank holds them.
#pragma once

#include <vector>

#include "solver/model/model.hpp"

namespace feconv::analyses {

// A voxel's label is its material's index, or one of these.
inline constexpr Index no_solid = -1;
inline constexpr Index outside_box = -2;

/// Collective, and all ranks pass the same voxels.
std::vector<Index> labels_at(const Model& model, const std::vector<Index3>& voxels);

}  // namespace feconv::analyses
