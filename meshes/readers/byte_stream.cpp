#include "meshes/readers/byte_stream.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <limits>

#include "kernels/runtime/host_memory.hpp"
#include "meshes/readers/isolation.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

constexpr Index stream_chunk = Index{1} << 16;

}  // namespace

void ByteStream::EndInflation::operator()(z_stream_s* stream) const {
  inflateEnd(stream);
  std::default_delete<z_stream>()(stream);
}

ByteStream::ByteStream(const std::filesystem::path& path, bool compressed, Index offset)
    : path_(path), offset_(offset), file_(path, std::ios::binary) {
  if (!file_ || !std::filesystem::is_regular_file(path)) {
    refuse("cannot open {}: {}.", path.string(),
           file_ ? "it is no file" : std::generic_category().message(errno));
  }
  stored_left_ = static_cast<Index>(std::filesystem::file_size(path));
  skip(offset);
  position_ = 0;
  if (!compressed) return;
  packed_.resize(stream_chunk);
  inflation_.reset(std::make_unique<z_stream>().release());
  constexpr int gzip_or_zlib = MAX_WBITS + 32;
  if (inflateInit2(inflation_.get(), gzip_or_zlib) != Z_OK) throw std::bad_alloc();
}

Index ByteStream::read_stored(std::span<std::byte> bytes) {
  const Index count = std::min(std::ssize(bytes), stored_left_);
  if (!file_.read(reinterpret_cast<char*>(bytes.data()), count)) refuse_damaged("a read failed");
  stored_left_ -= count;
  return count;
}

bool ByteStream::refill() {
  if (inflation_->avail_in == 0) {
    inflation_->avail_in = static_cast<uInt>(read_stored(packed_));
    inflation_->next_in = reinterpret_cast<Bytef*>(packed_.data());
  }
  return inflation_->avail_in > 0;
}

Index ByteStream::unpack(std::span<std::byte> bytes) {
  z_stream& stream = *inflation_;
  Index done = 0;
  while (done < std::ssize(bytes) && !ended_) {
    refill();
    const Index room = std::min<Index>(std::ssize(bytes) - done, std::numeric_limits<int>::max());
    stream.next_out = reinterpret_cast<Bytef*>(&bytes[done]);
    stream.avail_out = static_cast<uInt>(room);
    const int status = inflate(&stream, Z_NO_FLUSH);
    done += room - stream.avail_out;
    if (status == Z_STREAM_END) {
      // Parallel compressors write several gzip members, one after the other.
      constexpr Bytef gzip_magic = 0x1f;
      ended_ = !refill() || *stream.next_in != gzip_magic || inflateReset(&stream) != Z_OK;
    } else if (status != Z_OK) {
      refuse_damaged(stream.msg != nullptr ? stream.msg : "its compressed data ends early");
    }
  }
  return done;
}

Index ByteStream::read_some(std::span<std::byte> bytes) {
  const Index count = inflation_ ? unpack(bytes) : read_stored(bytes);
  position_ += count;
  return count;
}

Index ByteStream::skip(Index count) {
  if (count < 0) refuse_damaged("a negative offset");
  // A seek empties the file's buffer, which does not pay for a short way.
  if (!inflation_ && count > BUFSIZ) {
    count = std::min(count, stored_left_);
    if (!file_.seekg(count, std::ios::cur)) refuse_damaged("a seek failed");
    stored_left_ -= count;
    position_ += count;
    return count;
  }
  Index done = 0;
  while (done < count) {
    const Index wanted = std::min(count - done, stream_chunk);
    if (wanted > std::ssize(unwanted_)) unwanted_.resize(wanted);
    const Index passed = read_some(std::span(unwanted_).first(wanted));
    allow_time_for(static_cast<double>(passed));
    done += passed;
    if (passed < wanted) break;
  }
  return done;
}

std::string ByteStream::read_exactly(Index count) {
  if (count < 0 || (!inflation_ && count > stored_left_)) refuse_damaged("it ends early");
  std::string bytes(count, '\0');
  if (read_some(std::as_writable_bytes(std::span(bytes))) < count) refuse_damaged("it ends early");
  return bytes;
}

