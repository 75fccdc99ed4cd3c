// How a coarse level's matrix lies in memory.
#pragma once

#include "kernels/linear/pass.hpp"
#include "kernels/stencil/element.hpp"

namespace feconv {

/// A row's entries go by ascending column. The matrix is symmetric, so one that is left of the diagonal
/// shares the block of its mirror image.
struct alignas(8) BlockEntry {
  std::int32_t column;
  std::uint32_t block;
};

/// All of a block but its last value, which in float is one sector of a GPU's memory, or one vector of a CPU.
template <class T>
struct alignas(32) BlockHead {
  std::array<T, block_entries - 1> values;
};

template <class T>
struct StoredBlocks {
  const BlockEntry* entries;
  BlockHead<T>* heads;
  T* tails;

  [[nodiscard]] FECONV_INLINE std::array<T, block_entries> at(Index row, const BlockEntry& entry) const {
    const BlockHead<T> head = heads[entry.block];
    std::array<T, block_entries> values{};
    FECONV_UNROLL
    for (int k = 0; k < block_entries - 1; ++k)
      values[k] = entry.column < row ? head.values[transposed_entry(k)] : head.values[k];
    values.back() = tails[entry.block];
    return values;
  }
};

namespace cpu {
/// BlockMatrix::apply, on the CPU's vectors. The pass's rows must all exist.
void multiply_blocks(const StoredBlocks<float>& blocks, const Index* row_starts,
                     const Pass<float, dofs>& pass);
}  // namespace cpu

}  // namespace feconv
