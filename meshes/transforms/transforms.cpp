#include "meshes/transforms/transforms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "kernels/errors.hpp"
#include "kernels/runtime/indexing.hpp"
#include "meshes/voxels/arrays.hpp"
#include "meshes/voxels/values.hpp"
#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

/// Where the voxels of a new image lie in the old one. Each old voxel is taken `repeats` times along each
/// axis, as if along a further axis of stride 0.
struct Rearrangement {
  Rearrangement(const Index3& taken, const Index3& strides, Index first_voxel = 0, Index repeats = 1)
      : size{repeats * taken[0], repeats * taken[1], repeats * taken[2]},
        first(first_voxel),
        along_row({repeats, taken[0]}, {0, strides[0]}),
        rows({repeats, taken[1], repeats, taken[2]}, {0, strides[1], 0, strides[2]}) {}

  Index3 size;
  Index first;
  /// The layers of the new image that are left out, below its first.
  Index skipped = 0;
  StridedIndex<2> along_row;
  StridedIndex<4> rows;
};

Index3 dense_strides(const Index3& size) { return {1, size[0], size[0] * size[1]}; }

template <Index Bytes>
void gather_voxels(const void* from, void* to, const Rearrangement& plan) {
  const Index3 size = plan.size;
  // With z as the inner loop over rows, an exchange of x and z reuses the cache lines of the row before.
#pragma omp parallel for collapse(2)
  for (Index y = 0; y < size[1]; ++y) {
    for (Index z = 0; z < size[2]; ++z) {
      const Index row = y + size[1] * z;
      const Index start = plan.first + plan.rows(row + size[1] * plan.skipped);
      const auto* const old_row = static_cast<const std::byte*>(from) + Bytes * start;
      auto* const new_row = static_cast<std::byte*>(to) + Bytes * row * size[0];
      const StridedIndex<2> along_row = plan.along_row;
      for (Index x = 0; x < along_row.count(); ++x)
        std::memcpy(new_row + Bytes * x, old_row + Bytes * along_row(x), Bytes);
    }
  }
}

/// `voxels` are those of the old image.
template <class T>
std::vector<T> rearranged(const std::vector<T>& array, Index voxels, const Rearrangement& plan) {
  if (array.empty()) return {};
  const Index components = std::ssize(array) / voxels;
  require_image_bytes(static_cast<double>(components * sizeof(T) * product(plan.size)), plan.size);
  std::vector<T> gathered(components * product(plan.size));
  if (components == 1) {
    gather_voxels<sizeof(T)>(array.data(), gathered.data(), plan);
  } else {
    (components == 3 ? gather_voxels<3 * sizeof(float)>
                     : gather_voxels<4 * sizeof(float)>)(array.data(), gathered.data(), plan);
  }
  return gathered;
}

void rearrange(Image& image, const Rearrangement& plan) {
  transform_arrays(image, image,
                   [&](const auto& array) { return rearranged(array, product(image.size), plan); });
  image.size = plan.size;
}

}  // namespace

Index3 cropped_size(const Index3& size, const Crop& box) {
  for (int axis = 0; axis < 3; ++axis) {
    if (box.from[axis] < 0 || box.size[axis] < 1 || box.size[axis] > size[axis] - box.from[axis]) {
      throw InputError(fmt::format(
          "mesh.crop: {} voxels from index {} along {} do not fit into the image, which has {} voxels. "
          "Indices start at 0, and a size is at least 1.",
          box.size[axis], box.from[axis], "xyz"[axis], describe(size)));
    }
  }
  return box.size;
}

Index3 refined_size(const Index3& size, Index factor) {
  const Index most = max_extent / std::ranges::max(size);
  if (factor < 1 || factor > most) {
    throw InputError(
        fmt::format("mesh.refine is {}, and must be from 1 to {} for this image.", factor, most));
  }
  return {factor * size[0], factor * size[1], factor * size[2]};
}

Index3 coarsened_size(const Index3& size, Index factor) {
  const Index most = std::ranges::min(size);
  if (factor < 1 || factor > most) {
    throw InputError(fmt::format("mesh.coarsen is {}, and must be from 1 to {} for an image of {} voxels.",
                                 factor, most, describe(size)));
  }
  return {size[0] / factor, size[1] / factor, size[2] / factor};
}

Image crop_image(Image image, const Crop& box) {
  image.origin = corner_in_world(image, box.from);
  if (box.size != image.size) {
    rearrange(image, {box.size, dense_strides(image.size), flat_index(box.from, image.size)});
  }
  return image;
}

Image gather_crop(const Image& slab, const Slab& layers, const Crop& box, const Communicator& ranks) {
  const Index first = std::clamp(box.from[2], layers.begin, layers.end);
  const Index end = std::clamp(box.from[2] + box.size[2], layers.begin, layers.end);
  const Rearrangement own({box.size[0], box.size[1], end - first}, dense_strides(slab.size),
                          flat_index({box.from[0], box.from[1], first - layers.begin}, slab.size));
  Image crop = blank_like(slab, box.size);
  crop.origin = corner_in_world(slab, box.from);
  transform_arrays(slab, crop, [&](const auto& array) {
    return ranks.joined(rearranged(array, product(slab.size), own));
  });
  return crop;
}

Image refine_image(Image image, Index factor, const Slab& layers) {
  Rearrangement plan(image.size, dense_strides(image.size), 0, factor);
  plan.size[2] = layers.layers();
  plan.skipped = layers.begin;
  rearrange(image, plan);
  for (double& spacing : image.spacing) spacing /= static_cast<double>(factor);
  image.refinement *= factor;
  return image;
}

Image swap_x_and_z(Image image) {
  const Index3 size{image.size[2], image.size[1], image.size[0]};
  const Index3 strides = dense_strides(image.size);
  rearrange(image, {size, {strides[2], strides[1], strides[0]}});
  return image;
}

}  // namespace feconv
