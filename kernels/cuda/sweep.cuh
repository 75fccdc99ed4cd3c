// The factored stencil on the GPU.
//
// A thread owns a few voxels in a row along x, and marches along z. It keeps the sums and differences along
// y of the plane behind it, and the forces that the layer behind it put on that plane. What its voxels put
// on the nodes of the next row and the next thread goes through shared memory.
#pragma once

#include "kernels/cuda/sum_each.cuh"
#include "kernels/cuda/tiling.hpp"
#include "kernels/stencil/sweep.hpp"

namespace feconv::cuda {

/// `width` voxels a thread, `threads` a block, and registers few enough for `blocks` on a multiprocessor.
template <int width_, int threads_, int blocks_, int ahead_ = 2>
struct BlockShape {
  static constexpr int width = width_;
  static constexpr int threads = threads_;
  static constexpr int blocks = blocks_;
  /// So many planes ahead, values are called into the L2 cache.
  static constexpr int ahead = ahead_;
};

/// Neighbours along x, moved by one instruction.
template <class T, int width>
struct alignas(sizeof(T) * width) Packet {
  T lane[width];
};

template <int width, class T>
__device__ __forceinline__ Packet<T, width> load_packet(const T* from) {
  return *reinterpret_cast<const Packet<T, width>*>(from);
}

__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

template <class T, class Shape>
struct Exchange {
  /// The forces on the row above, but for the next thread's first node.
  Packet<T, Shape::width> upper[3][Shape::threads];
  /// Those on the next thread's first node, in this row and in the one above.
  T edge[2][3][Shape::threads];
};

template <class T, Law law, class Shape>
class Marcher {
  static constexpr int width = Shape::width;
  /// [component][node along x].
  using Line = T[3][width + 1];

 public:
  __device__ __forceinline__ Marcher(const Sweep<T>& sweep, const Tiling& tiling) : sweep_(sweep) {
    unsigned block = blockIdx.x;
    const int tile_x = block % tiling.x.count;
    block /= tiling.x.count;
    const int tile_y = block % tiling.y.count;
    block /= tiling.y.count;
    system_ = block / tiling.layers;
    z_begin_ = sweep.slab.begin + block % tiling.layers * tiling.planes_per_layer;
    z_end_ = min(z_begin_ + tiling.planes_per_layer, static_cast<int>(sweep.slab.end));

    const int tx = threadIdx.x % tiling.x.threads;
    const int ty = threadIdx.x / tiling.x.threads;
    const int column = tile_x * (tiling.x.threads - tiling.x.halo) + tx - tiling.x.halo;
    const int row = tile_y * (tiling.y.threads - tiling.y.halo) + ty - tiling.y.halo;
    writes_ = tx >= tiling.x.halo && ty >= tiling.y.halo && ty < tiling.y.threads &&
              column < tiling.x.items && row < tiling.y.items;
    left_ = wrap(tx - 1, tiling.x.threads) - tx;
    below_ = threadIdx.x + (wrap(ty - 1, tiling.y.threads) - ty) * tiling.x.threads;
    // Threads past the grid's end repeat its last voxels, and nobody reads what they find.
    locate(width * wrap(min(column, tiling.x.items - 1), tiling.x.items),
           wrap(min(row, tiling.y.items - 1), tiling.y.items));
  }

  __device__ __forceinline__ void march(Exchange<T, Shape> (&exchange)[2]) {
    load_plane(z_begin_ - 1, sums_, differences_);
    for (int z = z_begin_ - 1; z < z_end_; ++z) {
      if (Shape::ahead > 0 && z + Shape::ahead < z_end_) prefetch_plane(z + Shape::ahead);
      Line own;
      Line upper;
      cross_layer(z, own, upper);
      if (z < z_begin_) continue;
      share(own, upper, exchange[z & 1]);
      __syncthreads();
      if (!writes_) continue;
      collect(exchange[z & 1], own);
      with_kind(sweep_.pass.kind, [&](auto kind) { finish<decltype(kind)::value>(z, own); });
    }
  }

  [[nodiscard]] __device__ __forceinline__ Sums totals() const {
    return {terms_[0], terms_[1], terms_[2], terms_[3]};
  }

