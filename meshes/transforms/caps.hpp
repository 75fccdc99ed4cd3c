// End caps, which give an uneven specimen two flat and parallel faces, as a laboratory's resin does.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "meshes/transforms/transforms.hpp"
#include "meshes/voxels/layers.hpp"

namespace feconv {

/// Flags the voxels of an image that are not void, [z][y][x].
using SolidFinder = std::function<std::vector<std::uint8_t>(const Image&)>;

/// The smallest box around the flagged voxels of all ranks, if there are any. Collective.
std::optional<Crop> box_around(const ImageSlab& slab, const std::vector<std::uint8_t>& flags,
                               const Communicator& ranks);

struct Caps {
  int axis = 2;
  /// Lengths, at the lower end and the upper. A cap rises by its thickness above the outermost solid, and
  /// reaches down to its depth below that. With no thickness there is no cap.
  Sides<double> thickness{};
  Sides<double> depth{};
  /// Those whose solid is capped. Empty for all the solid.
  std::vector<Region> regions{};
};

/// Where the caps go, in layers along their axis. They are counted in the image without caps.
struct CapLayers {
  /// The box with the caps, and the solid that is capped.
  Slab box{};
  Slab solid{};
  Sides<Index> thickness{};
  Sides<Index> depth{};

  /// The same in an image whose voxels are so many times finer.
  [[nodiscard]] CapLayers refined(Index factor) const;
};

/// The lengths are rounded to multiples of `step` layers. The box ends at each cap, or at solid that is not
/// capped and reaches further. Collective. Throws an InputError if there is no solid, or the caps would meet.
CapLayers place_caps(const ImageSlab& slab, const Caps& caps, Index step, const SolidFinder& find_solid,
                     const Communicator& ranks);

/// A cap covers the convex hull of the solid that is seen within its depth, and fills the void from its outer
/// face down to that solid, or to its depth. Its voxels get `cap_region`. Collective. The rank is left with
/// the `wanted` layers of the new box. Returns the lesser area in which a cap touches that solid, as a share
/// of its mean cross-section.
double add_caps(ImageSlab& slab, const Caps& caps, const CapLayers& layers, const Slab& wanted,
                const SolidFinder& find_solid, const Communicator& ranks);

}  // namespace feconv
