// What a periodic shape tells about itself, so that it can be cut into voxels.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "meshes/generators/box.hpp"

namespace feconv::shapes {

/// What a voxel holds. The members mean what those of a CutVoxel do, but the share may be 1.
struct Content {
  std::int32_t label = 0;
  double share = 1;
  std::int32_t other_label = 0;
  Vector3 normal{};
};

/// Coordinates are in cell edges. Points and the centres of boxes lie in the unit cell.
class Microstructure {
 public:
  struct Survey {
    /// Set only if the whole block has this label.
    std::optional<std::int32_t> label{};
    /// If set, it gives the same answers within the block, and sooner.
    std::unique_ptr<Microstructure> nearby{};
  };

  Microstructure() = default;
  Microstructure(const Microstructure&) = delete;
  Microstructure& operator=(const Microstructure&) = delete;
  virtual ~Microstructure() = default;

  /// Looks at a block of voxels. The ball around each of them lies within `reach` of the block's centre.
  [[nodiscard]] virtual Survey survey(const Box& block, double reach) const = 0;
  [[nodiscard]] virtual std::int32_t label_at(const Vector3& point) const = 0;
  [[nodiscard]] virtual Content content_of(const Box& voxel) const = 0;
};

}  // namespace feconv::shapes
