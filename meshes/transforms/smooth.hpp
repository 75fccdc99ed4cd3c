// A Gaussian filter.
#pragma once

#include "meshes/image.hpp"

namespace feconv {

/// Both are in voxels. A sigma of 0 leaves its axis alone.
struct Smoothing {
  Vector3 sigma{};
  /// The weights are cut off beyond this distance, and scaled to add up to 1.
  Index3 support{};

  static constexpr Index largest_support = 256;
};

/// Filters the values in place, which must be floats or doubles. Beyond each face the nearest voxel is
/// repeated, so a slab's outermost `support` layers are right only where the whole image ends there too.
void smooth_image(Image& image, const Smoothing& smoothing);

}  // namespace feconv
