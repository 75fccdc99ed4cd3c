// The images of labels that accompany a scan: its mask and its regions.
#pragma once

#include "meshes/readers/image_part.hpp"

namespace feconv {

/// Reads those that `source` names onto the layers of `part`. Collective. Throws an InputError that names
/// the key.
void add_mask_and_regions(ImagePart& part, const MeshSource& source, const Communicator& ranks);

}  // namespace feconv
