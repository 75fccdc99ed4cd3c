// The steps between an image as it was read and the one that is solved, in their order: calibrate, smooth,
// mask and regions, spacing, crop, rotate and resample, refine or coarsen, caps.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "meshes/readers/image_part.hpp"
#include "meshes/voxels/partition.hpp"

namespace feconv {

/// What the steps found out or chose, beyond what the config says.
struct PreparationRecord {
  std::optional<Calibration> calibration{};
  /// Where the image was turned or resampled. A reason is given if the run has chosen.
  std::optional<Interpolation> interpolation{};
  std::string interpolation_reason{};
  std::optional<CapLayers> caps{};
};

struct LoadedImage {
  Image image;
  SpacingSource spacing_source = SpacingSource::none;
  /// What the user should know about how the image was read.
  std::vector<std::string> warnings{};
  /// `image` is this rank's slab of it.
  Partition partition{};
  /// The same slab before it was coarsened. A shape with partial voxels has none, since it is cut anew.
  std::optional<Image> original{};
  /// How many times finer the voxels must be, so as not to close a part's narrow gaps.
  Index resolving_factor = 1;
  /// Of the file's world.
  Anatomy anatomy = Anatomy::unnamed;
  PreparationRecord record{};
};

/// Throws an InputError for steps that contradict each other, whatever the image.
void check_steps(const MeshSource& source);

/// The layers of an original image of this size that a rank needs. Throws an InputError if the steps do not
/// suit that size.
Slab layers_to_read(const MeshSource& source, const Index3& size, const Communicator& ranks);

/// `part` has those layers. Collective. Throws an InputError or a ResourceError.
LoadedImage apply_steps(ImagePart part, const MeshSource& source, const Communicator& ranks);

}  // namespace feconv
