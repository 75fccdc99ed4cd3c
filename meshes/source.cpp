#include "meshes/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "kernels/errors.hpp"
#include "meshes/generators/keys.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/surfaces/part.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {
namespace {

/// Samples a shape in an original image of which `blank` gives the whole size and the geometry. Partial
/// voxels are made on the final grid: the transforms get zeros, and so carry only the geometry and the mask.
LoadedImage sampled(const ExactShape& shape, ImagePart blank, const MeshSource& source,
                    const Communicator& ranks) {
  blank.layers = layers_to_read(source, blank.whole_size, ranks);
  blank.image.size = slab_size(blank.whole_size, blank.layers);
  blank.image.values = allocate_values(shape.type, blank.image.size, memory_share(ranks));
  if (source.needs_image() || (source.voxels == Voxels::whole && !source.refined_to_accuracy)) {
    shape.sample({blank.image.size, {0, 0, blank.layers.begin}}, blank.image);
    return apply_steps(std::move(blank), source, ranks);
  }
  LoadedImage loaded = apply_steps(std::move(blank), source, ranks);
  Image& image = loaded.image;
  SampleGrid grid{.size = image.size, .edge = source.coarsen, .original_edge = source.refine};
  for (int axis = 0; axis < 3; ++axis)
    grid.corner[axis] = source.crop.value_or(Crop{}).from[axis] * grid.original_edge;
  grid.corner[2] += loaded.partition.slab().begin * grid.edge;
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

void check_source(const MeshSource& source) {
  if (source.file.empty() != source.generate.has_value()) {
    throw InputError("mesh needs either file or generate, and not both.");
  }
  check_steps(source);
  if (source.generate) shapes::check_keys(*source.generate);
}

LoadedImage load_image(const MeshSource& source, const Communicator& ranks) {
  check_source(source);
  if (source.generate) return generated(source, ranks);
  if (is_stl_part(source)) return voxelized_part(source, ranks);
  refuse_partial_voxels(source);
  const Portion portion{[&](const Index3& size) { return layers_to_read(source, size, ranks); },
                        memory_share(ranks)};
  return apply_steps(read_image_file(source, portion), source, ranks);
}

LoadedImage prepare_image(Image image, const MeshSource& source) {
  check_size(image.size);
  check_steps(source);
  refuse_partial_voxels(source);
  refuse_foreign_keys(source, {.name = "an array", .takes_order = true});
  if (source.order == AxisOrder::xyz) image = swap_x_and_z(std::move(image));
  const Index3 size = image.size;
  ImageSlab slab{std::move(image), size, {0, size[2]}};
  take_layers(slab, layers_to_read(source, size, {}), {});
  return apply_steps({std::move(slab.image), size, slab.layers}, source, {});
}

}  // namespace feconv
