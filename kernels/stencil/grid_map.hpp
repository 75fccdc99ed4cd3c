// Where a node or a voxel lies in memory. No other code may work that out.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/linear/nodal_vector.hpp"
#include "kernels/runtime/indexing.hpp"

namespace feconv {

/// A *quad* is four points side by side along x, which one wide load moves. It is stored whole or not at all.
inline constexpr int quad_width = 4;

/// Which of 32 successive quads of the box are stored, and where.
struct alignas(8) QuadGroup {
  static constexpr int quads = 32;
  static constexpr int points = quads * quad_width;

  /// A bit for each quad.
  std::uint32_t stored;
  /// How many points the groups before this one store.
  std::uint32_t first;

  // These take the index in the box of one of the group's points.

  [[nodiscard]] FECONV_INLINE bool stores(std::uint32_t index) const {
    return (stored >> bit(index) & 1) != 0;
  }
  /// Where the point's quad begins, or the next one that is stored.
  [[nodiscard]] FECONV_INLINE std::uint32_t quad_start(std::uint32_t index) const {
    return first + quad_width * count_bits(stored & ((1U << bit(index)) - 1));
  }
  static constexpr int bit(std::uint32_t index) { return static_cast<int>(index / quad_width % quads); }
};

/// The quads that a map stores, in the order of the box. Without `groups`, it stores them all.
struct QuadTable {
  const QuadGroup* groups = nullptr;
  /// For each stored quad, the index in the box of its first point.
  const std::uint32_t* indices = nullptr;
  /// Where each plane begins, and the last one ends. Unlike the others, it is always in main memory.
  const Index* plane_starts = nullptr;
};

/// From the points of a box to their offsets in an array: plane by plane, row by row, with x the fastest.
///
/// A point's *index* counts all points before it in the box, with the rows' padding. Its *offset* counts only
/// those that are stored. The others share one offset, at which an array holds zero.
class GridMap {
 public:
  /// An index and an offset fit 32 bits, with one value to spare.
  static constexpr Index most_points = 4'290'000'000;

  GridMap() = default;

  static GridMap dense(const Index3& size) { return {size, size[0], product(size)}; }

  /// Rows start on whole sectors, so that wide loads serve any size.
  static GridMap padded(const Index3& size) {
    const Index pitch = round_up(size[0], 8);
    return {size, pitch, stride_for(pitch * size[1] * size[2])};
  }

  /// This padded box, of which only the table's quads are stored.
  [[nodiscard]] GridMap storing(const QuadTable& table) const {
    GridMap map = *this;
    map.table_ = table;
    map.count_ = table.plane_starts[size_[2]];
    map.stride_ = stride_for(map.count_ + 1);
    return map;
  }

  /// The same offsets, for a smaller box in this one's lowest corner.
  [[nodiscard]] GridMap cropped(const Index3& size) const {
    GridMap map = *this;
    map.size_ = size;
    return map;
  }

  [[nodiscard]] FECONV_INLINE const Index3& size() const { return size_; }
  /// Points are stored at the offsets below this.
  [[nodiscard]] FECONV_INLINE Index count() const { return count_; }
  /// The length of the array, padding included.
  [[nodiscard]] FECONV_INLINE Index stride() const { return stride_; }

  [[nodiscard]] FECONV_INLINE bool contains(const Index3& at) const {
    return View<const char, 3>{nullptr, size_, {}}.valid(at);
  }
  [[nodiscard]] FECONV_INLINE Index index(const Index3& at) const {
    return at[0] + at[1] * row_ + at[2] * plane_;
  }
  [[nodiscard]] FECONV_INLINE Index offset(const Index3& at) const { return offset_at_index(index(at)); }
  [[nodiscard]] FECONV_INLINE bool stores(const Index3& at) const { return offset(at) < count_; }

  [[nodiscard]] FECONV_INLINE Index offset_at_index(Index index) const {
    if (table_.groups == nullptr) return index;
    const auto narrow = static_cast<std::uint32_t>(index);
    const QuadGroup group = table_.groups[narrow / QuadGroup::points];
    return group.stores(narrow) ? group.quad_start(narrow) + narrow % quad_width : count_;
  }

