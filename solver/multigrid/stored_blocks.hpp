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

/// All of a block but its last value, its *tail*. In float, the head of 3 x 3 is one sector of a GPU's
/// memory, or one vector of a CPU. A block of one value has no head.
template <class T, int n>
struct alignas(32) BlockHead {
  std::array<T, std::size_t{n} * n - 1> values;
};

template <class T, int n>
struct StoredBlocks {
  using Values = std::array<T, std::size_t{n} * n>;

  const BlockEntry* entries;
  BlockHead<T, n>* heads;
  T* tails;

  [[nodiscard]] FECONV_INLINE Values at(Index row, const BlockEntry& entry) const {
    Values values{};
    if constexpr (n > 1) {
      const BlockHead<T, n> head = heads[entry.block];
      FECONV_UNROLL
      for (int k = 0; k < n * n - 1; ++k)
        values[k] = entry.column < row ? head.values[transposed_entry<n>(k)] : head.values[k];
    }
    values.back() = tails[entry.block];
    return values;
  }

  FECONV_INLINE void store(const BlockEntry& entry, const Block<n>& block) const {
    if constexpr (n > 1) {
      BlockHead<T, n> head{};
      FECONV_UNROLL
      for (int k = 0; k < n * n - 1; ++k) head.values[k] = static_cast<T>(block[k]);
      heads[entry.block] = head;
    }
    tails[entry.block] = static_cast<T>(block.back());
  }
};

namespace cpu {
/// BlockMatrix::apply for blocks of 3 x 3, on the CPU's vectors. The pass's rows must all exist.
void multiply_blocks(const StoredBlocks<float, dofs>& blocks, const Index* row_starts,
                     const Pass<float, dofs>& pass);
}  // namespace cpu

}  // namespace feconv
