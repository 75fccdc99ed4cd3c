// From the config's `mesh` block to an image in memory.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "meshes/image.hpp"
#include "meshes/readers/mesh_source.hpp"
#include "meshes/voxels/partition.hpp"

namespace feconv {

struct LoadedImage {
  Image image;
  SpacingSource spacing_source = SpacingSource::none;
  /// What the user should know about how the image was read.
  std::vector<std::string> warnings{};
  /// `image` is this rank's slab of it.
  Partition partition{};
  /// The same slab before it was coarsened. A shape with partial voxels has none, since it is cut anew.
  std::optional<Image> original{};
  /// How many times finer the voxels must be, so as not to close a part's narrow gaps.
  Index resolving_factor = 1;
};

/// Reads or generates this rank's slab of the image, and prepares it. Collective. Throws an InputError or a
/// ResourceError.
LoadedImage load_image(const MeshSource& source, const Communicator& ranks = {});

/// Applies `order`, `mask`, `spacing`, `crop`, and `refine` or `coarsen`, in that order, to an image in
/// memory, on one rank.
LoadedImage prepare_image(Image image, const MeshSource& source);

}  // namespace feconv