 private:
  __device__ __forceinline__ void locate(int x, int y) {
    const GridLayout& nodes = sweep_.nodes;
    const GridLayout& voxels = sweep_.materials.layout;
    const int nx = nodes.size[0];
    node_ = y * static_cast<int>(nodes.row) + x;
    next_row_ = (wrap<int>(y + 1, nodes.size[1]) - y) * static_cast<int>(nodes.row);
    next_thread_ = x + width < nx ? width : -x;
    seam_ = voxels.size[0] == nx && x + width > nx ? nx - x : 0;
    voxel_ = x < voxels.size[0] && y < voxels.size[1] ? y * static_cast<int>(voxels.row) + x : -1;
    image_ = system_ / sweep_.cases;
  }

  __device__ __forceinline__ void load_row(const T* from, T (&values)[width + 1]) const {
    const Packet<T, width> packet = load_packet<width>(from);
#pragma unroll
    for (int k = 0; k < width; ++k) values[k] = packet.lane[k];
    values[width] = from[next_thread_];
  }

  __device__ __forceinline__ void load_plane(int z, Line& sums, Line& differences) const {
    const auto plane = sweep_.plane(system_, z);
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      T lower[width + 1];
      T upper[width + 1];
      load_row(plane.first + c * plane.component_stride + node_, lower);
      load_row(plane.first + c * plane.component_stride + (node_ + next_row_), upper);
#pragma unroll
      for (int k = 0; k <= width; ++k) {
        sums[c][k] = upper[k] + lower[k];
        differences[c][k] = upper[k] - lower[k];
      }
    }
    if (seam_ == 0) return;
#pragma unroll
    for (int c = 0; c < 3; ++c) {
#pragma unroll
      for (int k = 1; k < width; ++k) {
        sums[c][k] = k == seam_ ? sums[c][width] : sums[c][k];
        differences[c][k] = k == seam_ ? differences[c][width] : differences[c][k];
      }
    }
  }

  template <class Stored, class Value>
  __device__ __forceinline__ static void load_as(const void* array, Index offset, Value (&values)[width]) {
    constexpr int part = sizeof(Stored) * width > 16 ? 16 / sizeof(Stored) : width;
#pragma unroll
    for (int first = 0; first < width; first += part) {
      const auto packet = load_packet<part>(static_cast<const Stored*>(array) + offset + first);
#pragma unroll
      for (int k = 0; k < part; ++k) values[first + k] = static_cast<Value>(packet.lane[k]);
    }
  }

  [[nodiscard]] __device__ __forceinline__ Index voxel_offset(Index layer) const {
    const GridLayout& voxels = sweep_.materials.layout;
    return image_ * voxels.stride + layer * voxels.plane + voxel_;
  }

  __device__ __forceinline__ void load_materials(int z, std::uint32_t (&phases)[width],
                                                 T (&moduli)[width]) const {
    const VoxelMaterials<T>& materials = sweep_.materials;
    const Index layer = sweep_.layer(z);
    const bool inside = voxel_ >= 0 && layer < materials.layout.size[2];
#pragma unroll
    for (int k = 0; k < width; ++k) {
      phases[k] = 0;
      moduli[k] = inside ? 1 : 0;
    }
    if (!inside) return;
    const Index offset = voxel_offset(layer);
    if (materials.phase_bytes == 1) {
      load_as<std::uint8_t>(materials.phases, offset, phases);
    } else if (materials.phase_bytes == 2) {
      load_as<std::uint16_t>(materials.phases, offset, phases);
    } else if (materials.phase_bytes == 4) {
      load_as<std::uint32_t>(materials.phases, offset, phases);
    }
    if (materials.modulus_bytes == 4) {
      load_as<float>(materials.moduli, offset, moduli);
    } else if (materials.modulus_bytes == 8) {
      load_as<double>(materials.moduli, offset, moduli);
    }
  }

