// STL files, as text or binary. Assimp reads them.
#pragma once

#include <filesystem>

#include "meshes/surfaces/surface.hpp"

namespace feconv {

/// The triangles of all the file's solids. The order of their corners tells their fronts, and the stored
/// normals are ignored. Its InputErrors do not name the file.
TriangleSurface read_stl(const std::filesystem::path& file);

}  // namespace feconv
