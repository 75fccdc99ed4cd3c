// Which keys of `mesh.generate` a shape takes, their ranges, and their defaults.
#pragma once

#include "meshes/generators/generators.hpp"

namespace feconv::shapes {

bool is_minimal_surface(Shape shape);

/// Whether it is fibres or spheres that are placed at random.
bool is_packing(const Generator& generator);

/// Throws an InputError for a key that is out of range or does not apply.
void check_keys(const Generator& generator);

/// These give the key's value, or its default.
double volume_fraction_of(const Generator& generator);
Index count_of(const Generator& generator);
int axis_of(const Generator& generator);

/// Empty for all other shapes than fibres.
std::optional<int> fibre_axis_of(const Generator& generator);

}  // namespace feconv::shapes
