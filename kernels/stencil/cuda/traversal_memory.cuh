// A stencil block's shape, and what it keeps in shared memory.
#pragma once

#include <cuda_pipeline.h>

#include "kernels/linear/pass.hpp"
#include "kernels/stencil/grid_map.hpp"
#include "kernels/stencil/modes.hpp"

namespace feconv::cuda {

/// Where a kernel finds the materials' table. One that knows it to be in shared memory has shorter addresses.
enum class TablePlace { shared, shared_if_it_fits };

/// Whether a kernel takes maps that store all nodes, those that leave some out, or both. Knowing it saves a
/// tenth of the instructions.
enum class Stored { all, some, either };

/// `width` voxels a thread, `threads` a block, and registers few enough for `blocks` on a multiprocessor.
template <int width_, int threads_, int blocks_, Stored stored_,
          TablePlace table_ = TablePlace::shared_if_it_fits>
struct BlockShape {
  static constexpr int width = width_;
  static constexpr int threads = threads_;
  static constexpr int blocks = blocks_;
  static constexpr Stored stored = stored_;
  static constexpr TablePlace table = table_;
};

/// Neighbours along x, moved by one instruction.
template <class T, int width>
struct alignas(sizeof(T) * width) Packet {
  T lane[width];
};

/// From global to shared memory, without passing through registers or waiting.
template <class T, int width>
__device__ __forceinline__ void fetch(Packet<T, width>& to, const T* from) {
  __pipeline_memcpy_async(&to, from, sizeof(to));
}

/// The same if the values exist. Otherwise it writes zeros, and reads nothing.
template <class T, int width>
__device__ __forceinline__ void fetch_or_zero(Packet<T, width>& to, const T* from, bool exists) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(&to));
  const unsigned bytes = exists ? sizeof(to) : 0;
  if constexpr (sizeof(to) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(from), "n"(sizeof(to)),
                 "r"(bytes)
                 : "memory");
  }
#else
  to = exists ? *reinterpret_cast<const Packet<T, width>*>(from) : Packet<T, width>{};
#endif
}

/// As one instruction: the compiler cuts a struct's store in two.
template <class T, int width>
__device__ __forceinline__ void store(T* to, const Packet<T, width>& values) {
  if constexpr (sizeof(values) == sizeof(uint4)) {
    __stcs(reinterpret_cast<uint4*>(to), same_bits<uint4>(values));
  } else {
    *reinterpret_cast<Packet<T, width>*>(to) = values;
  }
}

template <class T, int n, class Shape>
struct TraversalMemory {
  using Values = Packet<T, Shape::width>;
  /// The widest that one instruction can fetch.
  using Modulus = std::conditional_t<Shape::width <= 2, double, float>;
  /// The plane that is being finished, the one above it, and the two on their way.
  static constexpr int ring = 4;
  /// A tile's nodes, with one more row and column than it has threads. No side is over a quarter of those.
  static constexpr int rim_slots = Shape::threads / 4 + 5;
  static constexpr int slots = Shape::threads + rim_slots;

  /// A ring of planes of x: [slice][component][slot].
  Values x[ring][n][slots];

  /// The rest of what a pass reads. Each thread has its own entries.
  Values rhs[n][Shape::threads];
  Values other[n][Shape::threads];
  Packet<InverseDiagonal, Shape::width> diagonal[2][Shape::threads];

  /// The map's entries for the next plane to be fetched: of each thread's own nodes, and of the rim's.
  Packet<QuadGroup, 1> groups[slots];
  /// The first and the last plane in which the tile has a stored node.
  int planes[2];

  /// The next layer's voxels, in whatever type they are stored.
  Packet<std::uint32_t, Shape::width> phases[Shape::threads];
  Packet<Modulus, Shape::width> moduli[Shape::threads];

  /// The materials' table, if it fits. Loads from global memory return in order, so even one that hits the
  /// cache would wait for the fetches before it. So would a spilled register.
  static constexpr int table_size = 1024;
  alignas(16) T table[table_size];

  /// The forces that a thread's voxels put on other threads' nodes. Even and odd planes take turns, so
  /// that one barrier a plane is enough.
  struct Exchange {
    /// On the row above, but for the next thread's first node.
    Values upper[n][Shape::threads];
    /// On the next thread's first node, in this row and in the one above.
    T edge[2][n][Shape::threads];
  } exchange[2];
};

}  // namespace feconv::cuda
