#include "kernels/algorithms/sort_by_key.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/runtime/buffer.hpp"
#include "kernels/runtime/for_each.hpp"

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>
#endif

namespace feconv {
namespace {

/// Each task counts the keys of its part, which tells it where its numbers go.
std::vector<Index> counting_sort(const std::uint32_t* keys, Index count, Index key_count,
                                 std::uint32_t* order) {
  const Index parts =
      std::clamp<Index>(count / std::max<Index>(16 * key_count, 4096), 1, cpu::thread_count());
  const Index length = divide_up(count, parts);
  // [part][key], with a cache line between the parts.
  const Index pitch = key_count + 16;
  std::vector<std::uint32_t> next(parts * pitch);
  const auto for_each_key = [&](const auto& use) {
    cpu::run_tasks(parts, [&](Index part) {
      std::uint32_t* own = &next[part * pitch];
      const Index end = std::min(count, (part + 1) * length);
      for (Index i = part * length; i < end; ++i) use(own[keys[i]], static_cast<std::uint32_t>(i));
    });
  };
  for_each_key([](std::uint32_t& counter, std::uint32_t /*number*/) { ++counter; });
  std::vector<Index> starts(key_count + 1);
  std::uint32_t placed = 0;
  for (Index key = 0; key < key_count; ++key) {
    for (Index part = 0; part < parts; ++part) placed += std::exchange(next[part * pitch + key], placed);
    starts[key + 1] = placed;
  }
  for_each_key([order](std::uint32_t& place, std::uint32_t number) { order[place++] = number; });
  return starts;
}

#ifdef __CUDACC__
std::vector<Index> radix_sort(Device& device, Scratch& scratch, std::uint32_t* keys, Index count,
                              Index key_count, std::uint32_t* order) {
  const Lease<std::uint32_t> other_keys(scratch, count);
  const Lease<std::uint32_t> other_order(scratch, count);
  std::uint32_t* unsorted = other_order.data();
  for_each(device, count, [=] FECONV_HD(Index i) { unsorted[i] = static_cast<std::uint32_t>(i); });

  cub::DoubleBuffer<std::uint32_t> key_arrays(keys, other_keys.data());
  cub::DoubleBuffer<std::uint32_t> number_arrays(unsorted, order);
  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(key_count)));
  std::size_t bytes = 0;
  const auto sort = [&](void* storage) {
    cuda::check(cub::DeviceRadixSort::SortPairs(storage, bytes, key_arrays, number_arrays, count, 0, bits,
                                                cuda::stream_of(device)),
                "sorting");
  };
  sort(nullptr);  // Without storage, CUB only says how much it needs.
  const Buffer<std::byte> storage(device, static_cast<Index>(bytes));
  sort(storage.data());
  if (number_arrays.Current() != order) device.copy(order, unsorted, count * sizeof(std::uint32_t));

  const std::uint32_t* sorted = key_arrays.Current();
  const Buffer<Index> buffer(device, key_count + 1);
  Index* starts = buffer.data();
  for_each(device, buffer.size(),
           [=] FECONV_HD(Index key) { starts[key] = count_below(sorted, count, key); });
  return buffer.download();
}
#endif

}  // namespace

std::vector<Index> sort_by_key([[maybe_unused]] Device& device, [[maybe_unused]] Scratch& scratch,
                               std::uint32_t* keys, Index count, Index key_count, std::uint32_t* order) {
#ifdef __CUDACC__
  if (device.is_cuda() && count > 0) return radix_sort(device, scratch, keys, count, key_count, order);
#endif
  return counting_sort(keys, count, key_count, order);
}

}  // namespace feconv
