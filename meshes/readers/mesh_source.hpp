// The config's `mesh` block: which image to read or generate, and how to prepare it.
#pragma once

#include <strings.h>

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "meshes/generators/generators.hpp"
#include "meshes/image.hpp"
#include "meshes/transforms/caps.hpp"
#include "meshes/transforms/regrid.hpp"
#include "meshes/transforms/smooth.hpp"
#include "meshes/transforms/transforms.hpp"
#include "meshes/voxels/sampling.hpp"
#include "meshes/voxels/voxel_type.hpp"

namespace feconv {

/// From a stored value to the one that is meant.
struct Scaling {
  double slope = 1;
  double intercept = 0;

  bool operator==(const Scaling&) const = default;
};

/// Asks for the calibration that the scanner has written into the file.
struct FileCalibration {};

/// What the materials say of the image's values.
struct ValueMeanings {
  /// Empty while there are no materials. The steps that need the solid are then left out.
  SolidFinder find_solid{};
  /// The values that materials name as `labels`.
  std::vector<double> labels{};
  /// Whether some modulus follows the value, and whether some material follows an array of orientations.
  bool graded = false;
  bool oriented = false;
};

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
  std::optional<std::variant<FileCalibration, Scaling>> calibrate{};
  std::optional<Smoothing> smooth{};
  /// A second image: void where it is 0.
  std::filesystem::path mask{};
  std::string mask_dataset{};
  /// A second image of labels, or else masks that give the regions 1, 2 and so on, each on top of the last.
  std::filesystem::path regions{};
  std::vector<std::filesystem::path> region_masks{};
  std::string regions_dataset{};
  std::optional<Crop> crop{};
  bool crop_to_solid = false;
  /// All the turns as one.
  std::optional<Matrix3> rotation{};
  std::optional<Vector3> resample{};
  /// Without a value, it follows from the image and its materials.
  std::optional<Interpolation> interpolation{};
  Index refine = 1;
  Index coarsen = 1;
  std::optional<Caps> caps{};
  /// A shape's are partial unless this says otherwise. An image's are always whole.
  std::optional<Voxels> voxels{};
  /// Whether the caller goes on to finer grids by itself, so that no warning need ask for one.
  bool refined_to_accuracy = false;
  /// How much of `refine` the caller has added on its way there.
  Index level_factor = 1;

  /// The arrays that materials name as their `orientation`.
  std::vector<std::string> directions{};
  ValueMeanings meanings{};
  /// With a value, the file holds a vector in each voxel, and this component of it is read.
  std::optional<int> component{};

  [[nodiscard]] bool has_regions() const { return !regions.empty() || !region_masks.empty(); }
  [[nodiscard]] bool regrids() const { return rotation || resample; }
  /// Whether some step works on whole voxels only, so that a shape must become an image first.
  [[nodiscard]] bool needs_image() const {
    return calibrate || smooth || has_regions() || crop_to_solid || regrids() || caps;
  }
  /// All the files that it names.
  [[nodiscard]] std::vector<std::filesystem::path> files() const {
    std::vector<std::filesystem::path> all = region_masks;
    all.insert(all.end(), {file, mask, regions});
    return all;
  }
};

/// Whether `file` is an STL part, which is an exact shape and no image. Its name's ending tells.
inline bool is_stl_part(const MeshSource& source) {
  return strcasecmp(source.file.extension().c_str(), ".stl") == 0;
}

/// With `none` the spacing is 1. With `partly_file`, that along z is a default.
enum class SpacingSource { config, file, none, partly_file };

}  // namespace feconv
