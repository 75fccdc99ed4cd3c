// Operations on an image. Each applies to all its arrays, and keeps the image's position in
// space.
#pragma once

#include "kernels/distributed/communicator.hpp"
#include "meshes/image.hpp"

namespace feconv {

/// A box of voxels.
struct Crop {
  Index3 from{};
  Index3 size{};
};

/// The size of each operation's result. These throw an InputError for arguments that do not suit the image;
/// the operations themselves do not check.
Index3 cropped_size(const Index3& size, const Crop& box);
Index3 refined_size(const Index3& size, Index factor);
Index3 coarsened_size(const Index3& size, Index factor);

Image crop_image(Image image, const Crop& box);

/// The same of an image that ranks share. Each passes its slab, which holds these
/// `layers`, and all get the whole crop.
Image gather_crop(const Image& slab, const Slab& layers, const Crop& box, const Communicator& ranks);

/// Cuts each voxel into factor^3, and makes only those `layers` of the result. The origin stays.
Image refine_image(Image image, Index factor, const Slab& layers);

/// Joins factor^3 voxels into one, and drops those left over at the upper faces. Every coarse value is that
/// of one of the voxels joined. The mask and the values of a two-valued image keep their volume fractions;
/// with more values that holds approximately. Each rank passes its slab, and only the last may have layers
/// left over.
Image coarsen_image(const Image& image, Index factor, const Communicator& ranks = {});

/// Exchanges x and z, for an array that was stored as [x][y][z]. Spacing, origin and the components of
/// directions are triples [x, y, z] already, and stay.
Image swap_x_and_z(Image image);

}  // namespace feconv
