// A file's bytes in sequence, unpacked on the way if they are gzip or zlib data.
#pragma once

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <span>
#include <string>

#include "meshes/readers/voxel_buffer.hpp"

struct z_stream_s;

namespace feconv {

class ByteStream {
 public:
  /// The stream starts `offset` bytes into the file.
  explicit ByteStream(const std::filesystem::path& path, bool compressed = false, Index offset = 0);

  /// Each returns the number of bytes read or skipped, which is less than asked for at the stream's end.
  Index read_some(std::span<std::byte> bytes);
  Index skip(Index count);

  /// Throws an InputError if the stream ends first.
  std::string read_exactly(Index count);

  /// Up to the next line feed, without it or a carriage return. It has no value at the stream's end.
  std::optional<std::string> read_line();

  /// All that is left of uncompressed data. Throws a ResourceError if that does not fit in memory.
  std::string read_rest();

  /// The bytes read or skipped so far.
  [[nodiscard]] Index position() const { return position_; }

  /// Advances over all voxels, and keeps the portion's. Throws a ShortFile if the stream ends first, before
  /// allocating if that can be known.
  ImagePart read_voxels(const VoxelLayout& layout, const Portion& portion);

  /// An upper bound on the bytes left, which is exact for uncompressed data.
  [[nodiscard]] Index most_bytes_left() const;

  /// Reads to the end, which tests the checksum of compressed data, and returns how many bytes were left.
  Index finish();

 private:
  struct EndInflation {
    void operator()(z_stream_s* stream) const;
  };

  Index read_stored(std::span<std::byte> bytes);
  /// The bytes left, counted by unpacking them if need be. Beyond 1 GiB of that, only an upper bound.
  [[nodiscard]] Index length_left() const;
  bool refill();
  Index unpack(std::span<std::byte> bytes);

  std::filesystem::path path_;
  Index offset_;
  std::ifstream file_;
  Index stored_left_ = 0;
  Index position_ = 0;
  std::unique_ptr<z_stream_s, EndInflation> inflation_;
  std::vector<std::byte> packed_;
  std::vector<std::byte> unwanted_;
  bool ended_ = false;
};

bool has_gzip_name(const std::filesystem::path& path);

/// The file beside a header that holds its voxels. The header may name it with a path of the machine that
/// wrote it, or in another letter case, or as it was before it was gzipped. Throws an InputError if there is
/// none.
std::filesystem::path detached_file(const std::filesystem::path& header, std::string_view name);

/// The files directly inside, by name, without hidden ones.
std::vector<std::filesystem::path> visible_files(const std::filesystem::path& folder);

/// The first or the last bytes of a file, up to `count`.
std::string file_head(const std::filesystem::path& path, Index count);
std::string file_tail(const std::filesystem::path& path, Index count);

/// Warns if a text file does not end in white space. One that is cut within its last number still has the
/// right count of voxels.
void warn_of_open_end(ImagePart& part, const std::filesystem::path& path);

/// The number at `offset` in a header.
template <class T>
T number_at(std::string_view header, std::size_t offset, ByteOrder order = ByteOrder::little) {
  if (offset + sizeof(T) > header.size()) throw std::out_of_range("a field lies outside its header");
  T number{};
  std::memcpy(&number, header.data() + offset, sizeof(T));
  if (order == ByteOrder::big) std::ranges::reverse(std::as_writable_bytes(std::span(&number, 1)));
  return number;
}

}  // namespace feconv
