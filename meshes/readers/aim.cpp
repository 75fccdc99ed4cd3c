// Scanco's AIM, versions 2 and 3: a table of block lengths, then a header, a log and the voxels.
#include <algorithm>
#include <bit>
#include <cmath>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/scanco.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

/// The upper half of the header's type code.
enum class AimStorage {
  bytes = 1,
  shorts = 2,
  integers = 3,
  vax_floats = 4,
  bit_cubes = 6,
  value_runs = 8,
  binary_runs = 21,
  unsigned_bytes = 22,
  unsigned_shorts = 23,
  floats = 26
};

struct AimHeader {
  /// The width of lengths and indices: 4 in version 2, and 8 in version 3.
  Index word = 4;
  Index data_bytes = 0;
  AimStorage storage = AimStorage::bytes;
  Index3 position{};
  Index3 size{};
  /// The depth of a frame on every side, whose voxels are not valid. Run-length codes leave it out.
  Index3 margin{};
  Vector3 spacing{};
  /// Lines of a name and a value, to which each step of processing has added its own.
  std::string log{};

  [[nodiscard]] Crop valid_box() const {
    return {margin, {size[0] - 2 * margin[0], size[1] - 2 * margin[1], size[2] - 2 * margin[2]}};
  }

  [[nodiscard]] Index integer_at(std::string_view block, Index offset) const {
    return word == 4 ? number_at<std::int32_t>(block, offset) : number_at<std::int64_t>(block, offset);
  }
};

/// A VAX float is an IEEE one with its halves exchanged, times four, and with neither NaN nor subnormals.
float vax_float(std::uint32_t stored) {
  const std::uint32_t bits = std::rotl(stored, 16);
  const int exponent = static_cast<int>((bits >> 23) & 0xff);
  if (exponent == 0) return 0;
  const float magnitude = std::ldexp(static_cast<float>((bits & 0x7fffff) | 0x800000), exponent - 152);
  return bits >> 31 == 0 ? magnitude : -magnitude;
}

/// Leaves the stream at the voxels.
AimHeader read_aim_header(ByteStream& stream) {
  AimHeader header;
  std::string table = stream.read_exactly(16);
  if (table.starts_with("AIMDATA_V030")) {
    header.word = 8;
    table = stream.read_exactly(4 * header.word);
  }
  const bool version_3 = header.word == 8;
  // The first entry is the table's own length, and the first four are all that matter.
  const Index table_bytes = header.integer_at(table, 0);
  const Index header_bytes = header.integer_at(table, header.word);
  if (table_bytes < 4 * header.word || header_bytes != (version_3 ? 224 : 140)) {
    refuse_damaged("it does not start like an AIM file of version 2 or 3");
  }
  header.data_bytes = header.integer_at(table, 3 * header.word);
  stream.skip(table_bytes - 4 * header.word);
  const std::string block = stream.read_exactly(header_bytes);
  header.log = stream.read_exactly(header.integer_at(table, 2 * header.word));

  const Index triples = version_3 ? 16 : 24;
  header.storage = static_cast<AimStorage>(number_at<std::uint16_t>(block, triples - 2));
  for (int axis = 0; axis < 3; ++axis) {
    const auto offset = [&](Index triple) { return triples + (3 * triple + axis) * header.word; };
    header.position[axis] = header.integer_at(block, offset(0));
    header.size[axis] = header.integer_at(block, offset(1));
    header.margin[axis] = header.integer_at(block, offset(2));
    // Nanometres in version 3, and millimetres before.
    header.spacing[axis] = version_3 ? static_cast<double>(header.integer_at(block, offset(7))) / 1e6
                                     : as_decimal(vax_float(number_at<std::uint32_t>(block, offset(7))));
  }
  check_size(header.size);
  for (int axis = 0; axis < 3; ++axis) {
    const Index margin = header.margin[axis];
    if (margin < 0 || margin > (header.size[axis] - 1) / 2) refuse_damaged("its margin exceeds its size");
  }
  return header;
}

/// Each byte holds 2 x 2 x 2 voxels, a bit each. One last byte gives the value of the voxels whose bit is
/// set.
ImagePart unpack_bit_cubes(ByteStream& stream, const AimHeader& header, const Portion& portion) {
  const Index3& size = header.size;
  const Index3 cubes{(size[0] + 1) / 2, (size[1] + 1) / 2, (size[2] + 1) / 2};
  check_claim(size, static_cast<double>(product(cubes) + 1), static_cast<double>(header.data_bytes));
  VoxelBuffer buffer({size, VoxelType::int8}, portion);
  const Slab layers = buffer.layers();
  const Slab held{layers.begin / 2, (layers.end + 1) / 2};
  stream.skip(cubes[0] * cubes[1] * held.begin);
  const std::string data = stream.read_exactly(product(slab_size(cubes, held)));
  stream.skip(cubes[0] * cubes[1] * (cubes[2] - held.end));
  const auto solid = static_cast<std::byte>(stream.read_exactly(1)[0]);
  const std::span<std::byte> voxels = buffer.bytes();
#pragma omp parallel for
  for (Index z = layers.begin; z < layers.end; ++z) {
    for (Index y = 0; y < size[1]; ++y) {
      for (Index x = 0; x < size[0]; ++x) {
        const auto cube =
            static_cast<unsigned char>(data[flat_index({x / 2, y / 2, z / 2 - held.begin}, cubes)]);
        const bool set = ((cube >> (x % 2 + 2 * (y % 2) + 4 * (z % 2))) & 1) != 0;
        voxels[flat_index({x, y, z - layers.begin}, size)] = set ? solid : std::byte{};
      }
    }
  }
  return std::move(buffer).finish();
}

