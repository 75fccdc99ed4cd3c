#include "solver/multigrid/block_matrix.hpp"

#include <cmath>
#include <limits>

#include "kernels/algorithms/scan.hpp"
#include "kernels/errors.hpp"
#include "kernels/runtime/for_each.hpp"

namespace feconv {
namespace {

/// A node's row couples it to the corners of the elements in its gather-scatter list.
struct NodeLists : NodeElements {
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
  const NodeLists nodes{mesh.node_elements()};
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

/// Assembles a block from the elements that share the row's node, or adds those of a later part.
template <class T, int n>
struct BlockAssembly {
  NodeLists nodes;
  ElementPart<n> elements;
  StoredBlocks<T, n> blocks;

  /// Calls add(element, the row's corner, the element's nodes, block) for each of the row's elements in the
  /// part.
  template <class Add>
  FECONV_INLINE void assemble(Index row, const BlockEntry& entry, const Add& add) const {
    const Index first = nodes.lists.copies[nodes.lists.starts[row]] / 8;
    const Index last = nodes.lists.copies[nodes.lists.starts[row + 1] - 1] / 8;
    if (first >= elements.end || last < elements.first) return;
    Block<n> block{};
    if (!elements.has(first)) {
      const auto so_far = blocks.at(row, entry);
      for (int k = 0; k < n * n; ++k) block[k] = so_far[k];
    }
    for (Index k = nodes.lists.starts[row]; k < nodes.lists.starts[row + 1]; ++k) {
      const std::int32_t copy = nodes.lists.copies[k];
      if (elements.has(copy / 8)) add(elements[copy / 8], copy % 8, nodes.nodes(k), block);
    }
    blocks.store(entry, block);
  }
};

/// The blocks right of the diagonal.
template <class T, int n>
struct GatherBlocks : BlockAssembly<T, n> {
  const std::int32_t* rows;

  FECONV_HD void operator()(Index k) const {
    const BlockEntry entry = this->blocks.entries[k];
    if (entry.column <= rows[k]) return;
    this->assemble(rows[k], entry,
                   [&](const CoarseElement<n>& element, int a, const std::int32_t* corners, Block<n>& block) {
                     // The corners are found first, so that the threads of a GPU's warp all load their blocks
                     // at once.
                     unsigned matches = 0;
                     for (int b = 0; b < 8; ++b) matches |= (corners[b] == entry.column ? 1U : 0U) << b;
                     for (; matches != 0; matches &= matches - 1)
                       element.add_block(a, count_bits(~matches & (matches - 1)), 1, block);
                   });
  }
};

/// A diagonal block gets the whole row's sum, and so takes far longer than another.
template <class T, int n>
struct GatherRowSums : BlockAssembly<T, n> {
  const Index* row_starts;
  Columns<double> diagonal;

  FECONV_HD void operator()(Index row) const {
    const BlockEntry* entry = this->blocks.entries + row_starts[row];
    while (entry->column != row) ++entry;
    Block<n> own{};
    this->assemble(row, *entry,
                   [&](const CoarseElement<n>& element, int a, const std::int32_t*, Block<n>& block) {
                     for (int b = 0; b < 8; ++b) element.add_block(a, b, 1, block);
                     element.add_block(a, a, 1, own);
                   });
    // Where a periodic element meets itself, the true diagonal may cancel to rounding. This one cannot.
    for (Index c = 0; c < n; ++c) diagonal[{row, c}] += own[(n + 1) * c];
  }
};

/// What `weight_diagonal` needs of a row: for each component, the sum of squares of the off-diagonal blocks
/// over their columns' diagonal; and then the true diagonal block.
template <int n>
constexpr int row_sum_count = n + n* n;
template <int n>
using RowSums = std::array<double, row_sum_count<n>>;

template <class T, int n>
struct SumRow {
  StoredBlocks<T, n> blocks;
  const InverseDiagonal* plain;
  Columns<double> totals;

  [[nodiscard]] FECONV_HD RowSums<n> term(int /*system*/, Index row, Index entry) const {
    RowSums<n> sums{};
    const Index column = blocks.entries[entry].column;
    const auto values = blocks.at(row, blocks.entries[entry]);
    FECONV_UNROLL
    for (int k = 0; k < n * n; ++k) {
      const double value = values[k];
      if (column != row) sums[k / n] += value * value * plain[column][k % n];
      sums[n + k] = column == row ? value : -value;
    }
    return sums;
  }
  FECONV_HD void finish(int /*system*/, Index row, const RowSums<n>& sums) const {
    FECONV_UNROLL
    for (int k = 0; k < row_sum_count<n>; ++k) totals[{row, k}] = sums[k];
  }
};

template <int n>
Buffer<InverseDiagonal> plain_diagonal(Device& device, const NodalVector<double, n> entries) {
  Buffer<InverseDiagonal> buffer(device, entries.stride);
  InverseDiagonal* plain = buffer.data();
  for_each(device, buffer.size(),
           [=] FECONV_HD(Index row) { plain[row] = InverseDiagonal::from(entries.at(row)); });
  return buffer;
}

/// The corners of a sliver have nearly the same shape function, and over the plain diagonal a few such nodes
/// would set the largest eigenvalue for the whole level. So each entry is weighted by the sum of squares of
/// its row in the diagonally scaled matrix, which is about the number of unknowns that act alike.
template <int n>
void weight_diagonal(Device& device, const Columns<double> sums, Buffer<InverseDiagonal>& buffer) {
  InverseDiagonal* inverse = buffer.data();
  for_each(device, buffer.size(), [=] FECONV_HD(Index row) {
    const InverseDiagonal own = inverse[row];
    NodeValues<double, n> diagonal{};
    for (int i = 0; i < n; ++i) {
      double squares = sums[{row, i}];
      for (int k = 0; k < n; ++k) {
        const double entry = sums[{row, n + n * i + k}];
        squares += entry * entry * own[k];
      }
      if (own.is_free(i)) diagonal[i] = fmax(squares * own[i], 1.0) / own[i];
    }
    inverse[row] = InverseDiagonal::from(diagonal);
  });
}

/// A thread takes a group of so many systems, and loads each block once for them all.
template <PassKind kind, class T, int n, int group>
struct MultiplyBlocks {
  using Products = std::array<T, std::size_t{n} * group>;

