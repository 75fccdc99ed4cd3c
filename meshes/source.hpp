// From the config's `mesh` block to an image in memory.
#pragma once

#include "meshes/preparation.hpp"

namespace feconv {

/// Throws an InputError for what is wrong with the block whatever its files hold.
void check_source(const MeshSource& source);

/// Reads or generates this rank's slab of the image, and prepares it. Collective. Throws an InputError or a
/// ResourceError.
LoadedImage load_image(const MeshSource& source, const Communicator& ranks = {});

/// Applies `order` and the steps to an image in memory, on one rank.
LoadedImage prepare_image(Image image, const MeshSource& source);

}  // namespace feconv