  /// All that the step through the layer z will read.
  __device__ __forceinline__ void prefetch_plane(int z) const {
    const Pass<T>& pass = sweep_.pass;
    const VoxelMaterials<T>& materials = sweep_.materials;
    const auto plane = sweep_.plane(system_, z + 1);
#pragma unroll
    for (int c = 0; c < 3; ++c) prefetch(plane.first + c * plane.component_stride + node_);
    if (voxel_ >= 0 && z < materials.layout.size[2]) {
      const Index offset = voxel_offset(z);
      if (materials.phases)
        prefetch(static_cast<const char*>(materials.phases) + offset * materials.phase_bytes);
      if (materials.moduli)
        prefetch(static_cast<const char*>(materials.moduli) + offset * materials.modulus_bytes);
    }
    if (!writes_ || !reads_rhs(pass.kind)) return;
    const Index node = z * sweep_.nodes.plane + node_;
    if (reads_diagonal(pass.kind)) prefetch(pass.diagonal + node);
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      const Index at = (3 * system_ + c) * sweep_.nodes.stride + node;
      prefetch(pass.rhs + at);
      if (pass.other) prefetch(pass.other + at);
    }
  }

  /// A node's share of the modes: sums (s) and differences (d) along y, then along z.
  struct Edge {
    Triple<T> ss, sd, ds, dd;
  };

  /// Takes the k-th node one plane on.
  __device__ __forceinline__ Edge advance(int k, const Line& sums, const Line& differences) {
    Edge edge;
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      edge.ss[c] = sums[c][k] + sums_[c][k];
      edge.sd[c] = sums[c][k] - sums_[c][k];
      edge.ds[c] = differences[c][k] + differences_[c][k];
      edge.dd[c] = differences[c][k] - differences_[c][k];
      sums_[c][k] = sums[c][k];
      differences_[c][k] = differences[c][k];
    }
    return edge;
  }

  /// The transpose of `advance` and `load_plane`.
  __device__ __forceinline__ void retire(int k, const Edge& force, Line& own, Line& upper) {
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      const T sum = carried_sums_[c][k] + (force.ss[c] - force.sd[c]);
      const T difference = carried_differences_[c][k] + (force.ds[c] - force.dd[c]);
      carried_sums_[c][k] = force.ss[c] + force.sd[c];
      carried_differences_[c][k] = force.ds[c] + force.dd[c];
      own[c][k] = sum - difference;
      upper[c][k] = sum + difference;
    }
  }

  /// Goes through the voxels above the plane z, which completes this thread's forces on that plane.
  __device__ __forceinline__ void cross_layer(int z, Line& own, Line& upper) {
    std::uint32_t phases[width];
    T moduli[width];
    load_materials(z, phases, moduli);
    Line sums;
    Line differences;
    load_plane(z + 1, sums, differences);

    const Triple<T> zero{-T{0}, -T{0}, -T{0}};
    Edge left = advance(0, sums, differences);
    Edge force{zero, zero, zero, zero};
#pragma unroll
    for (int k = 0; k < width; ++k) {
      const Edge right = advance(k + 1, sums, differences);
      Modes<T> u;
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        u.x[c] = right.ss[c] - left.ss[c];
        u.z[c] = right.sd[c] + left.sd[c];
        u.xz[c] = right.sd[c] - left.sd[c];
        u.y[c] = right.ds[c] + left.ds[c];
        u.xy[c] = right.ds[c] - left.ds[c];
        u.yz[c] = right.dd[c] + left.dd[c];
        u.xyz[c] = right.dd[c] - left.dd[c];
      }
      const Modes<T> f = modal_forces<law>(u, sweep_.materials.template constants<law>(phases[k], moduli[k]),
                                           sweep_.materials.inverse_spacing);
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        force.ss[c] -= f.x[c];
        force.sd[c] += f.z[c] - f.xz[c];
        force.ds[c] += f.y[c] - f.xy[c];
        force.dd[c] += f.yz[c] - f.xyz[c];
      }
      retire(k, force, own, upper);
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        force.ss[c] = f.x[c];
        force.sd[c] = f.z[c] + f.xz[c];
        force.ds[c] = f.y[c] + f.xy[c];
        force.dd[c] = f.yz[c] + f.xyz[c];
      }
      left = right;
    }
    retire(width, force, own, upper);
  }

  __device__ __forceinline__ void move_seam_to_edge(Line& forces) const {
#pragma unroll
    for (int c = 0; c < 3; ++c) {
#pragma unroll
      for (int k = 1; k < width; ++k) {
        forces[c][width] = k == seam_ ? forces[c][k] : forces[c][width];
        forces[c][k] = k == seam_ ? 0 : forces[c][k];
      }
    }
  }

  __device__ __forceinline__ void share(Line& own, Line& upper, Exchange<T, Shape>& exchange) const {
    if (seam_ != 0) {
      move_seam_to_edge(own);
      move_seam_to_edge(upper);
    }
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      Packet<T, width> packet;
#pragma unroll
      for (int k = 0; k < width; ++k) packet.lane[k] = upper[c][k];
      exchange.upper[c][threadIdx.x] = packet;
      exchange.edge[0][c][threadIdx.x] = own[c][width];
      exchange.edge[1][c][threadIdx.x] = upper[c][width];
    }
  }

  __device__ __forceinline__ void collect(const Exchange<T, Shape>& exchange, Line& own) const {
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      const Packet<T, width> packet = exchange.upper[c][below_];
#pragma unroll
      for (int k = 0; k < width; ++k) own[c][k] += packet.lane[k];
      own[c][0] += exchange.edge[0][c][threadIdx.x + left_] + exchange.edge[1][c][below_ + left_];
    }
  }

  template <PassKind kind>
  __device__ __forceinline__ void finish(int z, const Line& kx) {
    const Pass<T>& pass = sweep_.pass;
    const Index stride = sweep_.nodes.stride;
    const Index node = z * sweep_.nodes.plane + node_;
    const Index first = 3 * system_ * stride + node;
    // All loads come first, since a store may alias them and would hold them back.
    Packet<InverseDiagonal, width> diagonal{};
    Packet<T, width> x[3]{};
    Packet<T, width> rhs[3]{};
    Packet<T, width> other[3]{};
    if constexpr (reads_diagonal(kind)) diagonal = load_packet<width>(pass.diagonal + node);
    if constexpr (reads_rhs(kind)) {
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        x[c] = load_packet<width>(pass.x + first + c * stride);
        rhs[c] = load_packet<width>(pass.rhs + first + c * stride);
        if (reads_other(kind) && pass.other) other[c] = load_packet<width>(pass.other + first + c * stride);
      }
    }
    const T step = kind == PassKind::residual ? pass.step(system_) : T{1};
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      Packet<T, width> out;
#pragma unroll
      for (int k = 0; k < width; ++k) {
        const PassOutput<T> result = finish_unknown<kind>(
            pass, step, {kx[c][k], x[c].lane[k], rhs[c].lane[k], other[c].lane[k], diagonal.lane[k][c]});
        out.lane[k] = result.out;
#pragma unroll
        for (int term = 0; term < sum_count(kind); ++term) terms_[term] += result.terms[term];
      }
      if constexpr (writes_out(kind))
        *reinterpret_cast<Packet<T, width>*>(pass.out + first + c * stride) = out;
    }
  }

  const Sweep<T>& sweep_;
  int system_, image_, z_begin_, z_end_;
  /// Offsets within a plane; the voxel's is -1 outside the image.
  int node_, voxel_, next_row_, next_thread_;
  /// The neighbouring threads: one as a distance, the other as a number.
  int left_, below_;
  /// Where a periodic row ends inside this thread's packet, the lane that stands for its first node; else 0.
  int seam_;
  bool writes_;
  Line sums_, differences_;
  Line carried_sums_{}, carried_differences_{};
  T terms_[4]{};
};

