#include "app/output/chunks.hpp"

#include <omp.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <numeric>
#include <vector>

#include "kernels/runtime/portable.hpp"

namespace feconv {
namespace {

struct Chunk {
  std::vector<unsigned char> shuffled;
  std::vector<unsigned char> packed;
  uLongf packed_bytes = 0;
  int status = Z_OK;
};

struct ChunkHeader {
  int rank = 0;
  Index plane = 0;
  std::size_t bytes = 0;
};

std::size_t plane_bytes(const SlabArray& array, const Partition& partition) {
  const Index3 size = array.size(partition.size);
  return size[0] * size[1] * array.tuple_bytes();
}

std::size_t chunk_bytes(const SlabArray& array, const Partition& partition) {
  return planes_a_chunk(array, partition) * plane_bytes(array, partition);
}

/// One for each thread, unless the planes are so large that this would take gigabytes.
Index chunks_at_once(const SlabArray& array, const Partition& partition) {
  constexpr std::size_t most_bytes = std::size_t{1} << 27;
  const Index most_planes = divide_up(partition.size[2], partition.ranks.count()) + 1;
  const Index in_slab = divide_up(most_planes, planes_a_chunk(array, partition));
  return std::clamp<Index>(static_cast<Index>(most_bytes / chunk_bytes(array, partition)), 1,
                           std::min<Index>(in_slab, omp_get_max_threads()));
}

/// Shuffles and deflates `bytes`. The array's last chunk may be short, and is padded with zeros.
void pack_chunk(std::span<const unsigned char> bytes, std::size_t value_bytes, Chunk& chunk) {
  const std::size_t present = bytes.size() / value_bytes;
  const std::size_t values = chunk.shuffled.size() / value_bytes;
  for (std::size_t byte = 0; byte < value_bytes; ++byte) {
    const unsigned char* from = bytes.data() + byte;
    unsigned char* to = chunk.shuffled.data() + byte * values;
    for (std::size_t i = 0; i < present; ++i) to[i] = from[i * value_bytes];
    std::fill(to + present, to + values, 0);
  }
  chunk.packed_bytes = chunk.packed.size();
  chunk.status = compress2(chunk.packed.data(), &chunk.packed_bytes, chunk.shuffled.data(),
                           chunk.shuffled.size(), Z_BEST_SPEED);
}

}  // namespace

Index planes_a_chunk(const SlabArray& array, const Partition& partition) {
  constexpr std::size_t wanted_bytes = std::size_t{1} << 20;
  Index planes = std::clamp<Index>(static_cast<Index>(wanted_bytes / plane_bytes(array, partition)), 1,
                                   array.size(partition.size)[2]);
  for (int rank = 0; rank < partition.ranks.count(); ++rank) {
    planes = std::gcd(planes, partition.ranks.slab_of(rank, partition.size[2]).begin);
  }
  return planes;
}

std::size_t funnel_bytes(const SlabArray& array, const Partition& partition) {
  const std::size_t bytes = chunk_bytes(array, partition);
  return chunks_at_once(array, partition) * (2 * bytes + compressBound(bytes));
}

void funnel_chunks(const SlabArray& array, const Partition& partition,
                   const std::function<void(Index, std::span<const unsigned char>)>& store) {
  const Communicator& ranks = partition.ranks;
  const Slab slab = partition.slab();
  // The rank above an interface writes its nodes.
  const Index end = slab.end == partition.size[2] ? array.size(partition.size)[2] : slab.end;
  const Index step = planes_a_chunk(array, partition);
  const std::size_t plane = plane_bytes(array, partition);
  std::vector<Chunk> batch(chunks_at_once(array, partition));
  for (Chunk& chunk : batch) {
    chunk.shuffled.resize(step * plane);
    chunk.packed.resize(compressBound(step * plane));
  }
  for (Index next = slab.begin; ranks.any(next < end);) {
    std::vector<ChunkHeader> headers;
    for (; next < end && headers.size() < batch.size(); next += step) headers.push_back({ranks.rank(), next});
    const auto area = static_cast<Index>(plane / array.tuple_bytes());
    const Index lowest = headers.empty() ? end : headers.front().plane;
    const void* values =
        headers.empty() ? nullptr
                        : array.read(area * (lowest - slab.begin), area * (std::min(next, end) - lowest));
#pragma omp parallel for
    for (std::size_t i = 0; i < headers.size(); ++i) {
      const Index first = headers[i].plane;
      pack_chunk({static_cast<const unsigned char*>(values) + (first - lowest) * plane,
                  std::min(step, end - first) * plane},
                 array.value_bytes, batch[i]);
      headers[i].bytes = batch[i].packed_bytes;
    }
    if (std::ranges::any_of(batch, [](const Chunk& chunk) { return chunk.status != Z_OK; })) {
      throw std::bad_alloc();
    }
    const std::vector<ChunkHeader> all_headers = ranks.joined(headers);
    for (std::size_t i = 0; i < headers.size(); ++i) {
      const std::span<const unsigned char> packed(batch[i].packed.data(), headers[i].bytes);
      ranks.first() ? store(headers[i].plane, packed) : ranks.send(0, packed);
    }
    for (std::size_t i = headers.size(); ranks.first() && i < all_headers.size(); ++i) {
      const std::span packed(batch[0].packed.data(), all_headers[i].bytes);
      ranks.receive(all_headers[i].rank, packed);
      store(all_headers[i].plane, packed);
    }
  }
}

}  // namespace feconv
