// The factored stencil on the CPU.
//
// A task is a tile that marches along z, a row of voxels at a time. Each step is a few plain loops along x
// over small arrays that stay in the cache, and the compiler vectorises them.
#include "kernels/stencil/sweep.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "kernels/cpu/simd.hpp"
#include "kernels/cpu/threads.hpp"

namespace feconv::cpu {
namespace {

constexpr Index tile_rows = 32;
constexpr Index tile_planes = 32;

/// The most nodes in a tile's row, and the values in the widest vector.
template <class T>
constexpr int tile_width = 1024 / sizeof(T);
template <class T>
constexpr int lanes = 64 / sizeof(T);

/// Entry k stands for the node, or the voxel, k - 1 of the tile's row.
template <class T>
using Row = std::array<T, tile_width<T> + 3 * lanes<T>>;

template <class T>
struct alignas(64) TileRows {
  /// Sums and differences along z: [parity of y][sum or difference][component].
  std::array<std::array<Triple<Row<T>>, 2>, 2> inputs;
  std::array<Row<T>, 21> constants;
  /// What the row before put on this row's nodes: [mode along x and z][component].
  std::array<Triple<Row<T>>, 4> from_row_before;
  /// What each voxel puts on its left nodes and on its right ones.
  Triple<Row<T>> left, right;
  std::array<Row<T>, 4> terms;
  Row<T> zeros;
  /// What the layer below put on this plane: [y][sum or difference along x][component].
  std::array<std::array<Triple<Row<T>>, 2>, tile_rows + 1> from_layer_below;
};

struct Tile {
  int system;
  Index3 begin;
  Index3 end;
  [[nodiscard]] int width() const { return static_cast<int>(end[0] - begin[0]); }
};

template <class T>
void load_inputs(const Sweep<T>& sweep, const Tile& tile, Index y, Index z,
                 std::array<Triple<Row<T>>, 2>& to) {
  const T* below = sweep.plane(tile.system, z);
  const T* above = sweep.plane(tile.system, z + 1);
  const Index row = wrap(y, sweep.nodes.size[1]) * sweep.nodes.row;
  const int width = tile.width();
  for (int c = 0; c < 3; ++c) {
    const T* lower = below + c * sweep.nodes.stride + row;
    const T* upper = above + c * sweep.nodes.stride + row;
    const auto load = [&](int k, Index x) {
      to[0][c][k] = upper[x] + lower[x];
      to[1][c][k] = upper[x] - lower[x];
    };
    const Index first = tile.begin[0];
    load(0, wrap(first - 1, sweep.nodes.size[0]));
    FECONV_INDEPENDENT
    for (int k = 0; k < width; ++k) load(k + 1, first + k);
    load(width + 1, wrap(tile.end[0], sweep.nodes.size[0]));
  }
}

/// With few phases, choosing among them is vectorised, where a look-up is not.
template <class T>
void choose_constants(const VoxelMaterials<T>& materials, const std::uint8_t* phases, int count, int constant,
                      T* to) {
  const int constants = constant_count(materials.law);
  std::array<T, 4> values{};
  for (int p = 0; p < materials.phase_count; ++p) values[p] = materials.table[p * constants + constant];
  const auto [first, second, third, fourth] = values;
  FECONV_INDEPENDENT
  for (int k = 0; k < count; ++k) {
    const int phase = phases[k];
    const T even = (phase & 2) != 0 ? third : first;
    const T odd = (phase & 2) != 0 ? fourth : second;
    to[k] = (phase & 1) != 0 ? odd : even;
  }
}

/// The constants of `count` voxels from `offset` on, into the rows from entry `first` on.
template <class T>
void load_voxels(const VoxelMaterials<T>& materials, Index offset, int count, int first, TileRows<T>& rows) {
  const int constants = constant_count(materials.law);
  if (materials.phase_bytes == 1 && materials.phase_count <= 4) {
    const auto* phases = static_cast<const std::uint8_t*>(materials.phases) + offset;
    for (int i = 0; i < constants; ++i)
      choose_constants(materials, phases, count, i, &rows.constants[i][first]);
  } else {
    for (int k = 0; k < count; ++k) {
      const T* entry = materials.table + Index{materials.phase(offset + k)} * constants;
      for (int i = 0; i < constants; ++i) rows.constants[i][first + k] = entry[i];
    }
  }
  if (materials.modulus_bytes == 0) return;
  const VoxelMaterials<T> local = materials;
  for (int i = 0; i < constants; ++i) {
    FECONV_INDEPENDENT
    for (int k = 0; k < count; ++k) rows.constants[i][first + k] *= local.modulus(offset + k);
  }
}

template <class T>
void load_constants(const Sweep<T>& sweep, const Tile& tile, Index y, Index z, TileRows<T>& rows) {
  const VoxelMaterials<T>& materials = sweep.materials;
  const GridLayout& voxels = materials.layout;
  const Index row = wrap(y, sweep.nodes.size[1]);
  const Index layer = sweep.layer(z);
  const Index before = wrap(tile.begin[0] - 1, sweep.nodes.size[0]);
  const bool inside = row < voxels.size[1] && layer < voxels.size[2];
  const int count = inside ? static_cast<int>(std::min(tile.end[0], voxels.size[0]) - tile.begin[0]) : 0;
  for (int i = 0; i < constant_count(materials.law); ++i) {
    rows.constants[i][0] = 0;
    for (int k = count; k < tile.width(); ++k) rows.constants[i][k + 1] = 0;
  }
  if (!inside) return;
  const Index offset = tile.system / sweep.cases * voxels.stride + voxels.offset({0, row, layer});
  if (before < voxels.size[0]) load_voxels(materials, offset + before, 1, 0, rows);
  load_voxels(materials, offset + tile.begin[0], count, 1, rows);
}

/// Goes through one row of voxels, which completes the forces on the row of nodes at its lower edge.
template <Law law, class T>
void cross_row(int voxels, int row, Triple<T> inverse_spacing, TileRows<T>& rows) {
  const auto& near = rows.inputs[row & 1];
  const auto& far = rows.inputs[1 - (row & 1)];
  auto& before = rows.from_row_before;
  auto& below = rows.from_layer_below[row];
  // Whole vectors need no scalar loop after them, and the rows have room.
  const int count = (voxels + lanes<T> - 1) & -lanes<T>;
  FECONV_INDEPENDENT
  for (int k = 0; k < count; ++k) {
    Modes<T> u;
    FECONV_UNROLL
    for (int c = 0; c < 3; ++c) {
      // Sums (s) and differences (d) along z, then along x.
      const T near_ss = near[0][c][k + 1] + near[0][c][k];
      const T far_ss = far[0][c][k + 1] + far[0][c][k];
      const T near_sd = near[0][c][k + 1] - near[0][c][k];
      const T far_sd = far[0][c][k + 1] - far[0][c][k];
      const T near_ds = near[1][c][k + 1] + near[1][c][k];
      const T far_ds = far[1][c][k + 1] + far[1][c][k];
      const T near_dd = near[1][c][k + 1] - near[1][c][k];
      const T far_dd = far[1][c][k + 1] - far[1][c][k];
      u.y[c] = far_ss - near_ss;
      u.x[c] = far_sd + near_sd;
      u.xy[c] = far_sd - near_sd;
      u.z[c] = far_ds + near_ds;
      u.yz[c] = far_ds - near_ds;
      u.xz[c] = far_dd + near_dd;
      u.xyz[c] = far_dd - near_dd;
    }
    constexpr int constant_total = constant_count(law);
    Constants<law, T> constants;
    FECONV_UNROLL
    for (int i = 0; i < constant_total; ++i) constants[i] = rows.constants[i][k];
    const Modes<T> f = modal_forces<law>(u, constants, inverse_spacing);
    FECONV_UNROLL
    for (int c = 0; c < 3; ++c) {
      const T ss = before[0][c][k] - f.y[c];
      const T sd = before[1][c][k] + (f.x[c] - f.xy[c]);
      const T ds = before[2][c][k] + (f.z[c] - f.yz[c]);
      const T dd = before[3][c][k] + (f.xz[c] - f.xyz[c]);
      before[0][c][k] = f.y[c];
      before[1][c][k] = f.x[c] + f.xy[c];
      before[2][c][k] = f.z[c] + f.yz[c];
      before[3][c][k] = f.xz[c] + f.xyz[c];
      const T sum = below[0][c][k] + (ss - ds);
      const T difference = below[1][c][k] + (sd - dd);
      below[0][c][k] = ss + ds;
      below[1][c][k] = sd + dd;
      rows.left[c][k] = sum - difference;
      rows.right[c][k] = sum + difference;
    }
  }
}

template <PassKind kind, class T>
void finish_row(const Sweep<T>& sweep, const Tile& tile, Index y, Index z, TileRows<T>& rows) {
  const Pass<T> pass = sweep.pass;
  const T step = pass.step(tile.system);
  const Index node = sweep.nodes.offset({tile.begin[0], y, z});
  const int width = tile.width();
  for (int c = 0; c < 3; ++c) {
    const Index first = (3 * tile.system + c) * sweep.nodes.stride + node;
    const T* other = pass.other ? pass.other + first : rows.zeros.data();
    T* out = writes_out(kind)
                 ? pass.template out_at<kind>(first - c * sweep.nodes.stride, c, sweep.nodes.stride)
                 : nullptr;
    FECONV_INDEPENDENT
    for (int k = 0; k < width; ++k) {
      PassInput<T> in{rows.right[c][k] + rows.left[c][k + 1], pass.x[first + k], 0, other[k], 0};
      if constexpr (reads_rhs(kind)) in.rhs = pass.rhs[first + k];
      if constexpr (reads_diagonal(kind)) in.inverse_diagonal = pass.diagonal[node + k][c];
      const PassOutput<T> result = finish_unknown<kind>(pass, step, in);
      if constexpr (writes_out(kind)) out[k] = result.out;
      for (int term = 0; term < sum_count(kind); ++term) rows.terms[term][k] += result.terms[term];
    }
  }
}

/// Rows are too short, and too many, for the hardware to see what comes next.
/// It is always inlined: GCC drops a call to a function that only prefetches.
template <class T>
FECONV_INLINE void prefetch_rows(const Sweep<T>& sweep, const Tile& tile, Index y, Index z) {
  const GridLayout& nodes = sweep.nodes;
  if (y + 1 >= nodes.size[1] || z < 0 || z + 1 >= nodes.size[2]) return;
  const auto prefetch = [&](const auto* array, Index first) __attribute__((always_inline)) {
    if (array == nullptr) return;
    const auto* bytes = reinterpret_cast<const char*>(array + first);
    for (std::size_t k = 0; k < tile.width() * sizeof(*array); k += 64) __builtin_prefetch(bytes + k, 0, 2);
  };
  const Pass<T>& pass = sweep.pass;
  const Index node = nodes.offset({tile.begin[0], y, z});
  prefetch(pass.diagonal, node);
  for (int c = 0; c < 3; ++c) {
    const Index first = (3 * tile.system + c) * nodes.stride + node;
    prefetch(pass.x, first + nodes.row + nodes.plane);
    prefetch(pass.rhs, first);
    prefetch(pass.other, first);
    if (pass.out != pass.rhs && pass.out != pass.other && pass.out_stride == 0) prefetch(pass.out, first);
  }
}

template <class T>
void cross_row(const Sweep<T>& sweep, int voxels, int row, TileRows<T>& rows) {
  const Triple<T>& scale = sweep.materials.inverse_spacing;
  if (sweep.materials.law == Law::isotropic_cube)
    return cross_row<Law::isotropic_cube>(voxels, row, scale, rows);
  if (sweep.materials.law == Law::isotropic_box)
    return cross_row<Law::isotropic_box>(voxels, row, scale, rows);
  cross_row<Law::anisotropic>(voxels, row, scale, rows);
}

/// The first row and the first layer only start the sums: what they complete belongs to other tiles.
template <class T>
Sums march(const Sweep<T>& sweep, const Tile& tile, TileRows<T>& rows) {
  Sums sums{};
  for (Index z = tile.begin[2] - 1; z < tile.end[2]; ++z) {
    load_inputs(sweep, tile, tile.begin[1] - 1, z, rows.inputs[0]);
    for (int row = 0; row <= tile.end[1] - tile.begin[1]; ++row) {
      const Index y = tile.begin[1] - 1 + row;
      load_inputs(sweep, tile, y + 1, z, rows.inputs[1 - (row & 1)]);
      load_constants(sweep, tile, y, z, rows);
      prefetch_rows(sweep, tile, y + 1, z);
      cross_row(sweep, tile.width() + 1, row, rows);
      if (row == 0 || z < tile.begin[2]) continue;
      with_kind(sweep.pass.kind,
                [&](auto kind) { finish_row<decltype(kind)::value>(sweep, tile, y, z, rows); });
    }
    for (int term = 0; term < sum_count(sweep.pass.kind); ++term) {
      for (int k = 0; k < tile.width(); ++k) sums[term] += std::exchange(rows.terms[term][k], 0);
    }
  }
  return sums;
}

}  // namespace

template <class T>
Index run_sweep(const Sweep<T>& sweep) {
  const Index3 first{0, 0, sweep.first_plane};
  const Index3 size{sweep.nodes.size[0], sweep.nodes.size[1], sweep.end_plane - sweep.first_plane};
  // The cuts depend on the grid alone, so that the sums do not change with the number of threads.
  const Index planes = product(size) < (Index{1} << 22) ? tile_planes / 4 : tile_planes;
  Index3 cuts{divide_up(size[0], tile_width<T> + lanes<T>), divide_up(size[1], tile_rows), 1};
  cuts[2] = std::min(divide_up(size[2], planes), sweep.max_tiles / (cuts[0] * cuts[1]));
  const ContiguousIndex<4> tiles({cuts[0], cuts[1], cuts[2], sweep.pass.systems});
  run_tasks(tiles.count(), [&](Index task) {
    const auto place = tiles(task);
    Tile tile{static_cast<int>(place[3]), {}, {}};
    for (int axis = 0; axis < 3; ++axis) {
      tile.begin[axis] = first[axis] + place[axis] * size[axis] / cuts[axis];
      tile.end[axis] = first[axis] + (place[axis] + 1) * size[axis] / cuts[axis];
    }
    static thread_local const auto rows = std::make_unique<TileRows<T>>();
    vectorised([&] { sweep.parts[task] = march(sweep, tile, *rows); });
  });
  return product(cuts);
}

template Index run_sweep(const Sweep<float>&);
template Index run_sweep(const Sweep<double>&);

}  // namespace feconv::cpu
