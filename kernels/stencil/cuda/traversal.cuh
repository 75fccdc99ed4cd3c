// The factored stencil on the GPU.
//
// A block of threads marches along z through a tile, and a thread takes a few voxels in a row along x. The
// arithmetic needs so many registers that few warps fit, too few to hide the latency of global memory. So the
// march is a software pipeline: all that a step reads was fetched into shared memory, by asynchronous copies,
// while earlier steps computed. Marcher::march gives the stages.
#pragma once

#include "kernels/algorithms/cuda/sum_each.cuh"
#include "kernels/stencil/cuda/tiling.hpp"
#include "kernels/stencil/cuda/traversal_memory.cuh"
#include "kernels/stencil/cuda/voxel_row.cuh"
#include "kernels/stencil/traversal.hpp"

namespace feconv::cuda {

template <class T, class Element, class Shape>
class Marcher {
  static constexpr int n = Element::components;
  static constexpr int width = Shape::width;
  using Memory = TraversalMemory<T, n, Shape>;
  using Values = typename Memory::Values;
  using Line = typename VoxelRow<T, Element, width>::Line;

 public:
  __device__ __forceinline__ Marcher(const Traversal<T, n>& traversal, const Tiling& tiling, Memory& memory)
      : traversal_(traversal), tiling_(tiling), memory_(memory) {
    unsigned block = blockIdx.x;
    const int tile_x = block % tiling.x.count;
    block /= tiling.x.count;
    const int tile_y = block % tiling.y.count;
    block /= tiling.y.count;
    system_ = block / tiling.layers;
    image_ = system_ / traversal.cases;
    z_begin_ = traversal.first_plane + block % tiling.layers * tiling.planes_per_layer;
    z_end_ = min(z_begin_ + tiling.planes_per_layer, static_cast<int>(traversal.end_plane));
    locate(tile_x * (tiling.x.threads - tiling.x.halo) - tiling.x.halo,
           tile_y * (tiling.y.threads - tiling.y.halo) - tiling.y.halo);
  }

  /// Step z crosses the layer of voxels between the planes z and z + 1, which completes K x on the plane z.
  ///
  ///                     in shared memory     being fetched
  ///     map             z + 3                z + 4
  ///     x               z, z + 1             z + 2 (since the last step), z + 3
  ///     materials       layer z              layer z + 1
  ///     diagonal        z                    z + 1
  ///     rhs and other                        z, which arrives in time for stage 6
  ///
  /// Each step commits two groups of copies: first what it needs by its own barrier, and then the plane z +
  /// 3, which the barrier leaves in flight. The first step, z_begin - 1, only starts the sums: the plane that
  /// it would finish belongs to the tile below.
  __device__ __forceinline__ void march() {
    if (has_table() && !trim_to_stored_planes()) return;
    const VoxelMaterials<T>& materials = traversal_.materials;

    // Fill the pipeline, and take the sums along y of the first plane. The offsets are those of this thread's
    // nodes in the planes z, z + 1 and z + 2.
    std::uint32_t offsets[3];
#pragma unroll
    for (int k = 0; k < 3; ++k) {
      const std::uint32_t plane = plane_index(z_begin_ - 1 + k);
      offsets[k] = look_up(plane + node_);
      fetch_plane(offsets[k], look_up(plane + rim_node_), k);
      if (k == 0) fetch_layer(traversal_.layer(z_begin_ - 1), offsets[0]);
      if (k == 0 && z_begin_ + 2 <= z_end_) fetch_groups(plane_index(z_begin_ + 2));
      if (k == 1) __pipeline_commit();
    }
    const T* table = load_table();
    step_ = traversal_.pass.step(system_);
    wait_for_block();
    Line lower;
    Line upper;
    VoxelRow<T, Element, width> voxels;
    read_plane(0, lower, upper);
    voxels.start(lower, upper);

    unsigned slice = 0;  // Of the ring of planes: the one that holds z.
    for (int z = z_begin_ - 1; z < z_end_; ++z) {
      // 1. Request the pass's other operands, unless this thread has nothing to finish on the plane z.
      const bool finishes = writes_ && z >= z_begin_ && is_stored(offsets[0]);
      if (reads_diagonal(traversal_.pass.kind) && writes_ && z + 1 < z_end_ && is_stored(offsets[1]))
        fetch(diagonal_at(z + 1), traversal_.pass.diagonal + offsets[1]);
      if (finishes && reads_rhs(traversal_.pass.kind)) fetch_operands(first_of_system() + offsets[0]);

      // 2. Move the layer's materials and the map's entries into registers, and request the next ones.
      std::uint32_t phases[width];
      T moduli[width];
      read_layer(phases, moduli);
      fetch_layer(z + 1, offsets[1]);
      const std::uint32_t ahead = plane_index(z + 3);
      const std::uint32_t own = offset_in(threadIdx.x, ahead + node_);
      const std::uint32_t rim =
          rim_slot_ >= 0 ? offset_in(Shape::threads + threadIdx.x, ahead + rim_node_) : 0;
      if (z + 4 <= z_end_) fetch_groups(plane_index(z + 4));
      __pipeline_commit();

      // 3. Request the plane z + 3. It replaces z - 1.
      if (z + 3 <= z_end_) fetch_plane(own, rim, (slice + 3) % Memory::ring);

      // 4. Apply the elements. `lower` and `upper` then hold their forces on two rows of the plane z. A warp
      // that stores no node of this plane or the next has only void in this layer and in those on either
      // side.
      if (Shape::stored == Stored::all || __any_sync(~0U, is_stored(offsets[0] & offsets[1]))) {
        read_plane(next(slice), lower, upper);
        voxels.cross_layer(
            lower, upper, [&](int k) { return scaled_constants<Element>(table, phases[k], moduli[k]); },
            materials.factors);
      } else {
        clear(lower);
        clear(upper);
      }

      // 5. Hand the forces on other threads' nodes to them. This is the step's only barrier.
      share(lower, upper, memory_.exchange[z & 1]);
      wait_for_block();

      // 6. Assemble K x on this thread's own nodes, and do the pass's vector work there.
      if (finishes) {
        collect(memory_.exchange[z & 1], lower);
        with_kind(traversal_.pass.kind, [&](auto tag) {
          finish<decltype(tag)::value>(first_of_system() + offsets[0], z, slice, lower);
        });
      }
      slice = next(slice);
      offsets[0] = offsets[1];
      offsets[1] = offsets[2];
      offsets[2] = own;
    }
  }

