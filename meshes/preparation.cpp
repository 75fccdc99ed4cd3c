#include "meshes/preparation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "meshes/readers/label_images.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/readers/voxel_buffer.hpp"
#include "meshes/voxels/arrays.hpp"
#include "meshes/voxels/values.hpp"
#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

/// An image with no more different values than this is a segmentation, unless a modulus follows them.
constexpr std::size_t most_labels = 32;
/// A cap that touches less than this share of the solid's mean cross-section gets a warning.
constexpr double least_cap_contact = 1.0 / 3;

Partition partition_of(const Index3& size, const Communicator& ranks) {
  check_size(size);
  if (ranks.count() > size[2]) {
    refuse(
        "{0} ranks are too many: each needs a layer of voxels along z, and the image to be solved has {1}. "
        "Start at most {1}, as in mpirun -n {1}.",
        ranks.count(), size[2]);
  }
  return {size, ranks};
}

/// Of an image of this size, once it is refined or coarsened.
Partition scaled_partition(const MeshSource& source, const Index3& size, const Communicator& ranks) {
  return partition_of(coarsened_size(refined_size(size, source.refine), source.coarsen), ranks);
}

/// The layers that give a rank's slab of it.
Slab layers_to_scale(const MeshSource& source, const Partition& scaled) {
  const Slab slab = scaled.slab();
  return {slab.begin * source.coarsen / source.refine,
          (slab.end * source.coarsen + source.refine - 1) / source.refine};
}

Crop given_crop(const MeshSource& source, const Index3& size) {
  check_size(size);
  const Crop crop = source.crop.value_or(Crop{{}, size});
  return {crop.from, cropped_size(size, crop)};
}

/// Those of the original image that a rank keeps after smoothing. Where the sizes of all later steps are
/// known, these are the very layers that it needs, and none has to move between ranks.
Slab layers_to_keep(const MeshSource& source, const Index3& size, const Communicator& ranks) {
  const Crop crop = given_crop(source, size);
  const Slab own = source.crop_to_solid || source.regrids()
                       ? share_of_layers(crop.size[2], ranks)
                       : layers_to_scale(source, scaled_partition(source, crop.size, ranks));
  return {crop.from[2] + own.begin, crop.from[2] + own.end};
}

Calibration calibration_for(const ImagePart& part, const std::variant<FileCalibration, Scaling>& asked) {
  if (const auto* given = std::get_if<Scaling>(&asked)) return {*given};
  if (part.calibration) return *part.calibration;
  refuse(
      "mesh.calibrate: the image has no calibration of its own. Only Scanco's grey AIM and ISQ files have "
      "one, "
      "and a segmented file needs none. Give [slope, intercept], or remove the key.");
}

/// Calibrates and smooths. Both give floating-point values.
void filter_values(ImagePart& part, const MeshSource& source, PreparationRecord& record,
                   const Communicator& ranks) {
  if (source.calibrate) record.calibration = calibration_for(part, *source.calibrate);
  Image& image = part.image;
  const Scaling scaling = record.calibration.value_or(Calibration{}).scaling;
  const VoxelType real = real_type_for(type_of(image.values));
  if (scaling != Scaling{} || (source.smooth && real != type_of(image.values))) {
    image.values = converted(image, real, [&](Index, std::span<double> row) {
      for (double& value : row) value = scaling.slope * value + scaling.intercept;
    });
  }
  if (!source.smooth) return;
  smooth_image(image, *source.smooth);
  const Slab kept = layers_to_keep(source, part.whole_size, ranks);
  const Vector3 origin = image.origin;
  image = crop_image(std::move(image),
                     {{0, 0, kept.begin - part.layers.begin}, slab_size(part.whole_size, kept)});
  image.origin = origin;
  part.layers = kept;
}

/// The origin is scaled with the spacing, so that it stays the same number of voxels from zero.
void override_spacing(ImagePart& part, const Vector3& spacing) {
  Image& image = part.image;
  part.spacing_source = SpacingSource::config;
  if (spacing == image.spacing) return;
  Vector3 origin = from_world(image.direction, image.origin);
  for (int axis = 0; axis < 3; ++axis) origin[axis] *= spacing[axis] / image.spacing[axis];
  image.origin = to_world(image.direction, origin);
  image.spacing = spacing;
  image.unit.clear();
}

