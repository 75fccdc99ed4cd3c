#include "app/output/background_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <utility>

namespace feconv {

BackgroundFile::BackgroundFile(std::filesystem::path path, std::size_t part_bytes, std::size_t most_parts)
    : path_(std::move(path)),
      part_bytes_(part_bytes),
      most_parts_(most_parts),
      file_(std::fopen(path_.c_str(), "we")) {
  if (!file_) fail_to_write(path_, errno);
}

BackgroundFile::Memory BackgroundFile::take_memory() {
  const bool oldest_is_done = !under_way_.empty() && under_way_.front().wait_for(std::chrono::seconds(0)) ==
                                                         std::future_status::ready;
  if (!oldest_is_done && under_way_.size() < most_parts_)
    return std::make_unique_for_overwrite<std::byte[]>(part_bytes_);
  std::future<Memory> oldest = std::move(under_way_.front());
  under_way_.pop_front();
  return oldest.get();
}

void BackgroundFile::write_part(std::uint64_t position, Memory memory,
                                std::vector<std::span<const std::byte>> pieces) {
  auto work = [this, position, memory = std::move(memory), pieces = std::move(pieces)]() mutable {
    std::uint64_t end = position;
    {
      const std::scoped_lock turn(writing_);
      for (const std::span<const std::byte> piece : pieces) {
        write_now(end, piece);
        end += piece.size();
      }
    }
    // Only a request that the disk begin now. What goes wrong shows in `finish`.
    static_cast<void>(sync_file_range(fileno(file_.get()), static_cast<off_t>(position),
                                      static_cast<off_t>(end - position), SYNC_FILE_RANGE_WRITE));
    return std::move(memory);
  };
  under_way_.push_back(std::async(std::launch::async, std::move(work)));
}

void BackgroundFile::write_now(std::uint64_t position, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written =
        pwrite(fileno(file_.get()), bytes.data(), bytes.size(), static_cast<off_t>(position));
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) fail_to_write(path_, errno);
    bytes = bytes.subspan(written);
    position += written;
  }
}

void BackgroundFile::finish() {
  for (; !under_way_.empty(); under_way_.pop_front()) under_way_.front().get();
  if (std::fclose(file_.release()) != 0) fail_to_write(path_, errno);
  sync_to_disk(path_);
}

}  // namespace feconv
