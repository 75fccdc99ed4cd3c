// Gives every voxel of an image its material.
#pragma once

#include <span>
#include <vector>

#include "meshes/image.hpp"
#include "solver/materials/image_values.hpp"
#include "solver/model/model.hpp"
#include "solver/problem.hpp"

namespace feconv {

struct Assignment {
  Model model{};
  /// Of each material in the whole image, in voxels and in the order given. Masked voxels belong to none, nor
  /// do those that a law leaves without stiffness.
  std::vector<double> volumes{};
};

/// Flags the voxels that are not void, [z][y][x]. One whose material is at fault counts too, so that it stays
/// in the image for `assign_materials` to explain. So does one of conductivity 0, which is part of the
/// specimen.
std::vector<std::uint8_t> find_solid_voxels(const Image& image, std::span<const Material> materials,
                                            Physics physics = Physics::elasticity);

/// For each voxel, its material's position in the list counted from 1, or 0 in the void.
std::vector<std::uint32_t> number_materials(const Image& image, std::span<const Material> materials,
                                            Physics physics = Physics::elasticity);

/// MaterialMap says which material a voxel gets. Masked voxels are void whatever their value. Throws
/// InputError for a value with no material or with two, NaN, a material that could give negative energy, or
/// an image that is all void; ResourceError if the model would not fit in memory. All ranks call it, and each
/// gets a phase of every solid that the whole image holds.
Assignment assign_materials(const Image& slab, const Partition& partition,
                            std::span<const Material> materials, const Periodic& periodic,
                            Physics physics = Physics::elasticity);

inline Assignment assign_materials(const Image& image, std::span<const Material> materials,
                                   const Periodic& periodic, Physics physics = Physics::elasticity) {
  return assign_materials(image, Partition{image.size}, materials, periodic, physics);
}

}  // namespace feconv
