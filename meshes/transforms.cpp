#include "meshes/transforms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "kernels/errors.hpp"
#include "kernels/host_memory.hpp"
#include "meshes/values.hpp"

namespace feconv {
namespace {

/// Voxel (x, y, z) of a new image comes from index `[0][x] + [1][y] + [2][z]` of the old one.
using AxisOffsets = std::array<std::vector<Index>, 3>;

/// Takes every old voxel `repeats` times along each axis, starting from `from`.
AxisOffsets axis_offsets(const Index3& size, const Index3& strides, const Index3& from, Index repeats) {
  AxisOffsets offsets;
  for (int axis = 0; axis < 3; ++axis) {
    for (Index i = 0; i < size[axis]; ++i)
      offsets[axis].push_back((from[axis] + i / repeats) * strides[axis]);
  }
  return offsets;
}

Index3 dense_strides(const Index3& size) { return {1, size[0], size[0] * size[1]}; }

template <Index Bytes>
void gather_voxels(const void* from, void* to, const AxisOffsets& offsets) {
  const Index3 size{std::ssize(offsets[0]), std::ssize(offsets[1]), std::ssize(offsets[2])};
  // With z innermost among the rows, an exchange of x and z finds its cache lines still there.
#pragma omp parallel for collapse(2)
  for (Index y = 0; y < size[1]; ++y) {
    for (Index z = 0; z < size[2]; ++z) {
      const auto* const row = static_cast<const std::byte*>(from) + Bytes * (offsets[1][y] + offsets[2][z]);
      auto* voxel = static_cast<std::byte*>(to) + Bytes * flat_index({0, y, z}, size);
      for (const Index offset : offsets[0]) {
        std::memcpy(voxel, row + Bytes * offset, Bytes);
        voxel += Bytes;
      }
    }
  }
}

template <Index Components, class T>
void rearrange_array(std::vector<T>& array, const Index3& size, const AxisOffsets& offsets) {
  if (array.empty()) return;
  constexpr Index bytes = Components * sizeof(T);
  require_host_bytes(static_cast<double>(bytes * product(size)),
                     fmt::format("An image of {} voxels", describe(size)));
  std::vector<T> gathered(Components * product(size));
  gather_voxels<bytes>(array.data(), gathered.data(), offsets);
  array = std::move(gathered);
}

void rearrange(Image& image, const Index3& size, const AxisOffsets& offsets) {
  std::visit([&](auto& values) { rearrange_array<1>(values, size, offsets); }, image.values);
  rearrange_array<1>(image.mask, size, offsets);
  for (auto& [name, directions] : image.directions) rearrange_array<3>(directions, size, offsets);
  image.size = size;
}

}  // namespace

Image crop_image(Image image, const Crop& box) {
  for (int axis = 0; axis < 3; ++axis) {
    if (box.from[axis] < 0 || box.size[axis] < 1 || box.size[axis] > image.size[axis] - box.from[axis]) {
      throw InputError(fmt::format(
          "mesh.crop: {} voxels from index {} along {} do not fit into the image, which has {} voxels. "
          "Indices start at 0, and a size is at least 1.",
          box.size[axis], box.from[axis], "xyz"[axis], describe(image.size)));
    }
    image.origin[axis] += static_cast<double>(box.from[axis]) * image.spacing[axis];
  }
  if (box.size != image.size) {
    rearrange(image, box.size, axis_offsets(box.size, dense_strides(image.size), box.from, 1));
  }
  return image;
}

Image refine_image(Image image, Index factor) {
  const Index most = max_extent / std::ranges::max(image.size);
  if (factor < 1 || factor > most) {
    throw InputError(
        fmt::format("mesh.refine is {}, and must be from 1 to {} for this image.", factor, most));
  }
  if (factor == 1) return image;
  const Index3 size{factor * image.size[0], factor * image.size[1], factor * image.size[2]};
  rearrange(image, size, axis_offsets(size, dense_strides(image.size), {}, factor));
  for (double& spacing : image.spacing) spacing /= static_cast<double>(factor);
  return image;
}

Image swap_x_and_z(Image image) {
  const Index3 size{image.size[2], image.size[1], image.size[0]};
  const Index3 strides = dense_strides(image.size);
  rearrange(image, size, axis_offsets(size, {strides[2], strides[1], strides[0]}, {}, 1));
  return image;
}

}  // namespace feconv