std::optional<std::string> ByteStream::read_line() {
  constexpr std::size_t longest_line = 1 << 24;
  std::string line;
  for (char letter = 0; letter != '\n'; line += letter) {
    if (line.size() > longest_line) refuse_damaged("a line of its header has no end");
    if (read_some(std::as_writable_bytes(std::span(&letter, 1))) == 1) continue;
    if (line.empty()) return {};
    letter = '\n';
  }
  line.erase(line.find_last_not_of("\r\n") + 1);
  return line;
}

std::string ByteStream::read_rest() {
  require_host_bytes(static_cast<double>(stored_left_), "Reading the file");
  return read_exactly(stored_left_);
}

Index ByteStream::length_left() const {
  if (!inflation_) return stored_left_;
  // Unpacking more than this, only to choose between two errors, would keep the user waiting.
  constexpr Index most = Index{1} << 30;
  ByteStream again(path_, true, offset_);
  again.skip(position_);
  const Index length = again.skip(most);
  return length < most ? length : most_bytes_left();
}

Index ByteStream::most_bytes_left() const {
  return inflation_ ? static_cast<Index>(deflate_ratio) * (stored_left_ + stream_chunk) : stored_left_;
}

ImagePart ByteStream::read_voxels(const VoxelLayout& layout, const Portion& portion) {
  const Index needed = layout.bytes();
  const auto check = [&](Index held) {
    if (held < needed) throw ShortFile(layout.size, static_cast<double>(needed), static_cast<double>(held));
  };
  if (needed > most_bytes_left()) check(length_left());
  VoxelBuffer buffer = [&] {
    try {
      return VoxelBuffer(layout, portion);
    } catch (const ResourceError&) {
      check(length_left());
      throw;
    }
  }();
  // Where z is the fastest axis, the portion is a separate segment of each row of the file.
  const Index3 size = layout.turned(layout.size);
  const Slab layers = buffer.layers();
  const Index segments = layout.order == AxisOrder::xyz && layers.layers() < size[2] ? size[0] * size[1] : 1;
  const Index layer_bytes = needed / (segments * size[2]);
  const Index start = position_;
  for (auto room = buffer.bytes(); !room.empty(); room = room.subspan(layers.layers() * layer_bytes)) {
    skip(layers.begin * layer_bytes);
    read_some(room.first(layers.layers() * layer_bytes));
    skip((size[2] - layers.end) * layer_bytes);
  }
  check(position_ - start);
  return std::move(buffer).finish();
}

Index ByteStream::finish() { return skip(std::numeric_limits<Index>::max()); }

std::filesystem::path detached_file(const std::filesystem::path& header, std::string_view name) {
  const std::filesystem::path folder = std::filesystem::absolute(header).parent_path();
  if (std::filesystem::is_regular_file(folder / name)) return folder / name;
  const std::string wanted = lower_case(name.substr(name.find_last_of("/\\") + 1));
  for (const std::filesystem::path& file : visible_files(folder)) {
    const std::string found = lower_case(file.filename().string());
    if (found == wanted || found == wanted + ".gz") return file;
  }
  refuse("its voxels belong in {}, and there is no such file. Keep the two in one folder.", name);
}

std::vector<std::filesystem::path> visible_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.'))
      files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::string file_head(const std::filesystem::path& path, Index count) {
  return ByteStream(path).read_exactly(std::min(count, static_cast<Index>(std::filesystem::file_size(path))));
}

std::string file_tail(const std::filesystem::path& path, Index count) {
  const auto length = static_cast<Index>(std::filesystem::file_size(path));
  count = std::min(count, length);
  return ByteStream(path, false, length - count).read_exactly(count);
}

void warn_of_open_end(ImagePart& part, const std::filesystem::path& path) {
  if (file_tail(path, 1).find_first_of(" \t\r\n") != std::string::npos) return;
  part.warnings.emplace_back("its last line has no end, so its last number may be truncated.");
}

bool has_gzip_name(const std::filesystem::path& path) {
  return lower_case(path.extension().string()) == ".gz";
}

}  // namespace feconv
