// A voxel image in memory: one value is one voxel is one element.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kernels/types.hpp"

namespace feconv {

/// Dense, [z][y][x]. Readers narrow 64-bit integers to a type that holds them exactly.
using VoxelValues =
    std::variant<std::vector<std::uint8_t>, std::vector<std::int8_t>, std::vector<std::uint16_t>,
                 std::vector<std::int16_t>, std::vector<std::uint32_t>, std::vector<std::int32_t>,
                 std::vector<float>, std::vector<double>>;

/// The image's axes, unturned.
inline constexpr Matrix3 upright{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/// A label of a second image, from 0 up, or `cap_region`.
using Region = std::int16_t;
/// The region of the end caps that were added to an image.
inline constexpr Region cap_region = -1;

/// A voxel that the surface of a shape or a part passes through. Its value is that of its larger part.
struct CutVoxel {
  /// Its index in the image's values.
  Index voxel = 0;
  /// How much of it has its own value: from 1/2 to under 1.
  float share = 1;
  /// The value of the rest.
  std::int32_t other_value = 0;
  /// Of the surface in it, along the image's axes, as if the voxel were a cube. Any length but 0, either
  /// sign.
  std::array<float, 3> normal{0, 0, 1};
};

/// `spacing`, `origin`, `direction` and `unit` are its geometry: a point that lies i voxels from the first
/// one's outer corner is at origin + direction * (spacing * i) in the file's world. The solver works along
/// the image's own axes, and takes only the spacing.
struct Image {
  Index3 size{};
  Vector3 spacing{1, 1, 1};
  /// The outer corner of the first voxel.
  Vector3 origin{};
  VoxelValues values{};
  /// Zero where a voxel is void whatever its value. Empty if nothing is masked.
  std::vector<std::uint8_t> mask{};
  /// Arrays of one orientation a voxel, by the name that a material's `orientation` gives: [z][y][x][3] of
  /// directions or Euler angles, or [z][y][x][4] of quaternions.
  std::map<std::string, std::vector<float>> directions{};
  /// How many voxels along each edge stand for one of the original image.
  Index refinement = 1;
  /// Orthogonal. Its columns are the image's axes in the world.
  Matrix3 direction = upright;
  /// Of `spacing` and `origin`, such as "mm" or "um". Empty if it is not known.
  std::string unit{};
  /// Whether `mask` is the specimen's outline. If not, it only marks voxels that hold no data.
  bool mask_is_outline = true;
  /// Whether it samples an exact shape, whose cut voxels count by their shares. There may be none of those.
  bool partial = false;
  /// In ascending order.
  std::vector<CutVoxel> cuts{};
  /// Has a value if the shape's value 1 forms separate inclusions: the axis along which they are endless, as
  /// fibres are, or none.
  std::optional<std::array<bool, 3>> inclusions{};
  /// [z][y][x]. Empty if the image has no regions.
  std::vector<Region> regions{};
  /// Orthogonal. Its columns are the axes that `directions` refer to, along the image's own.
  Matrix3 orientation_frame = upright;
  /// Whether an empty margin was cut away, so that the specimen reaches the box without being a cell of it.
  bool trimmed = false;

  /// 0 if the image has no regions.
  [[nodiscard]] Region region_at(Index voxel) const { return regions.empty() ? Region{} : regions[voxel]; }
};

}  // namespace feconv
