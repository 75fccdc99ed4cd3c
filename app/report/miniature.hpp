// A copy of the whole image that is small enough to draw, whatever the image's size.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "meshes/image.hpp"
#include "meshes/voxels/partition.hpp"

namespace feconv::report {

/// How the voxels of one value are drawn.
struct Look {
  static constexpr Index everywhere = std::numeric_limits<Index>::max();

  /// The number of their colour.
  std::uint8_t paint = 0;
  /// They are drawn in the layers below this one: so nowhere, by default.
  Index top_layer = 0;
};

/// Takes a voxel's value and its region.
using LookOf = std::function<Look(double, Region)>;

/// A grid of samples, each taken from one voxel.
struct Miniature {
  /// So many samples repeat the outermost ones beyond each face, which spares filters any special case.
  static constexpr Index rim = 2;
  static constexpr int full = 255;

  /// Without the rim.
  Index3 size{};
  /// [z][y][x], with the rim: how much of the voxel is drawn, from 0 to `full`.
  std::vector<std::uint8_t> shares{};
  /// Likewise, its Look::paint. Empty if there is only one.
  std::vector<std::uint8_t> paints{};

  [[nodiscard]] Index3 stored_size() const {
    return {size[0] + 2 * rim, size[1] + 2 * rim, size[2] + 2 * rim};
  }
};

/// All ranks call it, each with its slab, and all get the same. `look_of` is called
/// from several threads.
Miniature make_miniature(const Image& slab, const Partition& partition, const LookOf& look_of,
                         bool several_paints);

}  // namespace feconv::report
