// What lies at a few voxels anywhere in the image, whichever rank holds them.
#pragma once

#include <vector>

#include "solver/model/model.hpp"

namespace feconv::analyses {

/// What tells two solid voxels apart: their materials, or the orientations within one as well.
enum class LabelBy { material, grain };

// A solid voxel's label is not negative. Any other's is one of these.
inline constexpr Index no_solid = -1;
inline constexpr Index outside_box = -2;

/// Collective, and all ranks pass the same voxels.
std::vector<Index> labels_at(const Model& model, const std::vector<Index3>& voxels, LabelBy by);

}  // namespace feconv::analyses
