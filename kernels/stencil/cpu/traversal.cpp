// The factored stencil on the CPU.
//
// A task is a tile that marches along z, a row of voxels at a time. The row's stored nodes are spread out to
// their places, and cut into chunks, of which only the solid ones and their neighbours are visited. What they
// leave for each other stays in the cache.
#include "kernels/stencil/traversal.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "kernels/runtime/cpu/simd.hpp"
#include "kernels/runtime/cpu/threads.hpp"
#include "kernels/stencil/cpu/chunk_materials.hpp"

namespace feconv::cpu {
namespace {

/// A thread's own. Only as many of its pages are touched as the tiles need.
template <class T, int n, int width>
struct alignas(64) TileScratch {
  static constexpr std::size_t tile_chunks = tile_width / width;

  std::array<T, std::size_t{2} * n * tile_width> sides;
  std::array<std::array<T, tile_width>, sum_slots> terms{};
  const std::array<T, tile_width> zeros{};
  const FaceModes<T, n, width> bare_face{};
  const EdgeModes<T, n, width> bare_edge{};
  /// x on two faces of a row of voxels: [side along y][plane][component]. Entries that are not stored keep
  /// older values, which only void voxels meet.
  std::array<std::array<FullRow<T>, std::size_t{2} * n>, 2> nodes;
  /// K x on the row's stored nodes.
  std::array<FullRow<T>, n> product;
  std::array<Lanes<T, width>, most_constants<n>> constants;
  std::array<FarFace<T, n, width>, tile_chunks> faces;
  /// [row][chunk].
  std::array<EdgeModes<T, n, width>, (tile_rows + 1) * tile_chunks> edges;
};

template <class T, int n, InstructionSet set>
class TileTraversal {
  static constexpr int width = set == InstructionSet::avx512 && sizeof(T) == sizeof(float) ? widest_chunk : 8;

 public:
  TileTraversal(const Traversal<T, n>& traversal, const Tile& tile)
      : traversal_(traversal),
        tile_(tile),
        chunks_(static_cast<int>(divide_up(widest_chunk + tile.width(), width))),
        is_ring_(traversal.materials.voxels.size()[0] == traversal.nodes.size()[0] &&
                 tile.width() == traversal.nodes.size()[0]),
        spreader_(tile, traversal.nodes, RowSpreader::Points::nodes,
                  traversal.materials.voxels.size()[0] == traversal.nodes.size()[0]),
        materials_(traversal, tile),
        prefetcher_(traversal, tile),
        scratch_(own_scratch()) {
    scratch_.sides.fill(0);
    scratch_.nodes = {};
    if (traversal.nodes.groups() == nullptr) {
      in_place_ = static_cast<int>(
          std::min<Index>(tile.width(), traversal.nodes.size()[0] - 1 - tile.begin[0]) / width * width);
      spreader_.skip(in_place_);
    }
  }

  /// The first row and the first layer only start the sums: what they complete belongs to other tiles.
  Sums march() {
    Sums sums{};
    for (Index z = tile_.begin[2] - 1; z < tile_.end[2]; ++z) {
      for (int row = 0; row < tile_.rows(); ++row) {
        run_with<set>([this, row, z] { cross_row(row, z); });
        if (row == 0 || z < tile_.begin[2]) continue;
        const Index first = traversal_.nodes.index({tile_.begin[0], tile_.y_of(row), z});
        with_kind(traversal_.pass.kind, [&](auto kind) {
          run_with<set>([this, first] { finish_row<decltype(kind)::value>(first); });
        });
      }
      for (int term = 0; term < sum_count(traversal_.pass.kind); ++term) {
        for (int k = 0; k < round_up(tile_.width(), quad_width); ++k)
          sums[term] += std::exchange(scratch_.terms[term][k], 0);
      }
    }
    return sums;
  }

 private:
  static TileScratch<T, n, width>& own_scratch() {
    static thread_local const auto scratch = std::make_unique_for_overwrite<TileScratch<T, n, width>>();
    return *scratch;
  }