  Pass<T, n> pass;
  StoredBlocks<T, n> blocks;

  [[nodiscard]] FECONV_INLINE Products term(int of_group, Index in_range, Index entry) const {
    const Index row = pass.rows.begin + in_range;
    const BlockEntry stored = blocks.entries[entry];
    const Index column = stored.column;
    const auto values = blocks.at(row, stored);
    const T own_share = column == row ? 0 : 1;
    Products sums{};
    FECONV_UNROLL
    for (int k = 0; k < group * n; ++k) {
      const auto x = pass.x.system(group * of_group + k / n);
      const int c = k % n;
      const T difference = x(c, column) - own_share * x(c, row);
      FECONV_UNROLL
      for (int i = 0; i < n; ++i) sums[k - c + i] += values[n * i + c] * difference;
    }
    return sums;
  }
  FECONV_INLINE void finish(int of_group, Index in_range, const Products& sums) const {
    FECONV_UNROLL
    for (int k = 0; k < group; ++k) {
      NodeValues<T, n> product{};
      FECONV_UNROLL
      for (int c = 0; c < n; ++c) product[c] = sums[n * k + c];
      finish_node<kind>(pass, group * of_group + k, pass.rows.begin + in_range, product);
    }
  }
};

template <int group, class T, int n>
void multiply_in_groups(const Device& device, const StoredBlocks<T, n>& blocks, const Index* row_starts,
                        const Pass<T, n>& pass) {
  with_kind(pass.kind, [&](auto kind) {
    constexpr PassKind known = decltype(kind)::value;
    if constexpr (writes_out(known)) {
      sum_rows(device, pass.x.systems / group, pass.rows.count(), row_starts + pass.rows.begin,
               MultiplyBlocks<known, T, n, group>{pass, blocks});
    }
  });
}

}  // namespace

template <class T, int n>
BlockMatrix<T, n>::BlockMatrix(Device& device, const CoarseMesh& mesh, const ElementMatrices<n>& elements)
    : device_(device) {
  Sparsity sparsity = find_sparsity(device, mesh);
  entries_ = Buffer<BlockEntry>(device, sparsity.columns.size());
  tails_ = Buffer<T>(device, number_blocks(device, sparsity, entries_));
  if (n > 1) heads_ = Buffer<BlockHead<T, n>>(device, tails_.size());
  row_starts_ = std::move(sparsity.row_starts);
  const StoredBlocks<T, n> blocks{entries_.data(), heads_.data(), tails_.data()};
  const Index rows = mesh.node_count();
  // Taken as vectors, the sums can be accumulated across ranks.
  const OwnedVector<double, n> vectors(device, rows, row_sum_count<n> / n);
  const Columns<double> sums = vectors.columns();
  const NodeLists nodes{mesh.node_elements()};
  elements.for_each_part([&](const ElementPart<n>& part) {
    const BlockAssembly<T, n> assembly{nodes, part, blocks};
    for_each(device, entries_.size(), GatherBlocks<T, n>{assembly, sparsity.rows.data()});
    for_each(device, rows, GatherRowSums<T, n>{assembly, row_starts_.data(), sums});
  });
  mesh.interface.accumulate(vectors.system(0));
  diagonal_ = plain_diagonal(device, vectors.system(0));
  sum_rows(device, 1, rows, row_starts_.data(), SumRow<T, n>{blocks, diagonal_.data(), sums});
  for (int k = 0; k < vectors.systems; ++k) mesh.interface.accumulate(vectors.system(k));
  weight_diagonal<n>(device, sums, diagonal_);
}

template <class T, int n>
void BlockMatrix<T, n>::apply(const Pass<T, n>& pass) const {
  assert(pass.sums == nullptr);
  Pass<T, n> within = pass;
  within.rows = pass.rows.within(diagonal_.size());
  const StoredBlocks<T, n> blocks{entries_.data(), heads_.data(), tails_.data()};
  const Index* starts = row_starts_.data();
  if constexpr (std::is_same_v<T, float>) {
    if constexpr (n == dofs) {
      if (!device_.is_cuda()) return cpu::multiply_blocks(blocks, starts, within);
    }
    // A small level waits on latency, and would rather have more threads.
    const bool large = within.rows.count() >= 8192;
    if (large && pass.x.systems % 3 == 0) return multiply_in_groups<3>(device_, blocks, starts, within);
    if (large && pass.x.systems % 2 == 0) return multiply_in_groups<2>(device_, blocks, starts, within);
  }
  multiply_in_groups<1>(device_, blocks, starts, within);
}

FECONV_INSTANTIATE_CLASS(BlockMatrix, float);
FECONV_INSTANTIATE_CLASS(BlockMatrix, double);

}  // namespace feconv
