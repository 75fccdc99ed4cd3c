// How the GPU's stencil cuts a grid into thread blocks.
#pragma once

#include <algorithm>
#include <limits>

#include "kernels/runtime/portable.hpp"

namespace feconv::cuda {

/// Tiles along one axis. Each starts with a halo thread, which repeats its neighbour's last voxel, unless one
/// tile spans the whole axis and can wrap by itself.
struct AxisTiles {
  int items = 1;
  int count = 1;
  int halo = 0;
  /// With the halo.
  int threads = 1;

  /// Tiles start at multiples of `step`.
  static AxisTiles fit(Index items, int max_threads, int step = 1) {
    if (items <= max_threads) return {static_cast<int>(items), 1, 0, static_cast<int>(items)};
    const Index count = divide_up(items, Index{max_threads - 1} / step * step);
    const Index length = round_up(divide_up(items, count), step);
    return {static_cast<int>(items), static_cast<int>(count), 1, static_cast<int>(length) + 1};
  }
};

/// A block takes one tile: a rectangle of the plane, through a layer of planes along z.
struct Tiling {
  AxisTiles x;
  AxisTiles y;
  int layers = 1;
  int planes_per_layer = 1;

  [[nodiscard]] constexpr Index count() const { return Index{x.count} * y.count * layers; }
};

/// `columns` are threads along x. `resident` blocks run at once, on behalf of all `systems`. In a `porous`
/// grid, whose map leaves nodes out, tiles are narrow: a compact warp more often finds only void.
inline Tiling choose_tiling(Index columns, Index rows, Index planes, int block_threads, Index systems,
                            Index resident, Index max_tiles, bool porous) {
  Tiling best;
  double least = std::numeric_limits<double>::max();
  for (int width = porous ? 8 : 9; width <= block_threads / 4; ++width) {
    for (const int step : {4, 1}) {
      const AxisTiles x = AxisTiles::fit(columns, width, step);
      const AxisTiles y = AxisTiles::fit(rows, block_threads / std::max(4, x.threads));
      // Short rows waste parts of cache lines, and tiles that share a line each have to fetch it.
      const double waste = (1 + 1.0 / x.threads) * (step == 4 ? 1 : 1.06);
      const double cost = 1.0 * x.count * y.count * (porous ? 1 + x.threads / 64.0 : waste);
      if (cost < least) best = {x, y};
      least = std::min(least, cost);
    }
  }
  // Each layer repeats a plane, and the last wave of blocks leaves multiprocessors idle. Porous tiles differ
  // in their work, and even out only if they are many.
  const Index plane_tiles = best.count();
  least = std::numeric_limits<double>::max();
  for (Index depth = std::min<Index>(planes, porous ? 64 : 128); depth >= 1; --depth) {
    const Index layers = divide_up(planes, depth);
    if (least < std::numeric_limits<double>::max() && layers * plane_tiles > max_tiles) break;
    const auto cost = static_cast<double>(divide_up(layers * plane_tiles * systems, resident) * (depth + 2));
    if (cost >= least) continue;
    least = cost;
    best.layers = static_cast<int>(layers);
    best.planes_per_layer = static_cast<int>(depth);
  }
  return best;
}

}  // namespace feconv::cuda
