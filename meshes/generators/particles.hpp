// Equal spheres, or equal parallel fibres, that do not overlap.
#pragma once

#include <vector>

#include "meshes/generators/microstructure.hpp"

namespace feconv::shapes {

/// With a `fibre_axis`, the centres and all boxes must be flat along it, at 0.
std::unique_ptr<Microstructure> particles(const std::vector<Vector3>& centres, double radius,
                                          std::optional<int> fibre_axis);

}  // namespace feconv::shapes
