// Displacements in a file, as volume correlation measures them, read at points of the solved grid.
#pragma once

#include <span>

#include "meshes/readers/second_image.hpp"

namespace feconv {

/// What the components of a file's vectors are along: the world of its header, LPS, or its own grid.
enum class VectorAxes { world, lps, grid };

struct VectorFieldSource {
  std::filesystem::path file{};
  std::string dataset{};
  /// Without a value, what is customary for the file.
  std::optional<VectorAxes> axes{};
};

/// A file that gives its place is interpolated trilinearly between its samples, and extrapolated for half a
/// step beyond the last. Any other must have a sample at each node. All errors are InputErrors.
class VectorField {
 public:
  /// `grid` has the whole size and the geometry of the image, without its arrays. Its voxels are
  /// `level_factor` times finer than those that the config names.
  VectorField(const VectorFieldSource& source, ImagePart grid, Index level_factor);

  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// Points are lengths from the box's lower corner, and vectors are along its axes. A component is NaN next
  /// to a sample that is. Only the layers around the points are read.
  [[nodiscard]] std::vector<Vector3> at(std::span<const Vector3> points) const;

 private:
  [[nodiscard]] ImagePart read(int component, const Slab& layers) const;
  void match_nodes(Index level_factor);
  void place_by_header(std::optional<VectorAxes> axes);
  /// Whole at the samples.
  [[nodiscard]] Vector3 index_of(const Vector3& point, const WorldReading& reading) const;
  [[nodiscard]] bool reaches(const Vector3& index) const;

  MeshSource source_;
  ImagePart grid_;
  /// Its first layer.
  ImagePart header_;
  WorldReading reading_{{1, 1, 1}, 0};
  /// From the file's components to the grid's.
  Matrix3 conversion_ = upright;
  std::vector<std::string> warnings_;
};

}  // namespace feconv
