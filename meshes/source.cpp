#include "meshes/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/values.hpp"

namespace feconv {
namespace {

void check_transforms(const MeshSource& source) {
  if (source.refine != 1 && source.coarsen != 1) {
    throw InputError("mesh.refine and mesh.coarsen undo each other. Give one of them.");
  }
  for (const double spacing : source.spacing.value_or(Vector3{1, 1, 1})) {
    if (std::isfinite(spacing) && spacing > 0) continue;
    throw InputError(fmt::format("mesh.spacing must be a positive length, not {}.", spacing));
  }
}

/// The image keeps its place, counted in voxels, so that a change of unit moves the origin too.
void set_spacing(LoadedImage& loaded, const Vector3& spacing) {
  for (int axis = 0; axis < 3; ++axis)
    loaded.image.origin[axis] *= spacing[axis] / loaded.image.spacing[axis];
  loaded.image.spacing = spacing;
  loaded.spacing_source = SpacingSource::config;
}

/// A mask has no keys of its own: it shares the image's `order`, and a raw one is a byte a voxel.
Image read_mask(const MeshSource& source, const Index3& size) {
  MeshSource mask{.file = source.mask, .spacing = Vector3{1, 1, 1}};
  try {
    const Format& format = format_of(mask);
    if (format.takes_order) mask.order = source.order;
    if (format.takes_size) mask.size = size;
    return read_image_file(mask).image;
  } catch (const InputError& error) {
    throw InputError(fmt::format("mesh.mask must be a file that holds one image. {}", error.what()));
  }
}

void apply_mask(Image& image, const MeshSource& source) {
  const Image mask = read_mask(source, image.size);
  if (mask.size != image.size) {
    throw InputError(fmt::format("mesh.mask: {} has {} voxels, and the image has {}. They must be equal.",
                                 source.mask.string(), describe(mask.size), describe(image.size)));
  }
  const bool masked_before = !image.mask.empty();
  if (!masked_before) image.mask = std::get<0>(allocate_values(VoxelType::uint8, image.size));
  Index unusable = 0;
  const auto combine = [&](const auto& values) {
#pragma omp parallel for reduction(+ : unusable)
    for (Index i = 0; i < std::ssize(values); ++i) {
      image.mask[i] = values[i] != 0 && (!masked_before || image.mask[i] != 0);
      unusable += std::isnan(values[i]);
    }
  };
  std::visit(combine, mask.values);
  if (unusable > 0) {
    throw InputError(fmt::format("mesh.mask: {} voxels of {} are NaN. Set them to 0 (void) or 1.", unusable,
                                 source.mask.string()));
  }
}

LoadedImage transformed(LoadedImage loaded, const MeshSource& source, const Ranks& ranks) {
  Image& image = loaded.image;
  for (const std::string& name : source.directions) {
    if (image.directions.contains(name)) continue;
    throw InputError(fmt::format(
        "orientation: the image has no array '{}'. Directions come from the image's own VTK or HDF5 file.",
        name));
  }
  if (source.spacing) set_spacing(loaded, *source.spacing);
  if (!source.mask.empty()) apply_mask(image, source);
  if (source.crop) image = crop_image(std::move(image), *source.crop);
  const Index3 fine = image.size;
  image = coarsen_image(refine_image(std::move(image), source.refine), source.coarsen);
  if (std::ranges::any_of(fine, [&](Index extent) { return extent % source.coarsen != 0; })) {
    loaded.warnings.push_back(fmt::format(
        "mesh.coarsen: {} voxels do not divide by {}, so those left at the upper faces are dropped.",
        describe(fine), source.coarsen));
  }
  loaded.partition = {image.size, ranks};
  if (ranks.count() > image.size[2]) {
    throw InputError(fmt::format("{} ranks cannot share an image of {} layers along z. Use at most {}.",
                                 ranks.count(), image.size[2], image.size[2]));
  }
  const Slab slab = loaded.partition.slab();
  const Crop own{{0, 0, slab.begin}, {image.size[0], image.size[1], slab.layers()}};
  const Vector3 origin = image.origin;
  image = crop_image(std::move(image), own);
  image.origin = origin;
  return loaded;
}

}  // namespace

LoadedImage load_image(const MeshSource& source, const Ranks& ranks) {
  if (source.file.empty() != source.generate.has_value()) {
    throw InputError("mesh needs either file or generate, and not both.");
  }
  check_transforms(source);
  if (!source.generate) return transformed(read_image_file(source), source, ranks);
  refuse_foreign_keys(source, {.name = "a generated image"});
  return transformed({generate_image(*source.generate)}, source, ranks);
}

LoadedImage prepare_image(Image image, const MeshSource& source) {
  check_size(image.size);
  check_transforms(source);
  refuse_foreign_keys(source, {.name = "an array", .takes_order = true});
  if (source.order == AxisOrder::xyz) image = swap_x_and_z(std::move(image));
  return transformed({std::move(image)}, source, {});
}

}  // namespace feconv
