#include "meshes/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/errors.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/second_image.hpp"
#include "meshes/readers/voxel_buffer.hpp"
#include "meshes/surfaces/part.hpp"
#include "meshes/voxels/values.hpp"
#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

void check_transforms(const MeshSource& source) {
  if (source.refine != 1 && source.coarsen != 1) {
    throw InputError("mesh.refine and mesh.coarsen undo each other. Give one of them.");
  }
  if (source.mask.empty() && !source.mask_dataset.empty())
    throw InputError("mesh.mask_dataset names an image in the file of mesh.mask. Give that too.");
  for (const double spacing : source.spacing.value_or(Vector3{1, 1, 1})) {
    if (std::isfinite(spacing) && spacing > 0) continue;
    throw InputError(fmt::format("mesh.spacing must be a positive length, not {}.", spacing));
  }
}

/// Which layers of the original image a rank needs, for its slab of the cropped and resampled image.
struct Cut {
  Crop crop;
  Partition partition;
  /// Counted in the original image, before the crop.
  Slab layers;
  /// Refining the first of these layers gives several, of which this many belong to lower ranks.
  Index skipped;
};

Cut plan_cut(const MeshSource& source, const Index3& size, const Communicator& ranks) {
  check_size(size);
  const Crop crop = source.crop.value_or(Crop{{}, size});
  const Partition partition{
      coarsened_size(refined_size(cropped_size(size, crop), source.refine), source.coarsen), ranks};
  if (const Index most = partition.size[2]; ranks.count() > most) {
    throw InputError(fmt::format(
        "{} ranks are too many: each needs a layer of voxels along z, and the image to be solved has {}. "
        "Start at most {}, as in mpirun -n {}.",
        ranks.count(), most, most, most));
  }
  const Slab slab = partition.slab();
  const Slab layers{crop.from[2] + slab.begin * source.coarsen / source.refine,
                    crop.from[2] + (slab.end * source.coarsen + source.refine - 1) / source.refine};
  return {crop, partition, layers, slab.begin % source.refine};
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

/// A mask shares the image's `order`, and a raw one is a byte a voxel. It needs no spacing of its own.
ImagePart read_mask(const MeshSource& source, const ImagePart& part, const Communicator& ranks) {
  MeshSource mask{.file = source.mask, .dataset = source.mask_dataset, .spacing = part.image.spacing};
  try {
    const Format& format = format_of(mask);
    if (format.takes_order) mask.order = source.order;
    if (format.takes_size) mask.size = part.whole_size;
    return read_second_image(mask, part, memory_share(ranks));
  } catch (const InputError& error) {
    // Readers know only the image's key.
    std::string message = error.what();
    constexpr std::string_view key = "mesh.dataset";
    if (const auto at = message.rfind(key); at != std::string::npos)
      message.replace(at, key.size(), "mesh.mask_dataset");
    throw InputError("mesh.mask: " + message);
  }
}

void apply_mask(ImagePart& part, const MeshSource& source, const Cut& cut) {
  const Communicator& ranks = cut.partition.ranks;
  const ImagePart mask = read_mask(source, part, ranks);
  for (const std::string& warning : mask.warnings) part.warnings.push_back("mesh.mask: " + warning);
  Image& image = part.image;
  const bool masked_before = !image.mask.empty();
  image.mask_is_outline = true;
  if (!masked_before)
    image.mask = std::get<0>(allocate_values(VoxelType::uint8, image.size, memory_share(ranks)));
  // A layer that several ranks refine is counted by the lowest.
  const Index first_counted = cut.skipped > 0 ? image.size[0] * image.size[1] : 0;
  Index unusable = 0;
  const auto combine = [&](const auto& values) {
#pragma omp parallel for reduction(+ : unusable)
    for (Index i = 0; i < std::ssize(values); ++i) {
      image.mask[i] = values[i] != 0 && (!masked_before || image.mask[i] != 0);
      unusable += std::isnan(values[i]) && i >= first_counted;
    }
  };
  std::visit(combine, mask.image.values);
  unusable = ranks.sum(unusable);
  if (unusable > 0) {
    throw InputError(fmt::format("mesh.mask: {} voxels of {} are NaN. Set them to 0 (void) or 1.", unusable,
                                 source.mask.string()));
  }
}

/// This rank's layers of the cropped image. The origin is that of the whole cropped image.
Image cropped(ImagePart& part, const Cut& cut) {
  const auto [from, size] = cut.crop;
  const Vector3 origin = corner_in_world(part.image, from);
  Image image = crop_image(std::move(part.image), {{from[0], from[1], cut.layers.begin - part.layers.begin},
                                                   slab_size(size, cut.layers)});
  image.origin = origin;
  return image;
}

Image refined(Image image, Index factor, const Cut& cut) {
  const Index3 size = slab_size(cut.partition.size, cut.partition.slab());
  const Index voxel_bytes = bytes_per_voxel(type_of(image.values)) + (image.mask.empty() ? 0 : 1) +
                            std::ssize(image.directions) * 3 * Index{sizeof(float)};
  require_image_bytes(static_cast<double>(voxel_bytes) * static_cast<double>(product(size)), size,
                      memory_share(cut.partition.ranks));
  return refine_image(std::move(image), factor, {cut.skipped, cut.skipped + size[2]});
}

LoadedImage transformed(ImagePart part, const MeshSource& source, const Communicator& ranks) {
  for (const std::string& name : source.directions) {
    if (part.image.directions.contains(name)) continue;
    throw InputError(fmt::format(
        "orientation: the image has no array '{}'. Directions come from the image's own VTK or HDF5 file.",
        name));
  }
  const Cut cut = plan_cut(source, part.whole_size, ranks);
  agree_on_type(part.image, ranks);
  if (!source.mask.empty()) apply_mask(part, source, cut);
  if (source.spacing) override_spacing(part, *source.spacing);
  Image image = cropped(part, cut);
  if (source.refine > 1) image = refined(std::move(image), source.refine, cut);
  std::optional<Image> original;
  if (source.coarsen > 1) original = std::exchange(image, coarsen_image(image, source.coarsen, ranks));
  if (std::ranges::any_of(cut.crop.size, [&](Index extent) { return extent % source.coarsen != 0; })) {
    part.warnings.push_back(fmt::format(
        "mesh.coarsen: {} voxels do not divide by {}, so those left at the upper faces are dropped.",
        describe(cut.crop.size), source.coarsen));
  }
  return {std::move(image), part.spacing_source, std::move(part.warnings), cut.partition,
          std::move(original)};
}

/// Samples a shape in an original image of which `blank` gives the whole size and the geometry. Partial
/// voxels are made on the final grid: the transforms get zeros, and so carry only the geometry and the mask.
LoadedImage sampled(const ExactShape& shape, ImagePart blank, const MeshSource& source,
                    const Communicator& ranks) {
  const Cut cut = plan_cut(source, blank.whole_size, ranks);
  blank.layers = cut.layers;
  blank.image.size = slab_size(blank.whole_size, cut.layers);
  blank.image.values = allocate_values(shape.type, blank.image.size, memory_share(ranks));
  if (source.voxels == Voxels::whole && !source.refined_to_accuracy) {
    shape.sample({blank.image.size, {0, 0, cut.layers.begin}}, blank.image);
    return transformed(std::move(blank), source, ranks);
  }
  LoadedImage loaded = transformed(std::move(blank), source, ranks);
  Image& image = loaded.image;
  SampleGrid grid{.size = image.size, .edge = source.coarsen, .original_edge = source.refine};
  for (int axis = 0; axis < 3; ++axis) grid.corner[axis] = cut.crop.from[axis] * grid.original_edge;
  grid.corner[2] += cut.partition.slab().begin * grid.edge;
  shape.sample(grid, image);
  loaded.original.reset();
  image.partial = source.voxels != Voxels::whole;
  image.refinement = 1;
  if (!image.mask.empty()) {
    std::erase_if(image.cuts, [&](const CutVoxel& voxel) { return image.mask[voxel.voxel] == 0; });
  }
  return loaded;
}

void warn_of_narrow_gap(double gap, const MeshSource& source, std::vector<std::string>& warnings) {
  if (gap == 0) {
    warnings.emplace_back(
        "mesh.generate: the packing is too crowded to keep a gap, so close neighbours act as if they were "
        "joined. Lower volume_fraction or radius, or try another count or seed.");
    return;
  }
  if (source.refined_to_accuracy) return;
  // Refining whole voxels shows no more of the shape.
  const double fineness = static_cast<double>(source.voxels == Voxels::whole ? 1 : source.refine) /
                          static_cast<double>(source.coarsen);
  const Index3 needed = size_for_gap(*source.generate, gap * fineness);
  if (std::ranges::equal(needed, source.generate->size, std::less_equal{})) return;
  warnings.push_back(fmt::format(
      "mesh.generate: the gap of {:.3g} cell edges is narrower than a voxel, so close neighbours act as if "
      "they were joined. A size of {} would resolve it.",
      gap, describe(needed)));
}

LoadedImage generated(const MeshSource& source, const Communicator& ranks) {
  refuse_foreign_keys(source, {.name = "a generated image"});
  const auto [shape, gap] = generate_shape(*source.generate, source.voxels.value_or(Voxels::partial));
  ImagePart blank{.whole_size = source.generate->size};
  if (gap) warn_of_narrow_gap(*gap, source, blank.warnings);
  return sampled(shape, std::move(blank), source, ranks);
}

LoadedImage voxelized_part(MeshSource source, const Communicator& ranks) {
  StlPart part = read_part(source);
  // The grid has it already, fitted to the part.
  source.spacing.reset();
  LoadedImage loaded = sampled(part.shape, std::move(part.blank), source, ranks);
  loaded.resolving_factor = part.resolving_factor;
  return loaded;
}

void refuse_partial_voxels(const MeshSource& source) {
  if (source.voxels != Voxels::partial) return;
  throw InputError(
      "mesh.voxels: partial needs an exact shape, and an image has only its whole voxels. Remove it.");
}

}  // namespace

LoadedImage load_image(const MeshSource& source, const Communicator& ranks) {
  if (source.file.empty() != source.generate.has_value()) {
    throw InputError("mesh needs either file or generate, and not both.");
  }
  check_transforms(source);
  if (source.generate) return generated(source, ranks);
  if (is_stl_part(source)) return voxelized_part(source, ranks);
  refuse_partial_voxels(source);
  const Portion portion{[&](const Index3& size) { return plan_cut(source, size, ranks).layers; },
                        memory_share(ranks)};
  return transformed(read_image_file(source, portion), source, ranks);
}

LoadedImage prepare_image(Image image, const MeshSource& source) {
  check_size(image.size);
  check_transforms(source);
  refuse_partial_voxels(source);
  refuse_foreign_keys(source, {.name = "an array", .takes_order = true});
  if (source.order == AxisOrder::xyz) image = swap_x_and_z(std::move(image));
  const Index3 size = image.size;
  return transformed({std::move(image), size, {0, size[2]}}, source, {});
}

}  // namespace feconv