  [[nodiscard]] __device__ __forceinline__ Sums totals() const {
    return {terms_[0], terms_[1], terms_[2], terms_[3]};
  }

 private:
  /// The offset of nodes that are not stored.
  static constexpr std::uint32_t absent = ~0U;

  __device__ __forceinline__ static void clear(Line& line) {
#pragma unroll
    for (int k = 0; k < n * (width + 1); ++k) line[k % n][k / n] = 0;
  }

  [[nodiscard]] __device__ __forceinline__ bool has_table() const {
    return Shape::stored == Stored::either ? traversal_.nodes.groups() != nullptr
                                           : Shape::stored == Stored::some;
  }
  [[nodiscard]] __device__ __forceinline__ static bool is_stored(std::uint32_t offset) {
    return Shape::stored == Stored::all || offset != absent;
  }
  [[nodiscard]] __device__ __forceinline__ Index first_of_system() const {
    return n * system_ * traversal_.nodes.stride();
  }
  [[nodiscard]] __device__ __forceinline__ std::uint32_t plane_pitch() const {
    return static_cast<std::uint32_t>(traversal_.nodes.plane_pitch());
  }
  /// Of the first node of the plane z, which may be one outside the grid.
  [[nodiscard]] __device__ __forceinline__ std::uint32_t plane_index(int z) const {
    return wrap(z, static_cast<int>(traversal_.nodes.size()[2])) * plane_pitch();
  }

  __device__ __forceinline__ static std::uint32_t offset_by(const QuadGroup group, std::uint32_t index) {
    return group.stores(index) ? group.quad_start(index) + (width < quad_width ? index % quad_width : 0)
                               : absent;
  }
  /// A node's offset by the map itself, which is a wait, or by an entry that was fetched earlier.
  [[nodiscard]] __device__ __forceinline__ std::uint32_t look_up(std::uint32_t index) const {
    return has_table() ? offset_by(traversal_.nodes.groups()[index / QuadGroup::points], index) : index;
  }
  [[nodiscard]] __device__ __forceinline__ std::uint32_t offset_in(int entry, std::uint32_t index) const {
    return has_table() ? offset_by(memory_.groups[entry].lane[0], index) : index;
  }

