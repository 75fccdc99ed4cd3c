#include "solver/multigrid/block_matrix.hpp"

#include <cmath>
#include <limits>

#include "kernels/algorithms/scan.hpp"
#include "kernels/errors.hpp"
#include "kernels/runtime/for_each.hpp"

namespace feconv {
namespace {

/// A node's row couples it to the corners of the elements in its gather-scatter list.
struct NodeLists {
  CopyLists lists;
  const std::int32_t* node_of_corner;

  /// The nodes of the k-th copy's element.
  [[nodiscard]] FECONV_INLINE const std::int32_t* nodes(Index k) const {
    return node_of_corner + (lists.copies[k] & ~7);
  }
  [[nodiscard]] FECONV_INLINE std::int32_t row(Index k) const { return node_of_corner[lists.copies[k]]; }

  /// A bit for each corner of the k-th copy's element whose node the row meets here first.
  [[nodiscard]] FECONV_HD unsigned new_columns(Index k) const {
    std::array<std::int32_t, 8> own{};
    unsigned seen = 0;
    FECONV_UNROLL
    for (int b = 0; b < 8; ++b) {
      own[b] = nodes(k)[b];
      for (int a = 0; a < b; ++a) seen |= (own[a] == own[b] ? 1U : 0U) << b;
    }
    for (Index earlier = lists.starts[row(k)]; earlier < k; ++earlier) {
      for (int a = 0; a < 8; ++a) {
        const std::int32_t node = nodes(earlier)[a];
        FECONV_UNROLL
        for (int b = 0; b < 8; ++b) seen |= (node == own[b] ? 1U : 0U) << b;
      }
    }
    return 0xffU ^ seen;
  }
};

struct Sparsity {
  Buffer<Index> row_starts;
  Buffer<std::int32_t> rows;
  Buffer<std::int32_t> columns;
};

Sparsity find_sparsity(Device& device, const CoarseMesh& mesh) {
  const NodeLists nodes{mesh.corners.lists(), mesh.node_of_corner.data()};
  const Index copies = mesh.corners.copy_count();
  const Buffer<std::uint8_t> mask_buffer(device, copies);
  Buffer<Index> start_buffer(device, copies + 1);
  std::uint8_t* masks = mask_buffer.data();
  Index* starts = start_buffer.data();
  for_each(device, copies, [=] FECONV_HD(Index k) {
    masks[k] = static_cast<std::uint8_t>(nodes.new_columns(k));
    starts[k] = count_bits(masks[k]);
  });
  const Index blocks = counts_to_starts(device, start_buffer);
  Sparsity sparsity{{device, mesh.node_count() + 1}, {device, blocks}, {device, blocks}};
  Index* row_starts = sparsity.row_starts.data();
  std::int32_t* rows = sparsity.rows.data();
  std::int32_t* columns = sparsity.columns.data();
  for_each(device, mesh.node_count() + 1,
           [=] FECONV_HD(Index row) { row_starts[row] = starts[nodes.lists.starts[row]]; });
  for_each(device, copies, [=] FECONV_HD(Index k) {
    Index entry = starts[k];
    for (int b = 0; b < 8; ++b) {
      if ((masks[k] >> b & 1) == 0) continue;
      rows[entry] = nodes.row(k);
      columns[entry++] = nodes.nodes(k)[b];
    }
  });
  for_each(device, mesh.node_count(), [=] FECONV_HD(Index row) {
    // An insertion sort: a row is short, and nearly in order.
    for (Index k = row_starts[row] + 1; k < row_starts[row + 1]; ++k) {
      const std::int32_t column = columns[k];
      Index to = k;
      for (; to > row_starts[row] && columns[to - 1] > column; --to) columns[to] = columns[to - 1];
      columns[to] = column;
    }
  });
  return sparsity;
}

/// Numbers the blocks on and right of the diagonal, and returns how many there are.
Index number_blocks(Device& device, const Sparsity& sparsity, Buffer<BlockEntry>& entry_buffer) {
  const Index* starts = sparsity.row_starts.data();
  const std::int32_t* rows = sparsity.rows.data();
  const std::int32_t* columns = sparsity.columns.data();
  Buffer<Index> number_buffer(device, entry_buffer.size() + 1);
  Index* numbers = number_buffer.data();
  for_each(device, entry_buffer.size(),
           [=] FECONV_HD(Index k) { numbers[k] = columns[k] >= rows[k] ? 1 : 0; });
  const Index count = counts_to_starts(device, number_buffer);
  if (count > std::numeric_limits<std::uint32_t>::max()) {
    throw ResourceError(
        "the image has too many pieces for one device. Crop or coarsen it, or use more ranks.");
  }
  BlockEntry* entries = entry_buffer.data();
  for_each(device, entry_buffer.size(), [=] FECONV_HD(Index k) {
    Index stored = k;
    if (columns[k] < rows[k]) {
      for (stored = starts[columns[k]]; columns[stored] != rows[k];) ++stored;
    }
    entries[k] = {columns[k], static_cast<std::uint32_t>(numbers[stored])};
  });
  return count;
}

/// Assembles one block from the elements that share the row's node, or adds those of a later part. A diagonal
/// block gets the whole row's sum.
template <class T>
struct GatherBlocks {
  NodeLists nodes;
  ElementPart elements;
  const std::int32_t* rows;
  StoredBlocks<T> blocks;
  Columns<double> diagonal;