template <class T, Law law, class Shape>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks)
    sweep_kernel(const __grid_constant__ Sweep<T> sweep, const __grid_constant__ Tiling tiling) {
  extern __shared__ __align__(16) unsigned char shared[];
  Marcher<T, law, Shape> marcher(sweep, tiling);
  marcher.march(*reinterpret_cast<Exchange<T, Shape>(*)[2]>(shared));
  if (sweep.pass.sums == nullptr) return;
  __syncthreads();
  store_block_sum<Shape::threads>(marcher.totals(), reinterpret_cast<Sums*>(shared),
                                  sweep.parts + blockIdx.x);
}

template <class T, Law law, class Shape>
Index launch_sweep(const Device& device, const Sweep<T>& sweep) {
  constexpr int shared_bytes = 2 * sizeof(Exchange<T, Shape>);
  const auto kernel = sweep_kernel<T, law, Shape>;
  int ordinal = 0;
  int multiprocessors = 0;
  check(cudaGetDevice(&ordinal), "finding the GPU");
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, ordinal), "sizing the GPU");
  if constexpr (shared_bytes > 48 * 1024) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
          "sizing a block");
  }
  const Tiling tiling = choose_tiling(divide_up(sweep.nodes.size[0], Shape::width), sweep.nodes.size[1],
                                      sweep.slab.end - sweep.slab.begin, Shape::threads, sweep.pass.systems,
                                      multiprocessors * Shape::blocks, sweep.max_tiles);
  kernel<<<tiling.count() * sweep.pass.systems, Shape::threads, shared_bytes, stream_of(device)>>>(sweep,
                                                                                                   tiling);
  check(cudaGetLastError(), "launching the stencil");
  return tiling.count();
}

}  // namespace feconv::cuda
