// An array on its way into a file.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "meshes/image.hpp"
#include "solver/fields.hpp"

namespace feconv {

enum class NumberKind { floating, signed_integer, unsigned_integer };

/// An array over the voxels or the nodes of a rank's slab. It is read a part at a time, and need never be
/// whole in memory.
struct SlabArray {
  std::string name{};
  NumberKind kind = NumberKind::floating;
  std::size_t value_bytes = 0;
  int components = 1;
  bool nodal = false;
  /// The tuples of `count` points from `first` on. They last until the next read of any array.
  std::function<const void*(Index first, Index count)> read{};

  [[nodiscard]] std::size_t tuple_bytes() const { return value_bytes * components; }
  /// Its extents, over so many voxels.
  [[nodiscard]] Index3 size(const Index3& voxels) const { return nodal ? node_counts(voxels, {}) : voxels; }
};

/// One value a voxel. The values must outlast it.
template <class T>
SlabArray slab_array(const std::string& name, const std::vector<T>& values) {
  constexpr NumberKind integer =
      std::is_signed_v<T> ? NumberKind::signed_integer : NumberKind::unsigned_integer;
  return {.name = name,
          .kind = std::is_floating_point_v<T> ? NumberKind::floating : integer,
          .value_bytes = sizeof(T),
          .read = [&values](Index first, Index /*count*/) { return values.data() + first; }};
}

/// Its values, as `label`, and its regions if it has any.
inline std::vector<SlabArray> image_arrays(const Image& image) {
  std::vector arrays{
      std::visit([](const auto& values) { return slab_array("label", values); }, image.values)};
  if (!image.regions.empty()) arrays.push_back(slab_array("region", image.regions));
  return arrays;
}

/// The stream must outlast them.
inline std::vector<SlabArray> field_arrays(const FieldStream& stream) {
  std::vector<SlabArray> arrays;
  for (const Field& field : stream.outline.fields) {
    arrays.push_back({field.name, NumberKind::floating, field.value_bytes(), field.components, field.nodal,
                      [&](Index first, Index count) { return stream.read(field, first, count); }});
  }
  return arrays;
}

}  // namespace feconv
