// Operations on a whole image. Each carries the mask and the directions along, and keeps the image in place.
#pragma once

#include "meshes/image.hpp"

namespace feconv {

/// A box of voxels.
struct Crop {
  Index3 from{};
  Index3 size{};
};

Image crop_image(Image image, const Crop& box);

/// Cuts each voxel into factor^3.
Image refine_image(Image image, Index factor);

/// Joins factor^3 voxels into one, and drops those left over at the upper faces. Every coarse value is that
/// of one of the voxels joined. The mask and each of two values keep their share of the volume; more values
/// nearly.
Image coarsen_image(Image image, Index factor);

/// Exchanges x and z, for an array that was stored as [x][y][z]. Spacing, origin and the components of
/// directions are triples [x, y, z] already, and stay.
Image swap_x_and_z(Image image);

}  // namespace feconv
