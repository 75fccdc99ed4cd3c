// Checks that the materials suit the image, and counts their voxels.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "meshes/image.hpp"
#include "meshes/voxels/partition.hpp"
#include "solver/materials/material_map.hpp"

namespace feconv {

/// For messages: material "bone" (config.yaml:12).
std::string material_title(const Material& material);

/// Throws InputError for a material that is wrong whatever the image holds.
void check_material(const Material& material, Physics physics);

/// How many voxels have each material's values. Throws InputError unless every unmasked voxel has one
/// material, with a finite modulus, and some voxel is solid. The values of the cut voxels' parts count for
/// both.
std::vector<Index> count_voxels(const Image& image, const Partition& partition,
                                std::span<const Material> materials, const MaterialMap& map,
                                std::span<const double> values_of_parts);

}  // namespace feconv
