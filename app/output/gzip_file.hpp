// One gzip stream that all threads of all ranks compress. Each block is deflated by itself and ends on a
// whole byte, so the blocks need only be put one after the other.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/distributed/communicator.hpp"

namespace feconv {

/// The first rank writes the file. Any call may throw a ResourceError.
class GzipFile {
 public:
  /// `preamble` stands before the stream, as it is.
  GzipFile(std::filesystem::path path, std::string_view preamble, Communicator ranks);

  /// Adds this rank's next bytes.
  void append(std::span<const std::byte> bytes);
  /// Puts what the ranks have added so far into the file, in their order. Collective.
  void gather();
  /// After the last `gather`.
  void finish();

  /// What `append` does best with: a block for each thread.
  static std::size_t part_bytes();

 private:
  /// Some consecutive bytes of the stream.
  struct Stretch {
    unsigned long checksum = 0;
    Index plain_bytes = 0;
    Index packed_bytes = 0;

    void add(const Stretch& next);
  };

  void write(std::span<const unsigned char> bytes);

  std::filesystem::path path_;
  Communicator ranks_;
  std::ofstream stream_;
  /// On the first rank, all that is written. On the others, what is `waiting_`.
  Stretch own_;
  std::vector<unsigned char> waiting_;
};

}  // namespace feconv
