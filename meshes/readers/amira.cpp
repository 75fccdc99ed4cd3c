// Amira's and Avizo's .am: a header of text, then numbered sections of data. Only uniform lattices are
// images.
#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

/// As declared by a line such as: Lattice { byte Labels } @1(HxByteRLE,1234)
struct AmiraSection {
  std::string mark;
  std::string name;
  std::string type;
  std::string encoding{};
  /// Only where there is an encoding.
  Index stored_bytes = 0;
};

struct AmiraHeader {
  bool binary = true;
  ByteOrder order = ByteOrder::big;
  Index3 size{};
  std::vector<AmiraSection> sections{};
  /// Each line, with a space on either side.
  std::string text{};
  /// That of the section at whose data the stream stands.
  std::string mark{};

  [[nodiscard]] std::string_view parameter(std::string_view name) const {
    return trimmed_text(text_after(text, fmt::format(" {} ", name), ",}\n").value_or(""));
  }
  [[nodiscard]] std::string_view word(std::string_view name) const {
    return text_after(parameter(name), "\"", "\"").value_or("");
  }
};

AmiraHeader read_amira_header(ByteStream& stream) {
  const std::string first = stream.read_line().value_or("");
  if (!first.starts_with("# AmiraMesh") && !first.starts_with("# Avizo"))
    refuse_damaged("it does not start with AmiraMesh or Avizo");
  AmiraHeader header{first.find("BINARY") != std::string::npos,
                     first.find("LITTLE-ENDIAN") != std::string::npos ? ByteOrder::little : ByteOrder::big};
  while (header.mark.empty()) {
    std::optional<std::string> line = stream.read_line();
    if (!line) refuse_damaged("it has no data");
    std::ranges::replace(*line, '\t', ' ');
    header.text.append(" ").append(*line).append(" \n");
    const std::vector<std::string_view> words = split(*line, " {}(),=");
    if (line->starts_with('@')) header.mark = words[0];
    if (words.size() < 4 || words[0] != "Lattice" || !words[3].starts_with('@')) continue;
    header.sections.push_back({std::string(words[3]), std::string(words[2]), std::string(words[1])});
    if (words.size() < 6) continue;
    header.sections.back().encoding = words[4];
    header.sections.back().stored_bytes = parse_integer(words[5], "length of data");
  }
  const std::string_view coordinates = header.word("CoordType");
  if (header.sections.empty() || (!coordinates.empty() && coordinates != "uniform"))
    refuse("it holds a mesh, or a lattice that is not uniform. Resample it to a uniform lattice.");
  header.size = parse_integers(header.parameter("define Lattice"), "lattice");
  return header;
}

/// The type may have a count of components, as in float[3].
VoxelLayout amira_layout(const AmiraHeader& header, const AmiraSection& section) {
  using enum VoxelType;
  constexpr std::array<std::pair<std::string_view, VoxelType>, 9> types{{{"byte", uint8},
                                                                         {"sbyte", int8},
                                                                         {"short", int16},
                                                                         {"ushort", uint16},
                                                                         {"int", int32},
                                                                         {"uint", uint32},
                                                                         {"int64", int64},
                                                                         {"float", float32},
                                                                         {"double", float64}}};
  for (const auto& [name, type] : types) {
    if (section.type.substr(0, section.type.find('[')) == name) return {header.size, type, header.order};
  }
  return {.type = voxel_type('?', 0)};
}

Index amira_components(const AmiraSection& section) {
  const Index count = parse_integer(text_after(section.type, "[", "]").value_or("1"), "count of components");
  if (count < 1 || count > 16) refuse_damaged("its count of components is not possible");
  return count;
}

void advance_to_section(ByteStream& stream, AmiraHeader& header, const std::string& mark) {
  while (header.mark != mark) {
    const auto passed = std::ranges::find(header.sections, header.mark, &AmiraSection::mark);
    if (header.binary && passed != header.sections.end()) {
      stream.skip(passed->encoding.empty() ? amira_components(*passed) * amira_layout(header, *passed).bytes()
                                           : passed->stored_bytes);
    }
    do {
      const std::optional<std::string> line = stream.read_line();
      if (!line) refuse_damaged("it ends early");
      header.mark = trimmed_text(*line);
    } while (!header.mark.starts_with('@'));
  }
}

