// The plastic laws of a model, and the strengths that follow an image's values.
#pragma once

#include <span>

#include "solver/materials/material_map.hpp"

namespace feconv {

/// Throws an InputError that does not name the material.
void check_plasticity(const Plasticity& plasticity, const std::optional<Matrix6>& stiffness);

/// Without the laminates, and with all voxels taken as whole. All ranks call it. Throws InputError where a
/// law gives a parameter no finite value.
PlasticMaterials plastic_materials(const Image& slab, const Communicator& ranks,
                                   std::span<const Material> materials, const MaterialMap& map);

}  // namespace feconv
