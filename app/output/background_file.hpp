// A file whose parts go to the disk on other threads, while the next ones are made.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <future>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "app/output/result_files.hpp"

namespace feconv {

/// Every call may throw the ResourceError of a write that has failed.
class BackgroundFile {
 public:
  using Memory = std::unique_ptr<std::byte[]>;

  /// Up to `most_parts` of `part_bytes` each are in memory at once.
  BackgroundFile(std::filesystem::path path, std::size_t part_bytes, std::size_t most_parts);

  /// Room for one part. It waits for the disk if too many are under way.
  [[nodiscard]] Memory take_memory();
  /// Starts to write the `pieces` of `memory`, one after the other from that position on.
  void write_part(std::uint64_t position, Memory memory, std::vector<std::span<const std::byte>> pieces);
  /// Returns when the bytes may be reused.
  void write_now(std::uint64_t position, std::span<const std::byte> bytes) const;

  /// Waits for all parts, and closes the file. It then would outlast a power cut.
  void finish();

 private:
  std::filesystem::path path_;
  std::size_t part_bytes_;
  std::size_t most_parts_;
  OpenFile file_;
  /// A file takes one write at a time. Threads that wait for it here sleep, whereas in the kernel they would
  /// spin.
  std::mutex writing_;
  /// Last, so that their threads end before the file is closed.
  std::deque<std::future<Memory>> under_way_;
};

}  // namespace feconv
