// A tile of the CPU's stencil: where its chunks lie, and which of them have work.
#pragma once

#include <bit>

#include "kernels/stencil/cpu/chunk.hpp"
#include "kernels/stencil/traversal.hpp"

namespace feconv::cpu {

/// The most rows of nodes in a tile.
inline constexpr Index tile_rows = 48;

/// A box of nodes. Along x, it begins on a multiple of widest_chunk.
struct Tile {
  int system;
  Index3 begin;
  Index3 end;

  [[nodiscard]] int width() const { return static_cast<int>(end[0] - begin[0]); }
  /// Of voxels. Row 0 is the one before the tile.
  [[nodiscard]] int rows() const { return static_cast<int>(end[1] - begin[1]) + 1; }
  [[nodiscard]] Index y_of(int row) const { return begin[1] - 1 + row; }
};

/// Copies the stored points of a grid's rows into FullRows, and leaves their other entries as they are.
class RowSpreader {
 public:
  /// The nodes of a tile's voxels reach one further than the voxels do.
  enum class Points { voxels, nodes };

  RowSpreader(const Tile& tile, const GridMap& grid, Points points, bool periodic)
      : grid_(grid),
        begin_(tile.begin[0]),
        count_(std::min(tile.end[0] + (points == Points::nodes ? 1 : 0), grid.size()[0]) - begin_),
        has_before_(begin_ > 0 || (periodic && tile.end[0] < grid.size()[0])),
        before_(wrap(begin_ - 1, grid.size()[0])),
        wraps_(points == Points::nodes && periodic && tile.end[0] == grid.size()[0]) {}

  [[nodiscard]] bool has_before() const { return has_before_; }

  /// From now on, of the tile's first `count` points it copies only the very first. It must be a multiple of
  /// a quad.
  void skip(Index count) { skipped_ = count; }

  /// Calls copy(entry, offset, length) for the stretches of the row y in the plane z.
  template <class Copy>
  void spread(Index y, Index z, const Copy& copy) const {
    const Index row = grid_.index({0, y, z});

    if (count_ > skipped_) {
      grid_.for_each_stored(
          row + begin_ + skipped_, count_ - skipped_,
          [&](Index k, Index offset, Index length) { copy(widest_chunk + skipped_ + k, offset, length); });
    }
    if (skipped_ > 0) copy(widest_chunk, grid_.offset_at_index(row + begin_), 1);
    if (has_before_) copy(widest_chunk - 1, grid_.offset_at_index(row + before_), 1);
    if (wraps_) copy(widest_chunk + count_, grid_.offset_at_index(row), 1);
  }

 private:
  GridMap grid_;
  Index begin_;
  Index count_;
  /// Of the chunk before the tile only the last voxel counts, since it alone touches the tile.
  bool has_before_;
  Index before_;
  /// Whether the node after the tile is the row's first.
  bool wraps_;
  Index skipped_ = 0;
};

/// A bit for each chunk of a FullRow.
using ChunkSet = std::uint64_t;

constexpr bool has_chunk(ChunkSet chunks, int chunk) { return (chunks >> chunk & 1) != 0; }

template <class Work>
void for_each_chunk(ChunkSet chunks, const Work& work) {
  for (; chunks != 0; chunks &= chunks - 1) work(std::countr_zero(chunks));
}

/// The chunks that hold a solid voxel, and those that get forces from the row before or the layer below.
struct RowChunks {
  ChunkSet solid;
  ChunkSet before;
  ChunkSet below;

  [[nodiscard]] ChunkSet loaded() const { return solid | before | below; }
};

/// Rows are too short and too many for the hardware to see what comes next. Requests are made a chunk at a
/// time between the arithmetic, because a burst of them stalls the core.
template <class T, int n>
class Prefetcher {
 public:
  Prefetcher(const Traversal<T, n>& traversal, const Tile& tile)
      : nodes_(traversal.nodes),
        tile_(tile),
        x_(traversal.pass.x.system(tile.system).data),
        diagonal_(traversal.pass.diagonal) {
    const Pass<T, n>& pass = traversal.pass;
    const auto add = [&](ConstVector<T, n> vector) {
      if (vector.data != nullptr) operands_[count_++] = vector.system(tile.system).data;
    };
    add(pass.rhs);
    add(pass.other);
    const bool in_place = pass.out.data == pass.rhs.data || pass.out.data == pass.other.data;
    if (!in_place && !pass.writes_rows_alone()) add(pass.out);
  }

  // These are always inlined: GCC drops a call to a function that only prefetches.

  /// Turns to the row that is two after this one.
  FECONV_INLINE void aim(int row, Index z) {
    const bool in_next_layer = row + 2 >= tile_.rows();
    const Index y = tile_.y_of(row + 2 - (in_next_layer ? tile_.rows() : 0));
    z += in_next_layer ? 1 : 0;
    if (y < 0 || y + 1 >= nodes_.size()[1] || z < 0 || z + 1 >= nodes_.size()[2]) return;
    own_ = stored_in(y, z);
    above_ = stored_in(y + 1, z + 1);
  }

  FECONV_INLINE void fetch_chunk() {
    if (above_.begin < above_.end) fetch_nodes(x_ + above_.begin);
    if (own_.begin < own_.end) {
      for (int i = 0; i < count_; ++i) fetch_nodes(operands_[i] + own_.begin);
      if (diagonal_ != nullptr) __builtin_prefetch(diagonal_ + own_.begin, 0, 2);
    }
    above_.begin += line_nodes;
    own_.begin += line_nodes;
  }

  FECONV_INLINE void fetch_rest() {
    while (above_.begin < above_.end || own_.begin < own_.end) fetch_chunk();
  }

 private:
  static constexpr Index line_nodes = 64 / sizeof(T);

  [[nodiscard]] FECONV_INLINE NodeRange stored_in(Index y, Index z) const {
    return nodes_.stored_among(nodes_.index({tile_.begin[0], y, z}), tile_.width());
  }
  FECONV_INLINE void fetch_nodes(const T* values) const {
    for (int c = 0; c < n; ++c) __builtin_prefetch(values + c * nodes_.stride(), 0, 2);
  }

  NodeMap nodes_;
  Tile tile_;
  const T* x_;
  const InverseDiagonal* diagonal_;
  std::array<const T*, 3> operands_{};
  int count_ = 0;
  /// What is still to be fetched: of the operands, and of x in the next plane.
  NodeRange own_{0, 0};
  NodeRange above_{0, 0};
};

}  // namespace feconv::cpu