  /// Goes through one row of voxels, which completes the forces on the row of nodes at its lower, near edge.
  void cross_row(int row, Index z) {
    prefetcher_.aim(row, z);
    const Index y = wrap(tile_.y_of(row), traversal_.nodes.size()[1]);
    const RowChunks chunks =
        layer_[row] = {materials_.turn_to(y, traversal_.layer(z)), row > 0 ? layer_[row - 1].solid : 0,
                       layer_[row].solid | layer_[row].before};
    // The row before has spread this one's near face, unless it was all void.
    if (chunks.solid != 0 && chunks.before == 0) spread_face(row, z);
    if (chunks.solid != 0) spread_face(row + 1, z);

    const ChunkSet stale = std::exchange(in_sides_, chunks.loaded());
    for_each_chunk((stale | in_sides_) & ~chunks.solid, [&](int i) { cross_void(links(row, i)); });
    for_each_chunk(chunks.solid & ~chunks.before,
                   [&](int i) { read_face<n>(face(row, i), scratch_.faces[i].displacements); });
    for_each_chunk(chunks.solid, [&](int i) {
      prefetcher_.fetch_chunk();
      materials_.load(i, scratch_.constants.data());
      cross_chunk(face(row + 1, i), links(row, i));
    });
    prefetcher_.fetch_rest();
    // The last voxel's force on the node after the tile belongs to the first, if the tile is a ring. It must
    // not reach the padding.
    for (int c = n; c < 2 * n; ++c) {
      T* right = &scratch_.sides[c * tile_width + widest_chunk - 1];
      const T beyond = std::exchange(right[tile_.width()], 0);
      if (is_ring_) right[0] = beyond;
    }
  }

  void cross_chunk(const FaceNodes<T>& far, const ChunkLinks<T, n, width>& to) {
    const Lanes<T, width>* constants = scratch_.constants.data();
    const ElementFactors<T>& factors = traversal_.materials.factors;
    with_fastest_element<n>(traversal_.materials.element, [&]<class Element>(Element) {
      cross_solid<Element>(far, constants, factors, to);
    });
  }

  [[nodiscard]] ChunkLinks<T, n, width> links(int row, int chunk) const {
    FarFace<T, n, width>* face = &scratch_.faces[chunk];
    EdgeModes<T, n, width>* edge = &scratch_.edges[row * chunks_ + chunk];
    return {has_chunk(layer_[row].before, chunk) ? &face->forces : &scratch_.bare_face,
            has_chunk(layer_[row].below, chunk) ? edge : &scratch_.bare_edge, face, edge,
            &scratch_.sides[chunk * width]};
  }

  /// Spreads x on the near face of a row of voxels.
  void spread_face(int row, Index z) {
    const Index y = wrap(tile_.y_of(row), traversal_.nodes.size()[1]);
    const NodalVector<const T, n> x = traversal_.pass.x.system(tile_.system);
    for (int plane = 0; plane < 2; ++plane) {
      if (in_place_ > 0)
        rows_[row % 2][plane] =
            &x(0, traversal_.nodes.offset({tile_.begin[0], y, traversal_.layer(z + plane)}));
      FullRow<T>* to = &scratch_.nodes[row % 2][plane * n];
      spreader_.spread(y, traversal_.layer(z + plane), [&](Index entry, Index offset, Index length) {
        for (int c = 0; c < n; ++c) std::memcpy(&to[c][entry], &x(c, offset), length * sizeof(T));
      });
    }
  }

  [[nodiscard]] FaceNodes<T> face(int row, int chunk) const {
    if (const int x = chunk * width - widest_chunk; 0 <= x && x < in_place_)
      return {rows_[row % 2][0] + x, rows_[row % 2][1] + x, traversal_.nodes.stride()};
    const auto& rows = scratch_.nodes[row % 2];
    return {&rows[0][chunk * width], &rows[n][chunk * width], std::ssize(rows[0])};
  }

  /// `first` is the index of the row's first node in the tile.
  template <PassKind kind>
  void finish_row(Index first) {
    TileScratch<T, n, width>& scratch = scratch_;
    const NodeRange stored = traversal_.nodes.stored_among(first, tile_.width());
    traversal_.nodes.for_each_stored(first, tile_.width(), [&](Index x, Index offset, Index length) {
      for (int c = 0; c < n; ++c) {
        const T* left = &scratch.sides[c * tile_width + widest_chunk + x];
        const T* right = &scratch.sides[(n + c) * tile_width + widest_chunk - 1 + x];
        T* product = &scratch.product[c][offset - stored.begin];
        FECONV_VECTOR_LOOP
        for (Index k = 0; k < length; ++k) product[k] = right[k] + left[k];
      }
    });

    finish_nodes<kind>(stored.begin, static_cast<int>(stored.count()));
  }

