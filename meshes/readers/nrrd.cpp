// NRRD's voxels, attached or detached, in any of its encodings.
#include <bzlib.h>

#include <charconv>
#include <limits>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/nrrd_header.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

enum class NrrdEncoding { raw, gzip, bzip2, hex, text };

NrrdEncoding nrrd_encoding(const NrrdHeader& header) {
  const std::string name = lower_case(header.field("encoding"));
  if (name == "raw") return NrrdEncoding::raw;
  if (name == "gz" || name == "gzip") return NrrdEncoding::gzip;
  if (name == "bz2" || name == "bzip2") return NrrdEncoding::bzip2;
  if (name == "hex") return NrrdEncoding::hex;
  if (name == "txt" || name == "text" || name == "ascii") return NrrdEncoding::text;
  refuse_damaged("its encoding is none of raw, gzip, bzip2, hex and text");
}

std::string unpack_bzip2(std::string packed, Index most_bytes) {
  if (std::max(std::ssize(packed), most_bytes) > std::numeric_limits<unsigned>::max())
    refuse("bzip2 data may have up to 4 GB. Save it with gzip.");
  std::string bytes(most_bytes, '\0');
  auto length = static_cast<unsigned>(most_bytes);
  if (BZ2_bzBuffToBuffDecompress(bytes.data(), &length, packed.data(), static_cast<unsigned>(packed.size()),
                                 0, 0) != BZ_OK)
    refuse_damaged("its bzip2 data cannot be unpacked");
  bytes.resize(length);
  return bytes;
}

std::string unpack_hex(std::string digits) {
  std::erase_if(digits, [](unsigned char letter) { return letter <= ' '; });
  std::string bytes;
  for (const char* pair = digits.data(); pair + 2 <= digits.data() + digits.size(); pair += 2) {
    unsigned value = 0;
    if (std::from_chars(pair, pair + 2, value, 16).ptr != pair + 2)
      refuse_damaged("its voxels are not in hex");
    bytes += static_cast<char>(value);
  }
  return bytes;
}

class NrrdData {
 public:
  NrrdData(const std::filesystem::path& file, const NrrdHeader& header)
      : encoding_(nrrd_encoding(header)),
        lines_(optional_count(header, "lineskip")),
        bytes_(optional_count(header, "byteskip")) {
    for (const std::string& name : header.data_files()) files_.push_back(detached_file(file, name));
    if (!files_.empty()) return;
    files_ = {file};
    start_ = header.length();
  }

  [[nodiscard]] ImagePart read(const VoxelLayout& layout, const Portion& portion) const {
    if (encoding_ == NrrdEncoding::text) return read_text(layout, portion);
    if (files_.size() == 1 && is_streamed()) {
      ByteStream stream = open(files_[0], layout.bytes());
      ImagePart part = stream.read_voxels(layout, portion);
      stream.finish();
      return part;
    }
    // Some encodings give all voxels or none.
    double stored = 0;
    for (const std::filesystem::path& file : files_)
      stored += static_cast<double>(std::filesystem::file_size(file));
    const double ratio = encoding_ == NrrdEncoding::bzip2 ? 5e7 : deflate_ratio;
    check_claim(layout.size, static_cast<double>(layout.bytes()), stored, ratio);
    require_image_bytes(2 * static_cast<double>(layout.bytes()), layout.size, portion.memory);
    std::string voxels;
    for (const std::filesystem::path& file : files_)
      voxels += decode(file, layout.bytes() / std::ssize(files_));
    check_claim(layout.size, static_cast<double>(layout.bytes()), static_cast<double>(voxels.size()));
    return copy_layers(voxels.data(), layout, portion);
  }

 private:
  static Index optional_count(const NrrdHeader& header, const std::string& name) {
    return header.field(name).empty() ? 0 : parse_integer(header.field(name), name);
  }

  [[nodiscard]] bool is_streamed() const {
    return encoding_ == NrrdEncoding::raw || encoding_ == NrrdEncoding::gzip;
  }

  /// At the first byte that is not skipped. A byte skip of -1 says that the voxels are the last `needed`
  /// bytes.
  [[nodiscard]] ByteStream open(const std::filesystem::path& file, Index needed) const {
    ByteStream stored(file, false, start_);
    for (Index line = 0; line < lines_; ++line) {
      if (!stored.read_line()) refuse_damaged("it ends early");
    }
    const auto from_start = [&] {
      return ByteStream(file, encoding_ == NrrdEncoding::gzip || has_gzip_name(file),
                        start_ + stored.position());
    };
    ByteStream stream = from_start();
    // In bzip2, the skipped bytes are packed along with the voxels.
    if (encoding_ != NrrdEncoding::bzip2)
      stream.skip(bytes_ == -1 && is_streamed() ? std::max<Index>(0, from_start().finish() - needed)
                                                : bytes_);
    return stream;
  }

