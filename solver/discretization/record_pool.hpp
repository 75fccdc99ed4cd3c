// Records of one size on the device, whose number grows without moving any. Kernels take new ones themselves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/runtime/buffer.hpp"
#include "kernels/runtime/portable.hpp"

namespace feconv {

/// A pool as a kernel sees it. It stays valid as the pool grows, so a recorded graph may hold it.
struct RecordView {
  static constexpr std::uint32_t page_records = 64;
  /// The number of no record. The others are counted from 1.
  static constexpr std::uint32_t none = 0;

  struct Counts {
    /// Past the capacity, it goes on counting the requests that failed.
    std::uint32_t taken;
    std::uint32_t capacity;
  };

  std::byte* const* pages = nullptr;
  Counts* counts = nullptr;
  Index record_bytes = 0;

  [[nodiscard]] FECONV_INLINE void* operator[](std::uint32_t number) const {
    return pages[(number - 1) / page_records] + (number - 1) % page_records * record_bytes;
  }

  /// A record of zeros, or `none` if the pool is full.
  [[nodiscard]] FECONV_INLINE std::uint32_t take() const {
    const std::uint32_t before = atomic_add(&counts->taken, 1);
    return before < counts->capacity ? before + 1 : none;
  }
};

class RecordPool {
 public:
  /// It starts without room. `most` is more than will ever be taken.
  RecordPool(Device& device, Index record_bytes, Index most)
      : device_(&device),
        record_bytes_(record_bytes),
        pages_(device, divide_up(most, RecordView::page_records) + 1),
        counts_(Buffer<RecordView::Counts>::zeros(device, 1)) {}

  [[nodiscard]] RecordView view() const { return {pages_.data(), counts_.data(), record_bytes_}; }

  /// What `grow` would allocate: nothing, unless a request has failed. It waits for the device.
  [[nodiscard]] std::size_t wanted_bytes() const { return wanted_pages() * page_bytes(); }

  /// Makes room for the requests that failed, which must then be made again.
  void grow() {
    const Index pages = wanted_pages();
    if (pages == 0) return;
    const std::uint32_t taken = capacity();
    std::byte* const block =
        blocks_.emplace_back(Buffer<std::byte>::zeros(*device_, pages * page_bytes())).data();
    for (Index page = 0; page < pages; ++page) host_pages_.push_back(block + page * page_bytes());
    pages_.upload(host_pages_);
    set_taken(taken);
  }

  /// Forgets the requests that failed.
  void refuse() {
    if (wanted_pages() > 0) set_taken(capacity());
  }

 private:
  [[nodiscard]] std::uint32_t capacity() const {
    return static_cast<std::uint32_t>(host_pages_.size() * RecordView::page_records);
  }

  void set_taken(std::uint32_t taken) {
    const RecordView::Counts counts{taken, capacity()};
    counts_.upload({&counts, 1});
  }

  [[nodiscard]] Index page_bytes() const { return RecordView::page_records * record_bytes_; }

  /// A hundredth of the most is added, so that a front which creeps on does not stop every pass.
  [[nodiscard]] Index wanted_pages() const {
    const std::uint32_t taken = counts_.read(0).taken;
    if (taken <= capacity()) return 0;
    return std::min(divide_up(taken - capacity(), RecordView::page_records) + pages_.size() / 100,
                    pages_.size() - std::ssize(host_pages_));
  }

  Device* device_;
  Index record_bytes_;
  std::vector<Buffer<std::byte>> blocks_;
  std::vector<std::byte*> host_pages_;
  Buffer<std::byte*> pages_;
  Buffer<RecordView::Counts> counts_;
};

}  // namespace feconv
