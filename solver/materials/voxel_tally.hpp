// One parallel pass that counts an image's values.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <variant>
#include <vector>

#include "kernels/distributed/communicator.hpp"
#include "meshes/image.hpp"

namespace feconv {

/// Types with so few values that a table can have an entry for each.
template <class Value>
concept TabulatedValue = sizeof(Value) <= 2;

template <TabulatedValue Value>
inline constexpr std::size_t table_size = std::size_t{1} << (8 * sizeof(Value));

/// A value's index in such a table. static_cast<Value> turns it back.
template <TabulatedValue Value>
constexpr std::size_t table_slot(Value value) {
  return static_cast<std::make_unsigned_t<Value>>(value);
}

/// Most blocks of so many voxels of a segmented image hold one value, and are dealt with at once.
inline constexpr Index voxel_block = 32;

/// Whether these are a whole block, all with the same bits. A compiler spells out a comparison of known
/// length.
template <class Value>
bool is_uniform_block(const Value* values, Index count) {
  // Floats that differ only in their bits may count as two.
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
  return count == voxel_block && std::memcmp(values, values + 1, (voxel_block - 1) * sizeof(Value)) == 0;
}

/// Has each thread `add` its unmasked voxels to a copy of `empty`, and merges the copies in no fixed order.
/// `add(tally, voxel, count)` is given the first of so many voxels that have the same value and region.
template <class Value, class Tally, class Add>
Tally tally_in_parallel(const std::vector<Value>& values, const Image& image, const Tally& empty, Add add) {
  const Index count = std::ssize(values);
  const bool masked = !image.mask.empty();
  Tally total = empty;
#pragma omp parallel
  {
    Tally own = empty;
#pragma omp for nowait
    for (Index first = 0; first < count; first += voxel_block) {
      const Index length = std::min(voxel_block, count - first);
      const bool uniform = is_uniform_block(&values[first], length) &&
                           (!masked || is_uniform_block(&image.mask[first], length)) &&
                           (image.regions.empty() || is_uniform_block(&image.regions[first], length));
      const Index together = uniform ? length : 1;
      for (Index voxel = first; voxel < first + length; voxel += together) {
        if (!masked || image.mask[voxel] != 0) add(own, voxel, together);
      }
    }
#pragma omp critical(feconv_tally)
    total.merge(own);
  }
  return total;
}

struct Histogram {
  std::vector<Index> counts{};

  void merge(const Histogram& other) {
    for (std::size_t slot = 0; slot < counts.size(); ++slot) counts[slot] += other.counts[slot];
  }
};

/// Adds every unmasked voxel of all ranks' slabs to a tally, which must have add(value, voxels), merge(tally)
/// and merge_ranks(ranks).
template <class Tally>
Tally tally_values(const Image& image, const Communicator& ranks, Tally tally) {
  const auto pass = [&]<class Value>(const std::vector<Value>& values) {
    if constexpr (TabulatedValue<Value>) {
      const Histogram histogram =
          tally_in_parallel(values, image, Histogram{std::vector<Index>(table_size<Value>)},
                            [&](Histogram& own, Index voxel, Index voxels) {
                              own.counts[table_slot(values[voxel])] += voxels;
                            });
      for (std::size_t slot = 0; slot < table_size<Value>; ++slot) {
        if (histogram.counts[slot] > 0) tally.add(static_cast<Value>(slot), histogram.counts[slot]);
      }
    } else {
      tally = tally_in_parallel(values, image, tally, [&](Tally& own, Index voxel, Index voxels) {
        own.add(values[voxel], voxels);
      });
    }
  };
  std::visit(pass, image.values);
  tally.merge_ranks(ranks);
  return tally;
}

inline bool holds_floats(const Image& image) {
  return std::holds_alternative<std::vector<float>>(image.values);
}

}  // namespace feconv