  [[nodiscard]] std::string decode(const std::filesystem::path& file, Index needed) const {
    ByteStream stream = open(file, needed);
    if (is_streamed()) return stream.read_exactly(needed);
    if (encoding_ == NrrdEncoding::hex) return unpack_hex(stream.read_rest()).substr(0, needed);
    constexpr Index longest_preamble = 1 << 20;
    const std::string bytes = unpack_bzip2(stream.read_rest(), needed + std::max(bytes_, longest_preamble));
    const Index skipped = bytes_ < 0 ? std::ssize(bytes) - needed : bytes_;
    return bytes.substr(std::clamp<Index>(skipped, 0, std::ssize(bytes)), needed);
  }

  [[nodiscard]] ImagePart read_text(const VoxelLayout& layout, const Portion& portion) const {
    std::string text;
    for (const std::filesystem::path& file : files_) text.append(open(file, 0).read_rest()).append(" ");
    ImagePart part = parse_voxels(text, layout, portion);
    warn_of_open_end(part, files_.back());
    return part;
  }

  NrrdEncoding encoding_;
  /// To be skipped at the start of each file.
  Index lines_;
  Index bytes_;
  std::vector<std::filesystem::path> files_;
  Index start_ = 0;
};

/// 3D Slicer puts segments that overlap on layers of their own, which it counts from 0.
Index choose_nrrd_layer(const NrrdHeader& header, Index layers, const std::string& wanted) {
  if (layers == 1 && wanted.empty()) return 0;
  std::vector<std::string> names;
  for (Index layer = 0; layer < layers; ++layer) {
    const std::string number = std::to_string(layer);
    if (wanted == number) return layer;
    std::vector<std::string> segments;
    for (const auto& [key, value] : header.pairs()) {
      if (!key.ends_with("_Layer") || value != number) continue;
      const auto name = header.pairs().find(key.substr(0, key.rfind('_')) + "_Name");
      if (name != header.pairs().end()) segments.push_back(name->second);
    }
    if (segments == std::vector{wanted}) return layer;
    names.push_back(segments.empty() ? number : fmt::format("{} ({})", number, listing(segments)));
  }
  refuse("it holds the layers {}. Name one with mesh.dataset, by its number.", listing(names));
}

void check_vectors(const NrrdHeader& header, Index components, const MeshSource& source) {
  check_channels(components, source);
  const std::vector<double> frame = parse_numbers(header.field("measurementframe"), "(), \t");
  if (!frame.empty() && frame != std::vector<double>{1, 0, 0, 0, 1, 0, 0, 0, 1})
    refuse("its vectors have a measurement frame of their own. Save them along the axes of its space.");
}

ImagePart read_nrrd(const MeshSource& source, const Portion& portion) {
  const NrrdHeader header(source.file, source.component.has_value());
  const NrrdData data(source.file, header);
  Index3 size{1, 1, 1};
  for (std::size_t k = 0; k < header.space_axes().size(); ++k)
    size[k] = header.sizes()[header.space_axes()[k]];
  const std::optional<std::size_t> layer_axis = header.layer_axis();
  const Index layers = layer_axis ? header.sizes()[*layer_axis] : 1;
  check_size(size);
  check_size({layers, 1, 1});
  if (source.component) check_vectors(header, layers, source);
  const Index layer =
      source.component ? *source.component : choose_nrrd_layer(header, layers, source.dataset);

  // Layers along the fastest axis widen x, and those along the slowest follow each other along z.
  const bool interleaved = layer_axis == 0;
  VoxelLayout layout{size, header.type(),
                     lower_case(header.field("endian")) == "big" ? ByteOrder::big : ByteOrder::little};
  layout.size[interleaved ? 0 : 2] *= layers;
  const auto read = [&](const Portion& of_stored) { return data.read(layout, of_stored); };
  ImagePart part = interleaved ? read_channel(size, layers, layer, portion, read)
                               : read_box(layout.size, {{0, 0, layer * size[2]}, size}, portion, read);
  header.place(part);
  return part;
}

}  // namespace

extern const Format nrrd_format{.name = "an NRRD file",
                                .extensions = ".nrrd .nhdr ",
                                .read = read_nrrd,
                                .takes_dataset = true,
                                .holds_vectors = true};

}  // namespace feconv
