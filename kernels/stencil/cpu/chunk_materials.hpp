// The materials of the chunks in one row of a tile.
#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/stencil/cpu/tile.hpp"

namespace feconv::cpu {

/// A plain loop that read the bytes would get vectors of no more than `width` bytes throughout.
template <std::size_t width>
FECONV_FLAT Lanes<std::int32_t, width> widened(const std::uint8_t* from) {
  using Bytes [[gnu::vector_size(widest_chunk)]] = std::uint8_t;
  using Shorts [[gnu::vector_size(2 * widest_chunk)]] = std::uint16_t;
  using Words [[gnu::vector_size(4 * widest_chunk)]] = std::int32_t;
  Bytes bytes;
  std::memcpy(&bytes, from, sizeof(bytes));
  const Words words = __builtin_convertvector(__builtin_convertvector(bytes, Shorts), Words);
  Lanes<std::int32_t, width> lanes;
  std::memcpy(lanes.data(), &words, sizeof(lanes));
  return lanes;
}

template <class T, int n, int width>
class ChunkMaterials {
  /// The first of the tile itself.
  static constexpr int own_chunk = widest_chunk / width;

 public:
  ChunkMaterials(const Traversal<T, n>& traversal, const Tile& tile)
      : materials_(traversal.materials),
        spreader_(tile, materials_.voxels, RowSpreader::Points::voxels,
                  materials_.voxels.size()[0] == traversal.nodes.size()[0]),
        first_of_image_(tile.system / traversal.cases * materials_.voxels.stride()),
        first_chunk_(own_chunk - (spreader_.has_before() ? 1 : 0)),
        end_chunk_(own_chunk +
                   static_cast<int>(
                       divide_up(std::min(tile.end[0], materials_.voxels.size()[0]) - tile.begin[0], width))),
        constants_(constant_count(materials_.element)),
        few_phases_(materials_.phase_bytes == 1 && materials_.phase_count <= 4) {
    for (int k = 0; few_phases_ && k < materials_.phase_count * constants_; ++k)
      choices_[k % constants_][k / constants_] = materials_.table[k];
  }

  /// Turns to the row y of the layer z, and returns its chunks that are not all void.
  ChunkSet turn_to(Index y, Index z) {
    if (!materials_.voxels.contains({0, y, z})) return 0;
    if (materials_.modulus_bytes == 4) spread<float>(materials_.moduli, y, z, moduli_);
    if (materials_.modulus_bytes == 8) spread<double>(materials_.moduli, y, z, moduli_);
    if (materials_.phase_bytes == 0) return (ChunkSet{1} << end_chunk_) - (ChunkSet{1} << first_chunk_);
    if (materials_.phase_bytes == 1) return survey<std::uint8_t>(y, z, bytes_);
    return materials_.phase_bytes == 2 ? survey<std::uint16_t>(y, z, words_)
                                       : survey<std::uint32_t>(y, z, words_);
  }

  /// Fills to[constant].
  void load(int chunk, Lanes<T, width>* to) const {
    const int first = chunk * width;
    if (few_phases_) {
      choose(&bytes_[first], to);
    } else if (materials_.phase_bytes == 1) {
      look_up(&bytes_[first], to);
    } else if (materials_.phase_bytes > 1) {
      look_up(&words_[first], to);
    } else {
      for (int i = 0; i < constants_; ++i) to[i].fill(materials_.table[i]);
    }
    if (materials_.modulus_bytes != 0) scale(&moduli_[first], to);
  }

 private:
  template <class Stored, class Value>
  void spread(const void* array, Index y, Index z, FullRow<Value>& row) const {
    const Stored* values = static_cast<const Stored*>(array) + first_of_image_;
    spreader_.spread(y, z, [&](Index entry, Index offset, Index length) {
      if constexpr (std::is_same_v<Stored, Value>) {
        std::memcpy(&row[entry], values + offset, length * sizeof(Value));
      } else {
        for (Index k = 0; k < length; ++k) row[entry + k] = static_cast<Value>(values[offset + k]);
      }
    });
  }

  template <class Stored, class Phase>
  ChunkSet survey(Index y, Index z, FullRow<Phase>& row) {
    for_each_chunk(solid_, [&](int chunk) { std::fill_n(&row[chunk * width], width, 0); });
    spread<Stored>(materials_.phases, y, z, row);
    ChunkSet solid = 0;
    for (int chunk = end_chunk_ - 1; chunk >= first_chunk_; --chunk) {
      std::array<std::uint64_t, sizeof(Lanes<Phase, width>) / 8> words{};
      std::memcpy(words.data(), &row[chunk * width], sizeof(words));
      std::uint64_t any = 0;
      for (const std::uint64_t word : words) any |= word;
      solid = 2 * solid + (any != 0 ? 1 : 0);
    }
    return solid_ = solid << first_chunk_;
  }

  /// With few phases, choosing among them is vectorised, where a look-up is not.
  void choose(const std::uint8_t* bytes, Lanes<T, width>* to) const {
    const Lanes<std::int32_t, width> phases = widened<width>(bytes);
    for (int i = 0; materials_.phase_count <= 2 && i < constants_; ++i) {
      const T solid = choices_[i][1];
      FECONV_VECTOR_LOOP
      for (int k = 0; k < width; ++k) to[i][k] = phases[k] != 0 ? solid : 0;
    }
    for (int i = 0; materials_.phase_count > 2 && i < constants_; ++i) {
      const T first = choices_[i][0];
      const T second = choices_[i][1];
      const T third = choices_[i][2];
      const T fourth = choices_[i][3];
      FECONV_VECTOR_LOOP
      for (int k = 0; k < width; ++k) {
        const T even = (phases[k] & 2) != 0 ? third : first;
        const T odd = (phases[k] & 2) != 0 ? fourth : second;
        to[i][k] = (phases[k] & 1) != 0 ? odd : even;
      }
    }
  }

  template <class Phase>
  void look_up(const Phase* phases, Lanes<T, width>* to) const {
    const Index count = constants_;
    for (int k = 0; k < width; ++k) {
      const T* entry = materials_.table + phases[k] * count;
      // Every element has so many, and most have no more.
      constexpr int least = IsotropicElement<n, VoxelShape::cube>::constant_count;
      FECONV_UNROLL
      for (int i = 0; i < least; ++i) to[i][k] = entry[i];
      FECONV_UNROLL
      for (int i = least; i < count; ++i) to[i][k] = entry[i];
    }
  }

  void scale(const T* moduli, Lanes<T, width>* to) const {
    for (int i = 0; i < constants_; ++i) {
      FECONV_VECTOR_LOOP
      for (int k = 0; k < width; ++k) to[i][k] *= moduli[k];
    }
  }

  VoxelMaterials<T> materials_;
  RowSpreader spreader_;
  Index first_of_image_;
  int first_chunk_;
  int end_chunk_;
  int constants_;
  bool few_phases_;
  /// The row's phases, in one of two types, and its moduli. Outside the image, both are zero.
  FullRow<std::uint8_t> bytes_{};
  FullRow<std::uint32_t> words_{};
  FullRow<T> moduli_{};
  /// The chunks whose phases are not all zero.
  ChunkSet solid_ = 0;
  /// [constant][phase].
  std::array<std::array<T, 4>, most_constants<n>> choices_{};
};

}  // namespace feconv::cpu