  __device__ __forceinline__ void fetch_groups(std::uint32_t plane) const {
    if (!has_table()) return;
    const QuadGroup* groups = traversal_.nodes.groups();
    fetch(memory_.groups[threadIdx.x], groups + (plane + node_) / QuadGroup::points);
    if (rim_slot_ >= 0)
      fetch(memory_.groups[Shape::threads + threadIdx.x], groups + (plane + rim_node_) / QuadGroup::points);
  }

  /// Drops the planes at either end in which the tile has nothing to write. Returns whether any are left.
  __device__ __forceinline__ bool trim_to_stored_planes() {
    if (threadIdx.x < 2) memory_.planes[threadIdx.x] = threadIdx.x == 0 ? z_end_ : -1;
    int first = z_end_;
    int last = -1;
#pragma unroll 16
    for (int z = z_begin_; z < z_end_; ++z) {
      const std::uint32_t index = z * plane_pitch() + node_;
      if (!traversal_.nodes.groups()[index / QuadGroup::points].stores(index)) continue;
      first = min(first, z);
      last = z;
    }
    __syncthreads();
    if (writes_ && last >= 0) {
      atomicMin(&memory_.planes[0], first);
      atomicMax(&memory_.planes[1], last);
    }
    __syncthreads();
    // A shuffle tells the compiler that all threads of a warp agree, so that they need no registers of their
    // own.
    z_begin_ = __shfl_sync(~0U, memory_.planes[0], 0);
    z_end_ = __shfl_sync(~0U, memory_.planes[1] + 1, 0);
    return z_begin_ < z_end_;
  }

  __device__ __forceinline__ static unsigned next(unsigned slice) { return (slice + 1) % Memory::ring; }

  /// Commits the newest copies as a group, and waits for all earlier groups and for the other threads.
  __device__ __forceinline__ static void wait_for_block() {
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
  }

  /// Finds this thread's nodes, voxels and neighbours. Threads past the grid's end wrap around like any
  /// other, and nobody reads what they find.
  __device__ __forceinline__ void locate(int first_column, int first_row) {
    const AxisTiles& across = tiling_.x;
    const AxisTiles& down = tiling_.y;
    const auto x_of = [&](int tx) { return width * ((first_column + tx + across.items) % across.items); };
    const auto y_of = [&](int ty) { return (first_row + ty + down.items) % down.items; };
    const int thread = threadIdx.x;
    const int tx = thread % across.threads;
    const int ty = min(thread / across.threads, down.threads - 1);
    in_tile_ = thread < across.threads * down.threads;
    writes_ = in_tile_ && tx >= across.halo && ty >= down.halo && first_column + tx < across.items &&
              first_row + ty < down.items;
    left_ = wrap(tx - 1, across.threads) - tx;
    below_ = thread + (wrap(ty - 1, down.threads) - ty) * across.threads;
    slot_ = ty * (across.threads + 1) + tx;

    const int x = x_of(tx);
    const int y = y_of(ty);
    const GridMap& voxels = traversal_.materials.voxels;
    const int nx = traversal_.nodes.size()[0];
    node_ = static_cast<int>(traversal_.nodes.index({x, y, 0}));
    voxel_ = x < voxels.size()[0] && y < voxels.size()[1] ? static_cast<int>(voxels.index({x, y, 0})) : -1;
    wrap_lane_ = voxels.size()[0] == nx && x + width > nx ? 1 << (nx - x) : 0;

    // The first threads also fetch the row above the tile and the column to its right.
    const int rim_x = min(thread, across.threads);
    const int rim_y = down.threads - (thread - rim_x);
    rim_slot_ = rim_y >= 0 ? rim_y * (across.threads + 1) + rim_x : -1;
    rim_node_ = static_cast<int>(traversal_.nodes.index({x_of(rim_x), y_of(max(rim_y, 0)), 0}));
  }

  /// Copies the materials' table to shared memory if it fits, and returns where it is.
  __device__ __forceinline__ const T* load_table() const {
    const Index size = traversal_.materials.phase_count * Element::constant_count;
    if (Shape::table != TablePlace::shared && size > Memory::table_size) return traversal_.materials.table;
    for (int k = threadIdx.x; k < size; k += Shape::threads) memory_.table[k] = traversal_.materials.table[k];
    return memory_.table;
  }