/// The slab must hold only layers of the box.
void crop_slab(ImageSlab& slab, const Crop& box) {
  const Vector3 origin = corner_in_world(slab.image, box.from);
  slab.image =
      crop_image(std::move(slab.image), {{box.from[0], box.from[1], 0}, slab_size(box.size, slab.layers)});
  slab.image.origin = origin;
  slab.whole_size = box.size;
  slab.layers = {slab.layers.begin - box.from[2], slab.layers.end - box.from[2]};
}

void crop_to_solid(ImageSlab& slab, const MeshSource& source, const Communicator& ranks) {
  if (!source.crop_to_solid || !source.meanings.find_solid) return;
  const std::optional<Crop> box = box_around(slab, source.meanings.find_solid(slab.image), ranks);
  if (!box)
    refuse("mesh.crop: the image has no solid to crop to. Check which values the materials make solid.");
  const Slab own = share_of_layers(box->size[2], ranks);
  take_layers(slab, {box->from[2] + own.begin, box->from[2] + own.end}, ranks);
  slab.image.trimmed = slab.image.trimmed || box->size != slab.whole_size;
  crop_slab(slab, *box);
}

std::pair<Interpolation, std::string> choose_interpolation(const Image& image, const MeshSource& source,
                                                           const Communicator& ranks) {
  if (source.interpolation) return {*source.interpolation, ""};
  if (source.meanings.graded) return {Interpolation::linear, "a modulus follows the values"};
  if (source.meanings.oriented) return {Interpolation::nearest, "each voxel has an orientation of its own"};
  if (has_few_values(image, most_labels, ranks))
    return {Interpolation::nearest, "the image has so few values that they are labels"};
  return {Interpolation::linear, "the image has grey values"};
}

/// A turned box is larger, so the solid is cropped before and after.
void regrid(ImageSlab& slab, const MeshSource& source, LoadedImage& loaded, const Communicator& ranks) {
  const auto [interpolation, reason] = choose_interpolation(slab.image, source, ranks);
  loaded.record.interpolation = interpolation;
  loaded.record.interpolation_reason = reason;
  const Vector3 old = slab.image.spacing;
  slab = regrid_image(
      slab, {source.rotation.value_or(upright), source.resample, interpolation, source.meanings.labels},
      ranks);
  crop_to_solid(slab, source, ranks);

  constexpr double much_coarser = 1.5;
  const Vector3& now = slab.image.spacing;
  const double growth = std::cbrt(now[0] / old[0] * now[1] / old[1] * now[2] / old[2]);
  if (growth >= much_coarser && !source.meanings.graded) {
    loaded.warnings.push_back(
        fmt::format("mesh.resample: the voxels are {:.2g} times as large as the scan's, which may cut or "
                    "thicken thin struts. "
                    "The resolution error does not cover that. mesh.coarsen keeps the volume, and measures "
                    "its own error.",
                    growth));
  }
}

/// Refines or coarsens a slab that holds `layers_to_scale`.
void scale_voxels(ImageSlab slab, const MeshSource& source, LoadedImage& loaded) {
  const Partition& partition = loaded.partition;
  Image& image = loaded.image = std::move(slab.image);
  if (source.refine > 1) {
    const Index3 size = slab_size(partition.size, partition.slab());
    require_image_bytes(static_cast<double>(bytes_in_each_voxel(image)) * static_cast<double>(product(size)),
                        size, memory_share(partition.ranks));
    // Refining the first layer gives several, of which some may belong to lower ranks.
    const Index skipped = partition.slab().begin % source.refine;
    image = refine_image(std::move(image), source.refine, {skipped, skipped + size[2]});
  }
  if (source.coarsen > 1)
    loaded.original = std::exchange(image, coarsen_image(image, source.coarsen, partition.ranks));
  if (std::ranges::any_of(slab.whole_size, [&](Index extent) { return extent % source.coarsen != 0; })) {
    loaded.warnings.push_back(fmt::format(
        "mesh.coarsen: {} voxels do not divide by {}, so those left at the upper faces are dropped.",
        describe(slab.whole_size), source.coarsen));
  }
}

