#include "kernels/runtime/host_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <limits>
#include <memory>
#include <optional>
#include <system_error>

#include "kernels/errors.hpp"

namespace feconv {
namespace {

/// The number that follows the word `key` in a kernel file, or its first number if the key is empty.
std::optional<std::size_t> kernel_figure(const std::filesystem::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  std::size_t value = 0;
  return file >> value ? std::optional(value) : std::nullopt;
}

std::size_t headroom(std::size_t limit, std::size_t used) { return limit - std::min(limit, used); }

std::size_t headroom_under(int resource, std::string_view usage_key) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) throw std::system_error(errno, std::generic_category(), "getrlimit");
  return headroom(limit.rlim_cur, 1024 * kernel_figure("/proc/self/status", usage_key).value_or(0));
}

/// Where a version of control groups keeps its figures on memory. Cached files count as free.
struct MemoryController {
  const char* mount;
  const char* limit_file;
  /// In memory.stat, what the group and those below it use.
  const char* usage_key;
};
constexpr MemoryController controller_v1{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"};
constexpr MemoryController controller_v2{"sys/fs/cgroup", "memory.max", "anon"};

constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

/// A limit on any of its parents binds a group too. In a container, only the top folder may exist.
std::size_t headroom_in_group(const std::filesystem::path& root, const MemoryController& controller,
                              std::filesystem::path group) {
  std::size_t least = no_limit;
  for (;; group = group.parent_path()) {
    const std::filesystem::path folder = root / controller.mount / group;
    const std::filesystem::path figures = folder / "memory.stat";
    // Version 1 also tells the limit of parents that a container hides.
    for (const auto& limit : {kernel_figure(folder / controller.limit_file),
                              kernel_figure(figures, "hierarchical_memory_limit")}) {
      if (limit)
        least = std::min(least, headroom(*limit, kernel_figure(figures, controller.usage_key).value_or(0)));
    }
    if (group.empty()) return least;
  }
}

}  // namespace

std::size_t control_group_headroom(const std::filesystem::path& root) {
  std::size_t least = no_limit;
  std::ifstream groups(root / "proc/self/cgroup");
  // A line is number:controllers:group, and that of version 2 names no controllers.
  for (std::string number, controllers, group; std::getline(groups, number, ':') &&
                                               std::getline(groups, controllers, ':') &&
                                               std::getline(groups, group);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",memory,") == std::string::npos) continue;
    least = std::min(least, headroom_in_group(root, controllers.empty() ? controller_v2 : controller_v1,
                                              std::filesystem::path(group).relative_path()));
  }
  return least;
}

std::size_t available_host_bytes(int sharers) {
  const auto system = kernel_figure("/proc/meminfo", "MemAvailable:");
  return std::min({system ? 1024 * *system / sharers : no_limit, control_group_headroom("/") / sharers,
                   headroom_under(RLIMIT_AS, "VmSize:"), headroom_under(RLIMIT_DATA, "VmData:")});
}

std::size_t resident_host_bytes() { return 1024 * kernel_figure("/proc/self/status", "VmRSS:").value_or(0); }

std::size_t peak_host_bytes() { return 1024 * kernel_figure("/proc/self/status", "VmHWM:").value_or(0); }

void require_host_bytes(double bytes, std::string_view purpose) {
  const auto available = static_cast<double>(available_host_bytes());
  if (bytes <= available) return;
  throw ResourceError(
      fmt::format("{} needs {} of memory, and {} is available. Crop or coarsen the image (mesh.crop, "
                  "mesh.coarsen), or use a machine with more memory.",
                  purpose, format_bytes(bytes), format_bytes(available)));
}

void fault_pages_in(void* memory, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  if (bytes < 16 * huge_page || std::align(huge_page, huge_page, memory, bytes) == nullptr) return;
  const std::size_t pages = bytes / huge_page;
  // Only advice: a system that refuses it gives ordinary pages.
  static_cast<void>(madvise(memory, pages * huge_page, MADV_HUGEPAGE));
#pragma omp parallel for
  for (std::size_t page = 0; page < pages; ++page) {
    for (std::size_t byte = 0; byte < huge_page; byte += 4096)
      static_cast<volatile char*>(memory)[page * huge_page + byte] = 0;
  }
}

std::string format_bytes(double bytes) {
  constexpr std::array units{"B", "kB", "MB", "GB", "TB", "PB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, units.at(unit));
}

}  // namespace feconv
