// Which of a closed surface's shells are bodies, and which are cavities.
#pragma once

#include "meshes/surfaces/triangle_tree.hpp"

namespace feconv {

/// Turns the shells so that the winding number is positive in the solid. A shell that lies wholly within
/// another and faces the other way is a cavity in it, or a body in that cavity. One that lies within no other
/// is a body, whichever way it faces. One no thicker than `rounding` gets the weight 0. Returns warnings of
/// what could have been meant otherwise.
std::vector<std::string> orient_shells(TriangleSurface& surface, const TriangleTree& tree, double rounding);

/// By the divergence theorem, so what lies in two bodies counts twice.
double enclosed_volume(const TriangleSurface& surface);

}  // namespace feconv