  template <PassKind kind>
  void finish_nodes(Index node, int count) {
    const Pass<T, n> pass = traversal_.pass;
    const T step = pass.step(tile_.system);
    const Index stride = traversal_.nodes.stride();
    TileScratch<T, n, width>& scratch = scratch_;
    for (int c = 0; c < n; ++c) {
      const Index first = (n * tile_.system + c) * stride + node;
      const T* product = scratch.product[c].data();
      const T* other = pass.other.data ? pass.other.data + first : scratch.zeros.data();
      T* out = writes_out(kind) ? pass.template out_at<kind>(first - c * stride, c) : nullptr;
      FECONV_VECTOR_LOOP
      for (int k = 0; k < count; ++k) {
        PassInput<T> in{product[k], pass.x.data[first + k], 0, other[k], 0};
        if constexpr (reads_rhs(kind)) in.rhs = pass.rhs.data[first + k];
        if constexpr (reads_diagonal(kind)) in.inverse_diagonal = pass.diagonal[node + k][c];
        const PassOutput<T> result = finish_unknown<kind>(pass, step, in);
        if constexpr (writes_out(kind)) out[k] = result.out;
        for (int term = 0; term < sum_count(kind); ++term) scratch.terms[term][k] += result.terms[term];
      }
    }
  }

  const Traversal<T, n>& traversal_;
  Tile tile_;
  /// How many lie along the tile, with the one before it.
  int chunks_;
  /// Whether the voxel before the tile is its own last.
  bool is_ring_;
  RowSpreader spreader_;
  /// If all nodes are stored, the chunks of the tile's first so many voxels read x where it is, from `rows_`.
  int in_place_ = 0;
  /// [side along y][plane].
  std::array<std::array<const T*, 2>, 2> rows_{};
  ChunkMaterials<T, n, width> materials_;
  Prefetcher<T, n> prefetcher_;
  TileScratch<T, n, width>& scratch_;
  /// Up to the current row those of this layer, and past it those of the layer below.
  std::array<RowChunks, tile_rows + 1> layer_{};
  /// The chunks whose part of the scratch's `sides` may not be zero.
  ChunkSet in_sides_ = 0;
};

/// How many tiles lie along each axis. Each repeats a row and a layer, so they are square across x, and no
/// smaller than it takes to have the number wanted.
Index3 cut_into_tiles(const Index3& size, Index wanted, Index most) {
  Index3 cuts{divide_up(size[0], tile_width - widest_chunk), 1, 1};
  while (size[1] > tile_rows * cuts[1]) cuts[1] *= 2;
  while (2 * product(cuts) <= most) {
    const int axis = size[1] * cuts[2] > size[2] * cuts[1] ? 1 : 2;
    const Index edge = size[axis] / cuts[axis];
    if (edge < 8 || (edge <= tile_rows && product(cuts) >= wanted)) break;
    cuts[axis] *= 2;
  }
  return cuts;
}

}  // namespace

template <class T, int n>
Index run_traversal(const Traversal<T, n>& traversal) {
  const Index3 first{0, 0, traversal.first_plane};
  const Index3 size{traversal.nodes.size()[0], traversal.nodes.size()[1],
                    traversal.end_plane - traversal.first_plane};
  // Only sums depend on the cuts, and they must not change with the number of threads.
  const Index wanted = sum_count(traversal.pass.kind) > 0
                           ? 32
                           : divide_up(Index{2} * thread_count(), traversal.pass.x.systems);
  const Index3 cuts = cut_into_tiles(size, wanted, traversal.max_tiles);
  const auto border = [&](int axis, Index cut) {
    const Index unit = axis == 0 ? widest_chunk : 1;
    return first[axis] + std::min(size[axis], cut * divide_up(size[axis], unit) / cuts[axis] * unit);
  };
  const ContiguousIndex<4> tiles({cuts[0], cuts[1], cuts[2], traversal.pass.x.systems});
  run_tasks(tiles.count(), [&](Index task) {
    const auto index = tiles(task);
    Tile tile{static_cast<int>(index[3]), {}, {}};
    for (int axis = 0; axis < 3; ++axis) {
      tile.begin[axis] = border(axis, index[axis]);
      tile.end[axis] = border(axis, index[axis] + 1);
    }
    with_instruction_set([&](auto set) {
      traversal.parts[task] = TileTraversal<T, n, decltype(set)::value>(traversal, tile).march();
    });
  });
  return product(cuts);
}

FECONV_INSTANTIATE(run_traversal, float);
FECONV_INSTANTIATE(run_traversal, double);

}  // namespace feconv::cpu
