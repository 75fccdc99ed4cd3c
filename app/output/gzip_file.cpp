#include "app/output/gzip_file.hpp"

#include <fmt/core.h>
#include <omp.h>
#include <zlib.h>

#include <cerrno>
#include <new>

#include "app/output/result_files.hpp"
#include "app/version.hpp"
#include "kernels/runtime/portable.hpp"

namespace feconv {
namespace {

constexpr Index gzip_block_bytes = Index{1} << 20;

/// Returns false if memory is short. Only runs of equal bytes are looked for: those of the void shrink, and
/// the digits of a field would not anyway.
bool deflate_block(std::span<const std::byte> plain, std::vector<unsigned char>& packed) {
  constexpr int raw_window_bits = -15;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, raw_window_bits, 8, Z_RLE) != Z_OK) return false;
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(plain.data()));
  stream.avail_in = plain.size();
  stream.next_out = packed.data();
  stream.avail_out = packed.size();
  const bool done = deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_out > 0;
  packed.resize(stream.total_out);
  return done;
}

}  // namespace

void GzipFile::Stretch::add(const Stretch& next) {
  checksum = crc32_combine(checksum, next.checksum, next.plain_bytes);
  plain_bytes += next.plain_bytes;
  packed_bytes += next.packed_bytes;
}

std::size_t GzipFile::part_bytes() { return gzip_block_bytes * omp_get_max_threads(); }

GzipFile::GzipFile(std::filesystem::path path, std::string_view preamble, Communicator ranks)
    : path_(std::move(path)), ranks_(std::move(ranks)) {
  if (!ranks_.first()) return;
  stream_.open(path_, std::ios::binary);
  // The header of RFC 1952, with a comment by which a later run knows the file.
  stream_ << preamble << std::string_view("\x1f\x8b\x08\x10\0\0\0\0\0\x03", 10)
          << fmt::format(" generator=\"{}\"", generator_name) << '\0';
  if (!stream_) fail_to_write(path_, errno);
}

void GzipFile::write(std::span<const unsigned char> bytes) {
  if (!stream_.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)))
    fail_to_write(path_, errno);
}

void GzipFile::append(std::span<const std::byte> bytes) {
  const Index count = divide_up(std::ssize(bytes), gzip_block_bytes);
  const std::size_t room = std::min(gzip_block_bytes, std::ssize(bytes)) * 9 / 8 + 1024;
  std::vector blocks(count, std::vector<unsigned char>(room));
  std::vector<Stretch> stretches(count);
  bool done = true;
#pragma omp parallel for reduction(&& : done) if (count > 1)
  for (Index k = 0; k < count; ++k) {
    const std::span plain = bytes.subspan(
        k * gzip_block_bytes, std::min(gzip_block_bytes, std::ssize(bytes) - k * gzip_block_bytes));
    done = deflate_block(plain, blocks[k]) && done;
    stretches[k] = {crc32_z(0, reinterpret_cast<const Bytef*>(plain.data()), plain.size()), std::ssize(plain),
                    std::ssize(blocks[k])};
  }
  if (!done) throw std::bad_alloc();
  for (Index k = 0; k < count; ++k) {
    own_.add(stretches[k]);
    if (ranks_.first()) {
      write(blocks[k]);
    } else {
      waiting_.insert(waiting_.end(), blocks[k].begin(), blocks[k].end());
    }
  }
}

void GzipFile::gather() {
  const std::vector<Stretch> all = ranks_.each(own_);
  if (!ranks_.first()) {
    if (!waiting_.empty()) ranks_.send<unsigned char>(0, waiting_);
    waiting_.clear();
    own_ = {};
    return;
  }
  for (int rank = 1; rank < ranks_.count(); ++rank) {
    std::vector<unsigned char> theirs(all[rank].packed_bytes);
    if (!theirs.empty()) ranks_.receive<unsigned char>(rank, theirs);
    write(theirs);
    own_.add(all[rank]);
  }
}

void GzipFile::finish() {
  if (!ranks_.first()) return;
  // An empty last block, and then the checksum and the length.
  std::vector<unsigned char> end{0x03, 0x00};
  for (const std::uint64_t number :
       {std::uint64_t{own_.checksum}, static_cast<std::uint64_t>(own_.plain_bytes)}) {
    for (int byte = 0; byte < 4; ++byte) end.push_back(static_cast<unsigned char>(number >> (8 * byte)));
  }
  write(end);
  stream_.close();
  if (!stream_) fail_to_write(path_, errno);
}

}  // namespace feconv
