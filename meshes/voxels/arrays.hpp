// An image's arrays of values, mask, regions and orientations, taken all alike.
#pragma once

#include <variant>

#include "meshes/image.hpp"

namespace feconv {

/// Calls `visit` with each array, the empty ones too.
template <class AnyImage, class Visit>
void for_each_array(AnyImage& image, const Visit& visit) {
  std::visit(visit, image.values);
  visit(image.mask);
  visit(image.regions);
  for (auto& named : image.directions) visit(named.second);
}

/// Sets each array of `to` to what `change` returns for the same one of `from`. They may be one image.
template <class Change>
void transform_arrays(const Image& from, Image& to, const Change& change) {
  to.values = std::visit([&](const auto& values) -> VoxelValues { return change(values); }, from.values);
  to.mask = change(from.mask);
  to.regions = change(from.regions);
  for (const auto& [name, orientations] : from.directions) to.directions[name] = change(orientations);
}

/// Over all its arrays.
inline Index bytes_in_each_voxel(const Image& image) {
  Index bytes = 0;
  for_each_array(image, [&](const auto& array) { bytes += std::ssize(array) * Index{sizeof(array[0])}; });
  return bytes / product(image.size);
}

/// An image of this size that lies where `image` does, and has no arrays yet.
inline Image blank_like(const Image& image, const Index3& size) {
  return {.size = size,
          .spacing = image.spacing,
          .origin = image.origin,
          .refinement = image.refinement,
          .direction = image.direction,
          .unit = image.unit,
          .mask_is_outline = image.mask_is_outline,
          .orientation_frame = image.orientation_frame,
          .trimmed = image.trimmed};
}

}  // namespace feconv
