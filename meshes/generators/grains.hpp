// The periodic Voronoi tessellation: each point belongs to the grain whose site is nearest.
#pragma once

#include <vector>

#include "meshes/generators/microstructure.hpp"

namespace feconv::shapes {

/// The grains are labelled from 1, in the order of their sites.
std::unique_ptr<Microstructure> voronoi_grains(const std::vector<Vector3>& sites);

}  // namespace feconv::shapes
