// A vector for the large arrays that all threads fill, and that one alone would take long to clear first.
#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "kernels/runtime/host_memory.hpp"

namespace feconv {

template <class T>
struct UnfilledAllocator {
  static_assert(std::is_trivially_copyable_v<T>);
  using value_type = T;

  UnfilledAllocator() = default;
  template <class Other>
  explicit UnfilledAllocator(const UnfilledAllocator<Other>& /*other*/) {}

  [[nodiscard]] T* allocate(std::size_t count) {
    T* values = std::allocator<T>().allocate(count);
    fault_pages_in(values, count * sizeof(T));
    return values;
  }
  void deallocate(T* values, std::size_t count) { std::allocator<T>().deallocate(values, count); }
  /// Stands in for the construction without arguments, which would write a zero.
  void construct(T* /*value*/) {}

  friend bool operator==(const UnfilledAllocator&, const UnfilledAllocator&) = default;
};

/// Values that are added by size alone, as by `resize(size)`, start undefined.
template <class T>
using UnfilledVector = std::vector<T, UnfilledAllocator<T>>;

}  // namespace feconv