/// The original of a coarsened image gets the same caps, so that the two can still be compared.
void cap_ends(LoadedImage& loaded, const Caps& caps, const MeshSource& source) {
  const Partition bare = loaded.partition;
  const SolidFinder& find_solid = source.meanings.find_solid;
  ImageSlab slab{std::move(loaded.image), bare.size, bare.slab()};
  const CapLayers layers = place_caps(slab, caps, source.level_factor, find_solid, bare.ranks);
  Index3 size = bare.size;
  size[caps.axis] = layers.box.layers();
  loaded.partition = partition_of(size, bare.ranks);
  loaded.record.caps = layers;
  const Slab wanted = loaded.partition.slab();
  const double contact = add_caps(slab, caps, layers, wanted, find_solid, bare.ranks);
  if (contact < least_cap_contact) {
    loaded.warnings.push_back(
        fmt::format("mesh.caps: a cap touches only {:.2g} % of the solid's mean cross-section, so the result "
                    "mostly measures that "
                    "contact. Give a greater depth, or the 'region' to cap, such as a vertebra's body "
                    "without its processes.",
                    100 * contact));
  }
  loaded.image = std::move(slab.image);
  if (!loaded.original) return;

  const Index factor = source.coarsen;
  const Index3 fine{loaded.original->size[0], loaded.original->size[1], factor * bare.size[2]};
  slab = {*std::move(loaded.original), fine, {factor * bare.slab().begin, factor * bare.slab().end}};
  add_caps(slab, caps, layers.refined(factor), {factor * wanted.begin, factor * wanted.end}, find_solid,
           bare.ranks);
  loaded.original = std::move(slab.image);
}

}  // namespace

void check_steps(const MeshSource& source) {
  if (source.refine != 1 && source.coarsen != 1)
    refuse("mesh.refine and mesh.coarsen undo each other. Give one of them.");
  if (source.resample && (source.refine != source.level_factor || source.coarsen != 1))
    refuse("mesh.resample sets the size of the voxels, and so do refine and coarsen. Give one of them.");
  if (source.mask.empty() && !source.mask_dataset.empty())
    refuse("mesh.mask_dataset names an image in the file of mesh.mask. Give that too.");
  if (!source.has_regions() && !source.regions_dataset.empty())
    refuse("mesh.regions_dataset names an image in the file of mesh.regions. Give that too.");
  if (!source.has_regions() && source.caps && !source.caps->regions.empty())
    refuse("mesh.caps names a region, and the image has none. Give mesh.regions.");
  for (const double spacing : source.spacing.value_or(Vector3{1, 1, 1})) {
    if (!std::isfinite(spacing) || spacing <= 0)
      refuse("mesh.spacing must be a positive length, not {}.", spacing);
  }
}

Slab layers_to_read(const MeshSource& source, const Index3& size, const Communicator& ranks) {
  const Slab kept = layers_to_keep(source, size, ranks);
  const Index support = source.smooth ? source.smooth->support[2] : 0;
  return common_layers({kept.begin - support, kept.end + support}, {0, size[2]});
}

LoadedImage apply_steps(ImagePart part, const MeshSource& source, const Communicator& ranks) {
  for (const std::string& name : source.directions) {
    if (!part.image.directions.contains(name))
      refuse(
          "orientation: the image has no array '{}'. Orientations come from the image's own VTK or HDF5 "
          "file.",
          name);
  }
  const Crop crop = given_crop(source, part.whole_size);
  agree_on_type(part.image, ranks);
  LoadedImage loaded{.image = {}, .anatomy = part.placement.anatomy};
  filter_values(part, source, loaded.record, ranks);
  add_mask_and_regions(part, source, ranks);
  if (source.spacing) override_spacing(part, *source.spacing);
  loaded.spacing_source = part.spacing_source;
  loaded.warnings = std::move(part.warnings);

  ImageSlab slab{std::move(part.image), part.whole_size, part.layers};
  crop_slab(slab, crop);
  crop_to_solid(slab, source, ranks);
  if (source.regrids()) regrid(slab, source, loaded, ranks);
  loaded.partition = scaled_partition(source, slab.whole_size, ranks);
  take_layers(slab, layers_to_scale(source, loaded.partition), ranks);
  scale_voxels(std::move(slab), source, loaded);
  if (source.caps && source.meanings.find_solid) cap_ends(loaded, *source.caps, source);
  return loaded;
}

}  // namespace feconv
