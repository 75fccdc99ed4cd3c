// Where the stencil finds each voxel's material.
#pragma once

#include <cstdint>

#include "kernels/stencil/element.hpp"
#include "kernels/stencil/node_map.hpp"

namespace feconv {

/// A voxel's constants are its phase's row of a table, times a modulus of its own.
template <class T>
struct VoxelMaterials {
  /// Of `phases` and `moduli`. In a batch of images, each follows a stride after the last. If the nodes' map
  /// has a table, this is that map, cropped: a voxel lies at the offset of its first corner.
  GridMap voxels{};
  ElementKind element{};
  ElementFactors<T> factors{};
  /// [phase][constant], as the element's `constants` gives them. It starts at a multiple of 16 bytes.
  const T* table = nullptr;
  Index phase_count = 1;
  /// Unsigned integers of 1, 2 or 4 bytes, in an array of whole, aligned words.
  /// Phase 0 is then the void, and has no stiffness. With 0 bytes, every voxel is phase 0, and has a modulus.
  const void* phases = nullptr;
  int phase_bytes = 0;
  /// Floats or doubles. With 0 bytes, every modulus is 1.
  const void* moduli = nullptr;
  int modulus_bytes = 0;

  [[nodiscard]] FECONV_INLINE std::uint32_t phase(Index offset) const {
    if (phase_bytes == 1) return static_cast<const std::uint8_t*>(phases)[offset];
    if (phase_bytes == 2) return static_cast<const std::uint16_t*>(phases)[offset];
    return phase_bytes == 4 ? static_cast<const std::uint32_t*>(phases)[offset] : 0;
  }
  [[nodiscard]] FECONV_INLINE T modulus(Index offset) const {
    if (modulus_bytes == 0) return 1;
    return modulus_bytes == 4 ? static_cast<T>(static_cast<const float*>(moduli)[offset])
                              : static_cast<T>(static_cast<const double*>(moduli)[offset]);
  }
};

template <class Element, class T>
FECONV_INLINE typename Element::template Constants<T> scaled_constants(const T* table, std::uint32_t phase,
                                                                       T modulus) {
  constexpr int count = Element::constant_count;
  const T* row = table + Index{phase} * count;
  // A GPU then loads 16 bytes at a time.
  if constexpr (count % 4 == 0) row = static_cast<const T*>(__builtin_assume_aligned(row, 16));
  typename Element::template Constants<T> values{};
  FECONV_UNROLL
  for (int k = 0; k < count; ++k) values[k] = modulus * row[k];
  return values;
}

}  // namespace feconv