  __device__ __forceinline__ void fetch_plane(std::uint32_t own, std::uint32_t rim, unsigned slice) const {
    const auto fetch_nodes = [&](int slot, std::uint32_t offset) {
      const T* values = traversal_.pass.x.data + first_of_system() + (is_stored(offset) ? offset : 0);
#pragma unroll
      for (int c = 0; c < n; ++c, values += traversal_.nodes.stride())
        fetch_or_zero(memory_.x[slice][c][slot], values, is_stored(offset));
    };
    if (in_tile_) fetch_nodes(slot_, own);
    if (rim_slot_ >= 0) fetch_nodes(rim_slot_, rim);
  }

  __device__ __forceinline__ Packet<InverseDiagonal, width>& diagonal_at(int z) const {
    return memory_.diagonal[z & 1][threadIdx.x];
  }

  __device__ __forceinline__ void fetch_operands(Index first) const {
    const Pass<T, n>& pass = traversal_.pass;
#pragma unroll
    for (int c = 0; c < n; ++c, first += traversal_.nodes.stride()) {
      fetch(memory_.rhs[c][threadIdx.x], pass.rhs.data + first);
      if (pass.other.data) fetch(memory_.other[c][threadIdx.x], pass.other.data + first);
    }
  }

  /// Whether lane k is the row's first node, come round again. It tests a bit, since the compiler would turn
  /// a comparison into an array index, which moves the lines out of registers.
  [[nodiscard]] __device__ __forceinline__ bool wraps_at(int k) const { return (wrap_lane_ >> k & 1) != 0; }

  __device__ __forceinline__ void read_line(unsigned slice, int slot, Line& line) const {
#pragma unroll
    for (int c = 0; c < n; ++c) {
      const Values values = memory_.x[slice][c][slot];
#pragma unroll
      for (int k = 0; k < width; ++k) line[c][k] = values.lane[k];
      line[c][width] = memory_.x[slice][c][slot + 1].lane[0];
    }
  }

  __device__ __forceinline__ void read_plane(unsigned slice, Line& lower, Line& upper) const {
    read_line(slice, slot_, lower);
    read_line(slice, slot_ + tiling_.x.threads + 1, upper);
    if (wrap_lane_ == 0) return;
#pragma unroll
    for (int c = 0; c < n; ++c) {
#pragma unroll
      for (int k = 1; k < width; ++k) {
        lower[c][k] = wraps_at(k) ? lower[c][width] : lower[c][k];
        upper[c][k] = wraps_at(k) ? upper[c][width] : upper[c][k];
      }
    }
  }

  /// The least that can be fetched is an aligned word, so narrower values come with their neighbours.
  template <class Kept>
  __device__ __forceinline__ static void fetch_voxels(void* to, const void* array, Index voxel) {
    constexpr int count = std::max<int>(width, 4 / sizeof(Kept));
    const Kept* from = static_cast<const Kept*>(array) + (count > width ? voxel & -count : voxel);
    fetch(*static_cast<Packet<Kept, count>*>(to), from);
  }

  template <class Kept, class Value>
  __device__ __forceinline__ void read_voxels(const void* from, Value (&values)[width]) const {
    constexpr int count = std::max<int>(width, 4 / sizeof(Kept));
    const Packet<Kept, width> packet =
        static_cast<const Packet<Kept, width>*>(from)[(layer_voxel_ & (count - 1)) / width];
#pragma unroll
    for (int k = 0; k < width; ++k) values[k] = static_cast<Value>(packet.lane[k]);
  }

  /// `node` is the offset of this thread's nodes in the plane below the layer.
  __device__ __forceinline__ void fetch_layer(int layer, std::uint32_t node) {
    const VoxelMaterials<T>& materials = traversal_.materials;
    inside_ = has_table() ? is_stored(node) : layer < materials.voxels.size()[2] && voxel_ >= 0;
    Index voxel = node;
    if (!has_table()) {
      voxel = image_ * materials.voxels.stride() +
              (layer * static_cast<std::uint32_t>(materials.voxels.plane_pitch()) + voxel_);
    }
    // Outside the image any voxel will do, since its modulus is zero.
    if (!inside_) voxel = 0;
    layer_voxel_ = static_cast<int>(voxel);
    void* phases = &memory_.phases[threadIdx.x];
    void* moduli = &memory_.moduli[threadIdx.x];
    if (byte_phases_) return fetch_voxels<std::uint8_t>(phases, materials.phases, voxel);
    if (materials.phase_bytes == 1) fetch_voxels<std::uint8_t>(phases, materials.phases, voxel);
    if (materials.phase_bytes == 2) fetch_voxels<std::uint16_t>(phases, materials.phases, voxel);
    if (materials.phase_bytes == 4) fetch_voxels<std::uint32_t>(phases, materials.phases, voxel);
    if (materials.modulus_bytes == 4) fetch_voxels<float>(moduli, materials.moduli, voxel);
    if (materials.modulus_bytes == 8) fetch_voxels<typename Memory::Modulus>(moduli, materials.moduli, voxel);
  }

