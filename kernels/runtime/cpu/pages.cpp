#include "kernels/runtime/cpu/pages.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "kernels/runtime/cpu/threads.hpp"

namespace feconv::cpu {

constexpr std::size_t huge_page_bytes = std::size_t{1} << 21;

void* allocate_pages(std::size_t bytes) {
  const bool huge = bytes >= huge_page_bytes;
  // What the set-up has freed goes back to the system before the large vectors come.
  if (bytes >= 2 * huge_page_bytes) malloc_trim(0);
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? huge_page_bytes : 64, bytes) != 0) return nullptr;
  // Only advice: a system that refuses it gives ordinary pages.
  if (huge) static_cast<void>(madvise(memory, bytes, MADV_HUGEPAGE));
  return memory;
}

void fill_pages(void* to, int byte, std::size_t bytes) {
  run_ranges(static_cast<Index>(bytes), huge_page_bytes,
             [&](Index begin, Index end) { std::memset(static_cast<char*>(to) + begin, byte, end - begin); });
}

}  // namespace feconv::cpu
