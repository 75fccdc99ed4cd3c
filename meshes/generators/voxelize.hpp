// Cuts a periodic microstructure into voxels.
#pragma once

#include "meshes/generators/microstructure.hpp"
#include "meshes/voxels/sampling.hpp"

namespace feconv::shapes {

/// How a microstructure fills the original image.
struct CellLayout {
  /// Of the original image, and how many cells it holds.
  Index3 size;
  Index3 cells;
  /// Nothing varies along this axis, so one cross-section is made, at 0, and repeated.
  std::optional<int> flat_axis;
};

/// Does what ExactShape::sample promises, for an image of unsigned labels.
void voxelize(const Microstructure& shape, const CellLayout& layout, Voxels voxels, const SampleGrid& grid,
              Image& image);

}  // namespace feconv::shapes
