// Lays a new grid of voxels over an image: turned, of another spacing, or both at once.
#pragma once

#include <optional>
#include <vector>

#include "meshes/voxels/layers.hpp"

namespace feconv {

enum class Interpolation { linear, nearest };

/// As a config spells it.
constexpr std::string_view name_of(Interpolation interpolation) {
  return interpolation == Interpolation::linear ? "linear" : "nearest";
}

struct Regridding {
  /// Turns the specimen about the centre of its box.
  Matrix3 rotation = upright;
  /// Without a value, each new axis has the finest spacing of the old axes that it runs along.
  std::optional<Vector3> spacing{};
  Interpolation interpolation = Interpolation::linear;
  /// The values that are labels among grey ones.
  std::vector<double> labels{};
};

/// The new box is the smallest around the turned old one, and is masked outside that. The specimen stays
/// where it was in the world.
///
/// A new voxel takes its mask, region and orientation from the old voxel at its centre, and also its value if
/// that is a label. A grey value is interpolated trilinearly, and averaged where the new voxel is the larger,
/// from the unmasked grey voxels of the same region.
///
/// Collective. Each rank gets its share of the layers, with the same bits as one rank alone would.
ImageSlab regrid_image(const ImageSlab& old, const Regridding& regridding, const Communicator& ranks);

/// Whether the whole image has at most so many different values. Collective.
bool has_few_values(const Image& slab, std::size_t most, const Communicator& ranks);

}  // namespace feconv