  FECONV_HD void operator()(Index entry) const {
    const Index row = rows[entry];
    const auto [column, stored] = blocks.entries[entry];
    const Index first = nodes.lists.copies[nodes.lists.starts[row]] / 8;
    const Index last = nodes.lists.copies[nodes.lists.starts[row + 1] - 1] / 8;
    if (column < row || first >= elements.end || last < elements.first) return;
    Block block{};
    if (!elements.has(first)) {
      const std::array<T, block_entries> so_far = blocks.at(row, blocks.entries[entry]);
      for (int k = 0; k < block_entries; ++k) block[k] = so_far[k];
    }
    Block own{};
    for (Index k = nodes.lists.starts[row]; k < nodes.lists.starts[row + 1]; ++k) {
      if (!elements.has(nodes.lists.copies[k] / 8)) continue;
      const CoarseElement& element = elements[nodes.lists.copies[k] / 8];
      const int a = nodes.lists.copies[k] % 8;
      for (int b = 0; b < 8; ++b) {
        if (column == row || nodes.nodes(k)[b] == column) element.add_block(a, b, 1, block);
      }
      if (column == row) element.add_block(a, a, 1, own);
    }
    BlockHead<T> head{};
    FECONV_UNROLL
    for (int k = 0; k < block_entries - 1; ++k) head.values[k] = static_cast<T>(block[k]);
    blocks.heads[stored] = head;
    blocks.tails[stored] = static_cast<T>(block.back());
    // Where a periodic element meets itself, the true diagonal may cancel to rounding. This one cannot.
    for (Index c = 0; c < dofs && column == row; ++c) diagonal[{row, c}] += own[(dofs + 1) * c];
  }
};

/// What `weight_diagonal` needs of a row: for each component, the sum of squares of the off-diagonal blocks
/// over their columns' diagonal; and then the true diagonal block.
constexpr int row_sum_count = dofs + block_entries;
using RowSums = std::array<double, row_sum_count>;

template <class T>
struct SumRow {
  StoredBlocks<T> blocks;
  const InverseDiagonal* plain;
  Columns<double> totals;

  [[nodiscard]] FECONV_HD RowSums term(int /*system*/, Index row, Index entry) const {
    RowSums sums{};
    const Index column = blocks.entries[entry].column;
    const std::array<T, block_entries> values = blocks.at(row, blocks.entries[entry]);
    FECONV_UNROLL
    for (int k = 0; k < block_entries; ++k) {
      const double value = values[k];
      if (column != row) sums[k / dofs] += value * value * plain[column][k % dofs];
      sums[dofs + k] = column == row ? value : -value;
    }
    return sums;
  }
  FECONV_HD void finish(int /*system*/, Index row, const RowSums& sums) const {
    FECONV_UNROLL
    for (int k = 0; k < row_sum_count; ++k) totals[{row, k}] = sums[k];
  }
};

Buffer<InverseDiagonal> plain_diagonal(Device& device, const NodalVector<double, dofs> entries) {
  Buffer<InverseDiagonal> buffer(device, entries.stride);
  InverseDiagonal* plain = buffer.data();
  for_each(device, buffer.size(),
           [=] FECONV_HD(Index row) { plain[row] = InverseDiagonal::from(entries.at(row)); });
  return buffer;
}

/// The corners of a sliver have nearly the same shape function, and over the plain diagonal a few such nodes
/// would set the largest eigenvalue for the whole level. So each entry is weighted by the sum of squares of
/// its row in the diagonally scaled matrix, which is about the number of unknowns that act alike.
void weight_diagonal(Device& device, const Columns<double> sums, Buffer<InverseDiagonal>& buffer) {
  InverseDiagonal* inverse = buffer.data();
  for_each(device, buffer.size(), [=] FECONV_HD(Index row) {
    const InverseDiagonal own = inverse[row];
    NodeValues<double> diagonal{};
    for (int i = 0; i < dofs; ++i) {
      double squares = sums[{row, i}];
      for (int k = 0; k < dofs; ++k) {
        const double entry = sums[{row, dofs + dofs * i + k}];
        squares += entry * entry * own[k];
      }
      if (own.is_free(i)) diagonal[i] = fmax(squares * own[i], 1.0) / own[i];
    }
    inverse[row] = InverseDiagonal::from(diagonal);
  });
}

template <PassKind kind, class T>
struct MultiplyBlocks {
  Pass<T, dofs> pass;
  StoredBlocks<T> blocks;

