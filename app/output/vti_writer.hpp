// Arrays on the voxels and nodes as a VTK image, ready for ParaView.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "app/output/background_file.hpp"
#include "app/output/slab_array.hpp"
#include "meshes/voxels/partition.hpp"

namespace feconv {

/// VTK drops the direction of a .pvti. So the pieces of a turned image are also listed in a .vtm, in which
/// each keeps its own.
inline bool needs_vtm(const Image& image, int ranks) { return ranks > 1 && image.direction != upright; }

/// The files of the case `name`: a .vti, or each rank's piece and then those that list them.
std::vector<std::string> vtk_files(const std::string& name, const Image& image, int ranks);

/// The same on all ranks, whose files must have the same arrays.
struct VtkOptions {
  bool compressed = false;
  /// How much may wait in memory for the disk, beyond `vtk_writer_bytes`.
  std::size_t backlog_bytes = 0;
};

/// The memory that writing takes.
std::size_t vtk_writer_bytes();

/// Writes this rank's files, without communication. Returns its .vti, which is still to be finished. Throws
/// ResourceError.
std::unique_ptr<BackgroundFile> write_vtk(const std::filesystem::path& folder, const std::string& name,
                                          const Image& image, const Partition& partition,
                                          const std::vector<SlabArray>& arrays, const VtkOptions& options);

}  // namespace feconv
