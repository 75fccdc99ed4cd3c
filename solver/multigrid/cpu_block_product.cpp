// A coarse product in float on the CPU. A block's head is multiplied, lane by lane, with the components of x
// that its values meet, and the lanes are added up only at the end of the row.
#include <cstring>

#include "kernels/runtime/cpu/simd.hpp"
#include "kernels/runtime/cpu/threads.hpp"
#include "solver/multigrid/stored_blocks.hpp"

namespace feconv::cpu {
namespace {

static_assert(dofs == 3);
using Four [[gnu::vector_size(4 * sizeof(float))]] = float;

FECONV_INLINE Four values_at(const ConstVector<float, dofs>& x, Index node) {
  return Four{x(0, node), x(1, node), x(2, node), 0};
}

/// The sum over the entries of a row that lie on one side of its diagonal.
template <bool transposed>
class SideSum {
 public:
  FECONV_INLINE void add(const StoredBlocks<float, dofs>& blocks, std::uint32_t block, Four x) {
    std::array<Four, 2> head{};
    std::memcpy(head.data(), &blocks.heads[block], sizeof(head));
    if constexpr (transposed) {
      front_ += head[0] * __builtin_shufflevector(x, x, 0, 0, 0, 1);
      back_ += head[1] * __builtin_shufflevector(x, x, 1, 1, 2, 2);
    } else {
      front_ += head[0] * __builtin_shufflevector(x, x, 0, 1, 2, 0);
      back_ += head[1] * __builtin_shufflevector(x, x, 1, 2, 0, 1);
    }
    tail_ += blocks.tails[block] * x;
  }

  FECONV_INLINE void add_to(NodeValues<float>& sum) const {
    FECONV_UNROLL
    for (int k = 0; k < dofs * dofs - 1; ++k)
      sum[transposed ? k % dofs : k / dofs] += k < 4 ? front_[k % 4] : back_[k % 4];
    sum[2] += tail_[2];
  }

 private:
  Four front_{};
  Four back_{};
  Four tail_{};
};

FECONV_INLINE NodeValues<float> multiply_row(const StoredBlocks<float, dofs>& blocks, const Index* row_starts,
                                             Index row, const ConstVector<float, dofs>& x) {
  const Four own = values_at(x, row);
  const BlockEntry* entry = blocks.entries + row_starts[row];
  SideSum<true> left;
  for (; entry->column < row; ++entry) left.add(blocks, entry->block, values_at(x, entry->column) - own);
  SideSum<false> right;
  right.add(blocks, entry++->block, own);
  for (const BlockEntry* end = blocks.entries + row_starts[row + 1]; entry < end; ++entry)
    right.add(blocks, entry->block, values_at(x, entry->column) - own);
  NodeValues<float> sum{};
  left.add_to(sum);
  right.add_to(sum);
  return sum;
}

}  // namespace

void multiply_blocks(const StoredBlocks<float, dofs>& blocks, const Index* row_starts,
                     const Pass<float, dofs>& pass) {
  run_ranges(pass.rows.count(), 128, [&](Index begin, Index end) {
    vectorised([blocks, row_starts, pass, begin, end] {
      for (Index row = pass.rows.begin + begin; row < pass.rows.begin + end; ++row) {
        for (int system = 0; system < pass.x.systems; ++system) {
          const NodeValues<float> product = multiply_row(blocks, row_starts, row, pass.x.system(system));
          with_kind(pass.kind,
                    [&](auto kind) { finish_node<decltype(kind)::value>(pass, system, row, product); });
        }
      }
    });
  });
}

}  // namespace feconv::cpu
