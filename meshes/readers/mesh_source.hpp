// The config's `mesh` block: which image to read or generate, and how to prepare it.
#pragma once

#include <strings.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "meshes/generators/generators.hpp"
#include "meshes/image.hpp"
#include "meshes/transforms/transforms.hpp"
#include "meshes/voxels/sampling.hpp"
#include "meshes/voxels/voxel_type.hpp"

namespace feconv {

/// The `mesh` block, but for `islands`, which is the solver's business. What the user left out stays empty:
/// `load_image` checks the ranges, and refuses keys that contradict each other or the file.
struct MeshSource {
  /// A file, or a folder of slices. Either this or `generate`.
  std::filesystem::path file{};
  std::optional<Generator> generate{};
  /// Which image, where the file or folder holds several.
  std::string dataset{};

  /// Raw files only.
  std::optional<Index3> size{};
  std::optional<VoxelType> dtype{};
  std::optional<ByteOrder> byte_order{};
  std::optional<Index> offset{};

  /// STL parts only, whose `size` is one number: the voxels along the longest edge.
  std::optional<Index> part_size{};

  std::optional<Vector3> spacing{};
  std::optional<AxisOrder> order{};
  /// A second image: void where it is 0.
  std::filesystem::path mask{};
  std::string mask_dataset{};
  std::optional<Crop> crop{};
  Index refine = 1;
  Index coarsen = 1;
  /// A shape's are partial unless this says otherwise. An image's are always whole.
  std::optional<Voxels> voxels{};
  /// Whether the caller goes on to finer grids by itself, so that no warning need ask for one.
  bool refined_to_accuracy = false;

  /// The arrays that materials name as their `orientation`.
  std::vector<std::string> directions{};
};

/// Whether `file` is an STL part, which is an exact shape and no image. Its name's ending tells.
inline bool is_stl_part(const MeshSource& source) {
  return strcasecmp(source.file.extension().c_str(), ".stl") == 0;
}

/// With `none` the spacing is 1. With `partly_file`, that along z is a default.
enum class SpacingSource { config, file, none, partly_file };

}  // namespace feconv