/// Calls `run(value, length)` for each run of a run-length code.
void for_each_run(ByteStream& stream, const AimHeader& header, auto run) {
  if (header.data_bytes < header.word + 2) refuse_damaged("it ends early");
  stream.skip(header.word);
  const bool binary = header.storage == AimStorage::binary_runs;
  const std::string values = stream.read_exactly(binary ? 2 : 0);
  constexpr Index chunk = Index{1} << 16;
  int turn = 0;
  for (Index left = header.data_bytes - header.word - std::ssize(values); left > 0; left -= chunk) {
    const std::string data = stream.read_exactly(std::min(left, chunk));
    if (!binary) {
      for (std::size_t i = 0; i + 1 < data.size(); i += 2)
        run(data[i], static_cast<unsigned char>(data[i + 1]));
      continue;
    }
    // Two values take turns, but a length of 255 stands for 254 voxels after which the same value goes on.
    for (const char code : data) {
      const Index length = static_cast<unsigned char>(code);
      run(values[turn], std::min<Index>(length, 254));
      if (length != 255) turn = 1 - turn;
    }
  }
}

ImagePart unpack_runs(ByteStream& stream, const AimHeader& header, const Portion& portion) {
  const Index3 inner = header.valid_box().size;
  constexpr double longest_run = 255;
  check_claim(inner, static_cast<double>(product(inner)), static_cast<double>(header.data_bytes),
              longest_run);
  VoxelBuffer buffer({inner, VoxelType::int8}, portion);
  const std::span<std::byte> voxels = buffer.bytes();
  const Index first = flat_index({0, 0, buffer.layers().begin}, inner);
  const auto in_portion = [&](Index voxel) {
    return voxels.begin() + std::clamp<Index>(voxel - first, 0, std::ssize(voxels));
  };
  Index total = 0;
  for_each_run(stream, header, [&](char value, Index length) {
    std::fill(in_portion(total), in_portion(total + length), static_cast<std::byte>(value));
    total += length;
  });
  if (total != product(inner)) {
    refuse_damaged(fmt::format("its header claims {} voxels, and its runs hold {}", describe(inner), total));
  }
  return std::move(buffer).finish();
}

ImagePart read_aim_voxels(ByteStream& stream, const AimHeader& header, const Portion& portion) {
  const auto read_plain = [&](VoxelType type) {
    return read_box(header.size, header.valid_box(), portion, [&](const Portion& stored) {
      return stream.read_voxels({header.size, type}, stored);
    });
  };
  switch (header.storage) {
    case AimStorage::bytes:
      return read_plain(VoxelType::int8);
    case AimStorage::unsigned_bytes:
      return read_plain(VoxelType::uint8);
    case AimStorage::shorts:
      return read_plain(VoxelType::int16);
    case AimStorage::unsigned_shorts:
      return read_plain(VoxelType::uint16);
    case AimStorage::integers:
      return read_plain(VoxelType::int32);
    case AimStorage::floats:
      return read_plain(VoxelType::float32);
    case AimStorage::vax_floats: {
      ImagePart part = read_plain(VoxelType::float32);
      auto& values = std::get<std::vector<float>>(part.image.values);
#pragma omp parallel for
      for (Index i = 0; i < std::ssize(values); ++i)
        values[i] = vax_float(std::bit_cast<std::uint32_t>(values[i]));
      return part;
    }
    case AimStorage::bit_cubes:
    case AimStorage::value_runs:
    case AimStorage::binary_runs:
      if (header.data_bytes > stream.most_bytes_left()) refuse_damaged("it ends early");
      if (header.storage != AimStorage::bit_cubes) return unpack_runs(stream, header, portion);
      return read_box(header.size, header.valid_box(), portion,
                      [&](const Portion& stored) { return unpack_bit_cubes(stream, header, stored); });
  }
  refuse("its voxels have the type {}, which feconv does not read. Convert it to char, short or float.",
         static_cast<int>(header.storage));
}

std::optional<Calibration> calibration_in(std::string_view log) {
  const auto entry = [&](std::string_view name) {
    const std::size_t last = log.rfind(name);
    if (last == std::string_view::npos) return std::string_view();
    return trimmed_text(text_after(log.substr(last), name, {"\r\n\0", 3}).value_or(""));
  };
  const std::optional<double> mu_scaling = parse_number(entry("Mu_Scaling"));
  const std::optional<double> slope = parse_number(entry("Density: slope"));
  const std::optional<double> intercept = parse_number(entry("Density: intercept"));
  if (!mu_scaling || !slope || !intercept) return {};
  return scanco_calibration(*mu_scaling, {*slope, *intercept}, entry("Density: unit"));
}

ImagePart read_aim(const MeshSource& source, const Portion& portion) {
  ByteStream stream(source.file);
  const AimHeader header = read_aim_header(stream);
  ImagePart part = read_aim_voxels(stream, header, portion);
  set_spacing(part, header.spacing, "mm");
  Vector3 corner{};
  for (int axis = 0; axis < 3; ++axis) {
    corner[axis] = (static_cast<double>(header.position[axis]) + static_cast<double>(header.margin[axis])) *
                   header.spacing[axis];
  }
  set_origin(part, corner, Anchor::corner);
  // A segmentation is of bytes, and still has the log of the scan that it was made from.
  if (bytes_per_voxel(type_of(part.image.values)) > 1) part.calibration = calibration_in(header.log);
  return part;
}

}  // namespace

extern const Format aim_format{.name = "a Scanco AIM file", .extensions = ".aim ", .read = read_aim};

}  // namespace feconv
