// Cuts an image into slabs of equal work.
#pragma once

#include <span>

#include "meshes/image.hpp"
#include "meshes/voxels/partition.hpp"

namespace feconv {

/// Where each of so many slabs begins, and the last one ends. Each has a layer at least, and about an equal
/// share of the layers' `weights`.
std::vector<Index> cut_by_weight(std::span<const double> weights, int slabs);

/// Moves layers between the ranks if that spares the busiest a tenth of its work or more. `weights` are of
/// this rank's layers. Collective.
void balance_slabs(std::span<const double> weights, Image& slab, Partition& partition);

}  // namespace feconv
