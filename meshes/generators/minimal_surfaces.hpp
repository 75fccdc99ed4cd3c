// Triply periodic minimal surfaces, in their usual approximation by a few terms of a Fourier series.
#pragma once

#include "meshes/generators/generators.hpp"
#include "meshes/generators/level_set.hpp"

namespace feconv::shapes {

/// The field is the series f, which is 0 on the surface, or |f| for a sheet.
std::unique_ptr<LevelSet> minimal_surface(Shape shape, bool sheet);

}  // namespace feconv::shapes