  [[nodiscard]] FECONV_INLINE NodeValues<T> term(int system, Index in_range, Index entry) const {
    const Index row = pass.rows.begin + in_range;
    const auto x = pass.x.system(system);
    const BlockEntry stored = blocks.entries[entry];
    const Index column = stored.column;
    const std::array<T, block_entries> values = blocks.at(row, stored);
    const T own_share = column == row ? 0 : 1;
    NodeValues<T> sum{};
    FECONV_UNROLL
    for (int c = 0; c < dofs; ++c) {
      const T difference = x(c, column) - own_share * x(c, row);
      FECONV_UNROLL
      for (int i = 0; i < dofs; ++i) sum[i] += values[dofs * i + c] * difference;
    }
    return sum;
  }
  FECONV_INLINE void finish(int system, Index in_range, const NodeValues<T>& sum) const {
    finish_node<kind>(pass, system, pass.rows.begin + in_range, sum);
  }
};

}  // namespace

template <class T>
BlockMatrix<T>::BlockMatrix(Device& device, const CoarseMesh& mesh, const ElementMatrices& elements)
    : device_(device) {
  Sparsity sparsity = find_sparsity(device, mesh);
  entries_ = Buffer<BlockEntry>(device, sparsity.columns.size());
  heads_ = Buffer<BlockHead<T>>(device, number_blocks(device, sparsity, entries_));
  tails_ = Buffer<T>(device, heads_.size());
  row_starts_ = std::move(sparsity.row_starts);
  const StoredBlocks<T> blocks{entries_.data(), heads_.data(), tails_.data()};
  const Index rows = mesh.node_count();
  // Taken as vectors, the sums can be accumulated across ranks.
  const OwnedVector<double, dofs> vectors(device, rows, row_sum_count / dofs);
  const Columns<double> sums = vectors.columns();
  const NodeLists nodes{mesh.corners.lists(), mesh.node_of_corner.data()};
  elements.for_each_part([&](const ElementPart& part) {
    for_each(device, entries_.size(), GatherBlocks<T>{nodes, part, sparsity.rows.data(), blocks, sums});
  });
  mesh.interface.accumulate(vectors.system(0));
  diagonal_ = plain_diagonal(device, vectors.system(0));
  sum_rows(device, 1, rows, row_starts_.data(), SumRow<T>{blocks, diagonal_.data(), sums});
  for (int k = 0; k < vectors.systems; ++k) mesh.interface.accumulate(vectors.system(k));
  weight_diagonal(device, sums, diagonal_);
}

template <class T>
void BlockMatrix<T>::apply(const Pass<T, dofs>& pass) const {
  assert(pass.sums == nullptr);
  Pass<T, dofs> within = pass;
  within.rows = pass.rows.within(diagonal_.size());
  const StoredBlocks<T> blocks{entries_.data(), heads_.data(), tails_.data()};
  if constexpr (std::is_same_v<T, float>) {
    if (!device_.is_cuda()) return cpu::multiply_blocks(blocks, row_starts_.data(), within);
  }
  with_kind(pass.kind, [&](auto kind) {
    constexpr PassKind known = decltype(kind)::value;
    if constexpr (writes_out(known)) {
      sum_rows(device_, pass.x.systems, within.rows.count(), row_starts_.data() + pass.rows.begin,
               MultiplyBlocks<known, T>{pass, blocks});
    }
  });
}

template class BlockMatrix<float>;
template class BlockMatrix<double>;

}  // namespace feconv
