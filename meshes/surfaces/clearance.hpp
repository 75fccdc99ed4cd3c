// The narrow gaps between faces of a part, which voxels would close.
#pragma once

#include "meshes/surfaces/triangle_tree.hpp"

namespace feconv {

struct Clearance {
  double width = 0;
  /// A point in such a gap.
  SurfacePoint place = SurfacePoint::Zero();
};

/// The least width within which a notable share of the surface has a nearly parallel face opposite it, across
/// the void. Faces under `least` apart touch. There is none if it would be over `most`.
std::optional<Clearance> find_clearance(const TriangleSurface& surface, const TriangleTree& tree,
                                        double least, double most);

}  // namespace feconv
