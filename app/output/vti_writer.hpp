// One load case as a VTK image, ready for ParaView.
#pragma once

#include <filesystem>

#include "meshes/image.hpp"
#include "solver/fields.hpp"

namespace feconv {

/// Tensors are put in ParaView's order where they lie, unless someone else holds them too. Throws
/// ResourceError.
void write_vti(const std::filesystem::path& file, const Image& image, CaseFields fields);

}  // namespace feconv