  __device__ __forceinline__ void read_layer(std::uint32_t (&phases)[width], T (&moduli)[width]) const {
    const VoxelMaterials<T>& materials = traversal_.materials;
    read_voxels<std::uint8_t>(&memory_.phases[threadIdx.x], phases);
#pragma unroll
    for (int k = 0; k < width; ++k) moduli[k] = inside_ ? 1 : 0;
    if (byte_phases_) return;
#pragma unroll
    for (int k = 0; k < width; ++k) phases[k] = materials.phase_bytes == 0 ? 0 : phases[k];
    if (materials.phase_bytes == 2) read_voxels<std::uint16_t>(&memory_.phases[threadIdx.x], phases);
    if (materials.phase_bytes == 4) read_voxels<std::uint32_t>(&memory_.phases[threadIdx.x], phases);
    if (!inside_) return;
    if (materials.modulus_bytes == 4) read_voxels<float>(&memory_.moduli[threadIdx.x], moduli);
    if (materials.modulus_bytes == 8)
      read_voxels<typename Memory::Modulus>(&memory_.moduli[threadIdx.x], moduli);
  }

  /// The reverse of `read_plane`: the force on the row's first node goes where the next thread looks for it.
  __device__ __forceinline__ void move_wrapped_to_edge(Line& forces) const {
#pragma unroll
    for (int c = 0; c < n; ++c) {
#pragma unroll
      for (int k = 1; k < width; ++k) {
        forces[c][width] = wraps_at(k) ? forces[c][k] : forces[c][width];
        forces[c][k] = wraps_at(k) ? 0 : forces[c][k];
      }
    }
  }

  /// A thread owns the nodes of its lower row but the last. Its forces on all others go to shared memory.
  __device__ __forceinline__ void share(Line& lower, Line& upper, typename Memory::Exchange& exchange) const {
    if (wrap_lane_ != 0) {
      move_wrapped_to_edge(lower);
      move_wrapped_to_edge(upper);
    }
#pragma unroll
    for (int c = 0; c < n; ++c) {
      Values values;
#pragma unroll
      for (int k = 0; k < width; ++k) values.lane[k] = upper[c][k];
      exchange.upper[c][threadIdx.x] = values;
      exchange.edge[0][c][threadIdx.x] = lower[c][width];
      exchange.edge[1][c][threadIdx.x] = upper[c][width];
    }
  }

  /// Adds what the threads below, to the left, and diagonally between them have shared.
  __device__ __forceinline__ void collect(const typename Memory::Exchange& exchange, Line& forces) const {
#pragma unroll
    for (int c = 0; c < n; ++c) {
      const Values values = exchange.upper[c][below_];
#pragma unroll
      for (int k = 0; k < width; ++k) forces[c][k] += values.lane[k];
      forces[c][0] += exchange.edge[0][c][threadIdx.x + left_] + exchange.edge[1][c][below_ + left_];
    }
  }

  template <PassKind kind>
  __device__ __forceinline__ void finish(Index first, int z, unsigned slice, const Line& kx) {
    const Pass<T, n>& pass = traversal_.pass;
    Packet<InverseDiagonal, width> diagonal{};
    if constexpr (reads_diagonal(kind)) diagonal = diagonal_at(z);
#pragma unroll
    for (int c = 0; c < n; ++c) {
      Values x{}, rhs{}, other{}, out;
      if constexpr (reads_rhs(kind)) {
        x = memory_.x[slice][c][slot_];
        rhs = memory_.rhs[c][threadIdx.x];
        if (reads_other(kind) && pass.other.data) other = memory_.other[c][threadIdx.x];
      }
#pragma unroll
      for (int k = 0; k < width; ++k) {
        const PassOutput<T> result = finish_unknown<kind>(
            pass, step_, {kx[c][k], x.lane[k], rhs.lane[k], other.lane[k], diagonal.lane[k][c]});
        out.lane[k] = result.out;
#pragma unroll
        for (int term = 0; term < sum_count(kind); ++term) terms_[term] += result.terms[term];
      }
      if constexpr (writes_out(kind)) store(pass.template out_at<kind>(first, c), out);
    }
  }

