// After its XML, a .vti has each array in turn: some 64-bit counts, and then the bytes. A plain array has one
// count, of its bytes. A compressed one is cut into blocks, and counts the blocks, the bytes in a whole one
// and in a shorter last one, and then those of each block once it is compressed.
#include "app/output/vti_writer.hpp"

#include <lz4.h>

#include <algorithm>
#include <stdexcept>

#include "app/output/result_files.hpp"
#include "app/output/vti_header.hpp"
#include "app/output/vtk_tuples.hpp"
#include "kernels/runtime/cpu/threads.hpp"
#include "kernels/runtime/portable.hpp"

namespace feconv {
namespace {

/// One thread converts and compresses a block, which stays in its cache meanwhile.
constexpr std::size_t most_block_bytes = std::size_t{1} << 18;
constexpr std::size_t block_room = LZ4_COMPRESSBOUND(most_block_bytes);
/// One is being made, one written, and one waits.
constexpr std::size_t least_parts = 3;
constexpr std::size_t most_parts = 64;

Index blocks_a_part() { return std::clamp<Index>(Index{8} * cpu::thread_count(), 16, 256); }

Index tuples_a_block(const SlabArray& array) {
  return static_cast<Index>(most_block_bytes / array.tuple_bytes());
}

/// No more than the largest array needs: the heap reuses small pieces, while large ones are paged in anew.
std::size_t part_bytes_for(const Image& image, const std::vector<SlabArray>& arrays) {
  Index blocks = 1;
  for (const SlabArray& array : arrays)
    blocks = std::max(blocks, divide_up(product(array.size(image.size)), tuples_a_block(array)));
  return std::min(blocks, blocks_a_part()) * block_room;
}

class ArrayAppender {
 public:
  ArrayAppender(BackgroundFile& file, const Image& image, bool compressed, std::uint64_t position)
      : file_(file), image_(image), compressed_(compressed), position_(position) {}

  /// Where the next array begins in the file.
  [[nodiscard]] std::uint64_t position() const { return position_; }

  void append(const SlabArray& array) {
    const Index tuples = product(array.size(image_.size));
    const Index block = tuples_a_block(array);
    const auto bytes_of = [&](Index count) -> std::uint64_t { return count * array.tuple_bytes(); };
    const auto blocks = static_cast<std::uint64_t>(divide_up(tuples, block));
    std::vector<std::uint64_t> counts{bytes_of(tuples)};
    if (compressed_) counts = {blocks, bytes_of(block), bytes_of(tuples % block)};
    const std::uint64_t start = position_;
    position_ += sizeof(std::uint64_t) * (counts.size() + (compressed_ ? blocks : 0));

    const TupleConversion convert = vtk_conversion(array, image_.direction);
    for (Index first = 0; first < tuples; first += block * blocks_a_part()) {
      const Index count = std::min(block * blocks_a_part(), tuples - first);
      const auto* values = static_cast<const std::byte*>(array.read(first, count));
      BackgroundFile::Memory memory = file_.take_memory();
      std::vector<std::span<const std::byte>> pieces(divide_up(count, block));
      cpu::run_tasks(std::ssize(pieces), [&](Index k) {
        const Index length = std::min(block, count - k * block);
        const auto fill = [&](std::byte* to) { convert(values + bytes_of(k * block), length, to); };
        std::byte* to = &memory[k * (compressed_ ? block_room : bytes_of(block))];
        if (!compressed_) return fill(to);
        alignas(double) std::array<std::byte, most_block_bytes> plain;
        fill(plain.data());
        pieces[k] = {to, compress({plain.data(), bytes_of(length)}, to)};
      });
      if (!compressed_) pieces = {{memory.get(), bytes_of(count)}};
      const std::uint64_t part_start = position_;
      for (const std::span<const std::byte> piece : pieces) {
        if (piece.empty()) throw std::logic_error("LZ4 found no room for a block");
        if (compressed_) counts.push_back(piece.size());
        position_ += piece.size();
      }
      file_.write_part(part_start, std::move(memory), std::move(pieces));
    }
    file_.write_now(start, std::as_bytes(std::span(counts)));
  }

 private:
  static std::size_t compress(std::span<const std::byte> plain, std::byte* to) {
    return LZ4_compress_default(reinterpret_cast<const char*>(plain.data()), reinterpret_cast<char*>(to),
                                static_cast<int>(plain.size()), block_room);
  }

  BackgroundFile& file_;
  const Image& image_;
  bool compressed_;
  std::uint64_t position_;
};

}  // namespace

std::vector<std::string> vtk_files(const std::string& name, const Image& image, int ranks) {
  if (ranks == 1) return {name + ".vti"};
  std::vector<std::string> files(ranks + 1, name + ".pvti");
  for (int rank = 0; rank < ranks; ++rank) files[rank] = piece_file(name, rank, ranks);
  if (needs_vtm(image, ranks)) files.push_back(name + ".vtm");
  return files;
}

// The stream holds one part too.
std::size_t vtk_writer_bytes() { return (least_parts + 1) * blocks_a_part() * block_room; }

std::unique_ptr<BackgroundFile> write_vtk(const std::filesystem::path& folder, const std::string& name,
                                          const Image& image, const Partition& partition,
                                          const std::vector<SlabArray>& arrays, const VtkOptions& options) {
  const Communicator& ranks = partition.ranks;
  const std::vector<std::string> files = vtk_files(name, image, ranks.count());
  if (!ranks.alone() && ranks.first())
    write_text_file(folder / files[ranks.count()], pvti_text(name, image, partition, arrays));
  if (needs_vtm(image, ranks.count()) && ranks.first())
    write_text_file(folder / files.back(), vtm_text(name, ranks.count()));

  const std::size_t part_bytes = part_bytes_for(image, arrays);
  auto file = std::make_unique<BackgroundFile>(
      folder / files[ranks.rank()], part_bytes,
      std::min(most_parts, least_parts + options.backlog_bytes / part_bytes));
  std::vector<std::uint64_t> offsets(arrays.size());
  const auto write_header = [&] {
    const std::string header = vti_header(image, partition, arrays, offsets, options.compressed);
    file->write_now(0, std::as_bytes(std::span(header)));
    return header.size();
  };
  // The offsets are known only once the arrays are written.
  const std::uint64_t header_bytes = write_header();
  ArrayAppender appender(*file, image, options.compressed, header_bytes);
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    offsets[k] = appender.position() - header_bytes;
    appender.append(arrays[k]);
  }
  file->write_now(appender.position(), std::as_bytes(std::span(vti_footer)));
  write_header();
  return file;
}

}  // namespace feconv
