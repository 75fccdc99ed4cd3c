// What ImageJ and tifffile write about a stack into a TIFF's description tag.
#pragma once

#include <array>
#include <string_view>

#include "meshes/readers/image_part.hpp"

namespace feconv {

/// The number of slices announced, or 0, for pixels of that many samples. Throws an InputError for channels
/// or times as well as slices.
Index announced_slices(std::string_view description, Index samples);

/// Sets the geometry and the values' scaling, if ImageJ gives them. TIFF's resolution tags alone are not
/// trusted: most programs fill them with a screen's 72 dots an inch.
void apply_imagej_description(ImagePart& part, std::string_view description,
                              const std::array<float, 2>& pixels_per_unit, const MeshSource& source);

}  // namespace feconv
