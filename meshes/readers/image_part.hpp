// What a reader returns.
#pragma once

#include <string>
#include <vector>

#include "meshes/readers/mesh_source.hpp"
#include "meshes/voxels/portion.hpp"

namespace feconv {

/// The point of the first voxel that a header's origin names.
enum class Anchor { corner, centre };

/// Which way the world's x, y and z point in a patient: left or right, posterior or anterior, and superior.
enum class Anatomy { unnamed, lps, ras, las };

/// What a header says of the image's place, besides the image's own geometry.
struct Placement {
  /// Whether it gives an origin or a direction.
  bool given = false;
  Anchor anchor = Anchor::corner;
  Anatomy anatomy = Anatomy::unnamed;
  /// Whether the file's vectors are in LPS by custom, whatever its world.
  bool vectors_in_lps = false;
};

/// The signs that take a point or a vector from LPS to that world, and back. One that is not named is LPS.
constexpr Vector3 signs_from_lps(Anatomy anatomy) {
  return {anatomy == Anatomy::ras ? -1.0 : 1.0,
          anatomy == Anatomy::ras || anatomy == Anatomy::las ? -1.0 : 1.0, 1};
}

/// From an image's values to densities.
struct Calibration {
  Scaling scaling{};
  /// Empty if it is not known.
  std::string unit{};
};

/// The layers of a file's image that a Portion asked for. The geometry and the warnings are the whole
/// image's.
struct ImagePart {
  Image image{};
  Index3 whole_size{};
  Slab layers{};
  SpacingSource spacing_source = SpacingSource::none;
  Placement placement{};
  /// What is still to be applied to the values: none, one for all layers, or one for each of `layers`.
  std::vector<Scaling> scalings{};
  std::vector<std::string> warnings{};
  /// The scanner's, which is applied only on request.
  std::optional<Calibration> calibration{};
};

}  // namespace feconv
