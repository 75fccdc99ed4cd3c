// How much main memory this process may still take, and how much it has taken.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace feconv {

/// The least of what the system, the control group and the resource limits leave. The first two are
/// divided among `sharers` processes.
std::size_t available_host_bytes(int sharers = 1);

/// What this process's control groups, of version 1 or 2, leave it. Batch systems and containers cap memory
/// through them. `root` is the folder that holds proc and sys.
std::size_t control_group_headroom(const std::filesystem::path& root);

std::size_t resident_host_bytes();
std::size_t peak_host_bytes();

/// Throws a ResourceError that gives both figures unless `bytes` more would fit. `purpose` is a noun
/// phrase, such as "reading scan.tif".
void require_host_bytes(double bytes, std::string_view purpose);

/// Has all threads take the page faults of a large, fresh block, which one alone would take long over.
void fault_pages_in(void* memory, std::size_t bytes);

/// So many zeros. Their memory is faulted in first.
template <class T>
std::vector<T> large_vector(std::size_t size) {
  std::vector<T> values;
  values.reserve(size);
  fault_pages_in(values.data(), size * sizeof(T));
  values.resize(size);
  return values;
}

/// "1.5 GB".
std::string format_bytes(double bytes);

}  // namespace feconv
