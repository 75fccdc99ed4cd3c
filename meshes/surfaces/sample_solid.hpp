// From a solid to voxels.
#pragma once

#include "meshes/surfaces/solid.hpp"
#include "meshes/voxels/sampling.hpp"

namespace feconv {

/// Serves an ExactShape of bytes, whose original image fills the solid's box with `original_size` voxels. The
/// solid is 1. With whole voxels there are no cuts.
void sample_solid(const Solid& solid, const Index3& original_size, Voxels voxels, const SampleGrid& grid,
                  Image& image);

}  // namespace feconv
