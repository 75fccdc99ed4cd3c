// From the solver's values to VTK's: vectors and tensors along the world's axes, and flags that hide the
// void.
#pragma once

#include <functional>

#include "app/output/slab_array.hpp"

namespace feconv {

/// The array of which voxels are solid, under the name by which it is written as VTK's flags.
inline constexpr const char* ghost_array = "vtkGhostType";

using TupleConversion = std::function<void(const void* from, Index count, void* to)>;

/// `direction` is the image's.
TupleConversion vtk_conversion(const SlabArray& array, const Matrix3& direction);

}  // namespace feconv
