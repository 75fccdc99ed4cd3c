// Making neighbouring triangles agree on which side is the front.
#pragma once

#include "meshes/surfaces/surface.hpp"

namespace feconv {

/// Numbers the patches, and gives all of a patch's triangles the facing and the weight that most of its area
/// has. That mends triangles that are flipped or repeated. Those whose weight is then 0 are dropped.
void orient_patches(TriangleSurface& surface);

}  // namespace feconv
