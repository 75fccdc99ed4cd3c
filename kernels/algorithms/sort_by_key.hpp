// A stable sort for small integer keys, which brings the members of each group together.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/runtime/scratch.hpp"

namespace feconv {

/// Fills `order` with the numbers below `count`, by ascending key, and ascending where keys are equal.
/// Returns where each key's numbers begin in it, and the last one's end. Both arrays are on the device.
///
/// The keys must be below `key_count`, and are overwritten. A GPU borrows 8 bytes for each.
std::vector<Index> sort_by_key(Device& device, Scratch& scratch, std::uint32_t* keys, Index count,
                               Index key_count, std::uint32_t* order);

/// How many of `count` ascending values are below `limit`: std::lower_bound, for kernels.
template <class T>
FECONV_INLINE Index count_below(const T* ascending, Index count, Index limit) {
  Index low = 0;
  while (low < count) {
    const Index middle = (low + count) / 2;
    if (ascending[middle] < limit) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

}  // namespace feconv