/// A count below 128 repeats the next byte. From 128 on, its lower bits count bytes that stand as they are.
ImagePart unpack_amira_runs(const std::string& code, const VoxelLayout& layout, const Portion& portion) {
  check_claim(layout.size, static_cast<double>(layout.bytes()), static_cast<double>(code.size()), 64);
  VoxelBuffer buffer(layout, portion);
  const std::span<std::byte> kept = buffer.bytes();
  // Counted from the portion's first byte.
  Index at = -buffer.layers().begin * (layout.bytes() / layout.size[2]);
  const Index end = at + layout.bytes();
  for (std::size_t next = 0; at < end;) {
    const auto head = static_cast<unsigned char>(code[next++]);
    const std::size_t count = head & 127U;
    const bool literal = head > 127;
    if (next + (literal ? count : 1) > code.size()) refuse_damaged("its runs end early");
    for (std::size_t i = 0; i < count; ++i, ++at) {
      if (at >= 0 && at < std::ssize(kept)) kept[at] = static_cast<std::byte>(code[next + (literal ? i : 0)]);
    }
    next += literal ? count : 1;
  }
  return std::move(buffer).finish();
}

/// The bounding box joins the centres of the outermost voxels. A transformation takes it to the world.
void place_amira(ImagePart& part, const AmiraHeader& header) {
  const std::vector<double> box = parse_numbers(header.parameter("BoundingBox"));
  if (box.size() != 6) return set_spacing(part, {no_spacing});
  std::vector<double> matrix = parse_numbers(header.parameter("TransformationMatrix"));
  if (matrix.size() != 16) matrix = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
  AxisVectors steps{};
  Vector3 centre{matrix[12], matrix[13], matrix[14]};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto intervals = static_cast<double>(std::max<Index>(header.size[axis] - 1, 1));
    for (std::size_t i = 0; i < 3; ++i) {
      steps[axis][i] = matrix[4 * axis + i] * (box[2 * axis + 1] - box[2 * axis]) / intervals;
      centre[i] += matrix[4 * axis + i] * box[2 * axis];
    }
  }
  set_steps(part, steps, header.word("Coordinates"));
  set_origin(part, centre, Anchor::centre);
}

ImagePart read_amira_section(ByteStream& stream, const AmiraHeader& header, const AmiraSection& section,
                             const MeshSource& source, const Portion& portion) {
  const VoxelLayout layout = amira_layout(header, section);
  if (!header.binary) {
    ImagePart part = parse_voxels(stream.read_rest(), layout, portion);
    warn_of_open_end(part, source.file);
    return part;
  }
  if (section.encoding.empty()) return stream.read_voxels(layout, portion);
  if (section.encoding == "HxByteRLE")
    return unpack_amira_runs(stream.read_exactly(section.stored_bytes), layout, portion);
  if (section.encoding != "HxZip") refuse_damaged("its encoding is neither HxByteRLE nor HxZip");
  ByteStream packed(source.file, true, stream.position());
  ImagePart part = packed.read_voxels(layout, portion);
  packed.finish();
  return part;
}

ImagePart read_amira(const MeshSource& source, const Portion& portion) {
  ByteStream stream(source.file);
  AmiraHeader header = read_amira_header(stream);
  std::vector<std::string> names;
  for (const AmiraSection& section : header.sections) names.push_back(section.name);
  const AmiraSection section = header.sections[choose_dataset(names, source.dataset, "field")];
  if (amira_components(section) > 1) refuse("it is a colour or vector image. Save it with one channel.");
  advance_to_section(stream, header, section.mark);
  ImagePart part = read_amira_section(stream, header, section, source, portion);
  place_amira(part, header);
  return part;
}

}  // namespace

extern const Format amira_format{.name = "an Amira or Avizo file",
                                 .extensions = ".am ",
                                 .read = read_amira,
                                 .takes_dataset = true,
                                 .may_be_raw = true};

}  // namespace feconv
