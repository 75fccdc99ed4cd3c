// Compresses an array as HDF5's shuffle and deflate filters do, but on every thread of every rank. HDF5 would
// use one thread, which takes far longer than the solve.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "app/output/slab_array.hpp"
#include "meshes/voxels/partition.hpp"

namespace feconv {

/// A chunk is this many whole planes, and lies in one slab.
Index planes_a_chunk(const SlabArray& array, const Partition& partition);

/// The memory that `funnel_chunks` takes on each rank.
std::size_t funnel_bytes(const SlabArray& array, const Partition& partition);

/// Each rank compresses its slab's chunks, and sends them to the first. There `store` is called for every
/// chunk, with the index of its first plane. Collective.
void funnel_chunks(const SlabArray& array, const Partition& partition,
                   const std::function<void(Index, std::span<const unsigned char>)>& store);

}  // namespace feconv