  /// One look-up for five points: the point k further along x, if it is stored, lies at this plus k.
  [[nodiscard]] FECONV_INLINE Index offset_of_five(Index index) const {
    if (table_.groups == nullptr) return index;
    const auto narrow = static_cast<std::uint32_t>(index);
    const QuadGroup group = table_.groups[narrow / QuadGroup::points];
    return Index{group.quad_start(narrow)} + narrow % quad_width - (group.stores(narrow) ? 0 : quad_width);
  }

  /// Calls work(k, offset, length) for the stored points among the `count` from the index `first` on, in
  /// their order. `k` is counted from `first`. With a table, `first` must begin a quad, and each call is one
  /// whole quad. Only the host may call it.
  template <class Work>
  void for_each_stored(Index first, Index count, const Work& work) const {
    if (table_.groups == nullptr) return work(Index{0}, first, count);
    for (Index k = 0; k < count; k += QuadGroup::points - (first + k) % QuadGroup::points) {
      const auto index = static_cast<std::uint32_t>(first + k);
      const QuadGroup group = table_.groups[index / QuadGroup::points];
      const Index wanted = std::min<Index>(divide_up(count - k, quad_width), QuadGroup::quads);
      std::uint64_t bits = group.stored >> QuadGroup::bit(index) & ((std::uint64_t{1} << wanted) - 1);
      for (Index offset = group.quad_start(index); bits != 0; bits &= bits - 1, offset += quad_width)
        work(k + Index{quad_width} * std::countr_zero(bits), offset, Index{quad_width});
    }
  }

  /// The offsets that `for_each_stored` goes through.
  [[nodiscard]] NodeRange stored_among(Index first, Index count) const {
    if (table_.groups == nullptr) return {first, first + count};
    const Index last = first + count - 1;
    const QuadGroup group = table_.groups[last / QuadGroup::points];
    return {table_.groups[first / QuadGroup::points].quad_start(first),
            group.quad_start(last) + (group.stores(last) ? quad_width : 0)};
  }

  /// From an offset below `count` to its point. That of a row's padding lies outside the box.
  [[nodiscard]] FECONV_INLINE Index3 point(Index offset) const {
    return points_(table_.groups == nullptr ? offset
                                            : table_.indices[offset / quad_width] + offset % quad_width);
  }

  /// The offsets of the planes from `first` to before `end`, and the reverse. Only the host may ask.
  [[nodiscard]] NodeRange planes(Index first, Index end) const {
    if (table_.groups == nullptr) return {first * plane_, end * plane_};
    return {table_.plane_starts[first], table_.plane_starts[end]};
  }
  [[nodiscard]] std::array<Index, 2> planes_of(const NodeRange& range) const {
    if (table_.groups == nullptr) return {range.begin / plane_, std::min(range.end / plane_, size_[2])};
    const Index* starts = table_.plane_starts;
    const Index first = std::upper_bound(starts, starts + size_[2], range.begin) - starts - 1;
    return {first,
            std::lower_bound(starts + first + 1, starts + size_[2], std::min(range.end, count_)) - starts};
  }

  // Only the stencils and the transfers, which march through memory, use these.

  /// An index's steps to the next row and the next plane.
  [[nodiscard]] FECONV_INLINE Index row_pitch() const { return row_; }
  [[nodiscard]] FECONV_INLINE Index plane_pitch() const { return plane_; }
  /// Null if all points are stored.
  [[nodiscard]] FECONV_INLINE const QuadGroup* groups() const { return table_.groups; }

 private:
  GridMap(const Index3& size, Index row, Index stride)
      : size_(size),
        row_(row),
        plane_(row * size[1]),
        count_(plane_ * size[2]),
        stride_(stride),
        points_({row, size[1], size[2]}) {}

  /// It is kept off powers of two, at which a vector's components would compete for the same cache sets.
  static constexpr Index stride_for(Index count) { return (divide_up(count, 64) | 1) * 64; }

  Index3 size_{};
  Index row_ = 0;
  Index plane_ = 0;
  Index count_ = 0;
  Index stride_ = 0;
  QuadTable table_{};
  ContiguousIndex<3> points_{};
};

}  // namespace feconv