  const Traversal<T, n>& traversal_;
  const Tiling& tiling_;
  Memory& memory_;
  int system_, image_, z_begin_, z_end_;
  /// Indices within a plane; the voxel's is -1 outside the image.
  int node_, rim_node_, voxel_;
  /// Where this thread puts its nodes in a slice of the ring; the rim's is -1 for most threads.
  int slot_, rim_slot_;
  /// The neighbouring threads: one as a distance, the other as a number.
  int left_, below_;
  /// Where a periodic row ends inside this thread's packet, a bit for the lane that stands for its first
  /// node.
  int wrap_lane_;
  /// A block may have more threads than its tile. Those of the tile's halo compute, but write nothing.
  bool in_tile_, writes_;
  /// A byte a voxel and nothing else is the usual case, and is spared the other tests.
  const bool byte_phases_ = traversal_.materials.phase_bytes == 1 && traversal_.materials.modulus_bytes == 0;
  /// Of the layer that comes next: the low bits of this thread's offset, and whether it is in the image.
  int layer_voxel_;
  bool inside_;
  T step_;
  T terms_[sum_slots]{};
};

template <class T, class Element, class Shape>
__global__ void __launch_bounds__(Shape::threads, Shape::blocks)
    traversal_kernel(const __grid_constant__ Traversal<T, Element::components> traversal,
                     const __grid_constant__ Tiling tiling) {
  extern __shared__ __align__(16) unsigned char shared[];
  Marcher<T, Element, Shape> marcher(
      traversal, tiling, *reinterpret_cast<TraversalMemory<T, Element::components, Shape>*>(shared));
  marcher.march();
  if (traversal.pass.sums == nullptr) return;
  __syncthreads();
  store_block_sum<Shape::threads>(marcher.totals(), reinterpret_cast<Sums*>(shared),
                                  traversal.parts + blockIdx.x);
}

inline std::size_t gpu_attribute(cudaDeviceAttr attribute) {
  int ordinal = 0;
  int value = 0;
  check(cudaGetDevice(&ordinal), "finding the GPU");
  check(cudaDeviceGetAttribute(&value, attribute, ordinal), "sizing the GPU");
  return value;
}

/// How many of the kernel's blocks run at once on a multiprocessor of this GPU; 0 if none fits.
template <class T, class Element, class Shape>
int resident_blocks() {
  constexpr int shared_bytes = sizeof(TraversalMemory<T, Element::components, Shape>);
  if (shared_bytes > gpu_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)) return 0;
  const auto kernel = traversal_kernel<T, Element, Shape>;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
        "sizing a block");
  int blocks = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, Shape::threads, shared_bytes),
        "finding the stencil's occupancy");
  return blocks;
}

/// `blocks` is what `resident_blocks` returned.
template <class T, class Element, class Shape>
Index launch_traversal(const Device& device, const Traversal<T, Element::components>& traversal, int blocks) {
  constexpr int shared_bytes = sizeof(TraversalMemory<T, Element::components, Shape>);
  const auto kernel = traversal_kernel<T, Element, Shape>;
  const auto multiprocessors = static_cast<Index>(gpu_attribute(cudaDevAttrMultiProcessorCount));
  const Tiling tiling = choose_tiling(
      divide_up(traversal.nodes.size()[0], Shape::width), traversal.nodes.size()[1],
      traversal.end_plane - traversal.first_plane, Shape::threads, traversal.pass.x.systems,
      multiprocessors * std::max(1, blocks), traversal.max_tiles, traversal.nodes.groups() != nullptr);
  kernel<<<tiling.count() * traversal.pass.x.systems, Shape::threads, shared_bytes, stream_of(device)>>>(
      traversal, tiling);
  check(cudaGetLastError(), "launching the stencil");
  return tiling.count();
}

}  // namespace feconv::cuda
