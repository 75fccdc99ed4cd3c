#include "meshes/readers/nrrd_header.hpp"

#include <fmt/printf.h>

#include <cmath>

#include "meshes/readers/byte_stream.hpp"
#include "meshes/readers/geometry.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

/// The format lets most names be written with spaces or without.
std::string nrrd_word(std::string_view text) {
  std::string word = lower_case(text);
  std::erase_if(word, [](char letter) { return letter == ' ' || letter == '-'; });
  return word;
}

Anatomy nrrd_anatomy(std::string_view space) {
  const std::string name = nrrd_word(space);
  if (name.starts_with("ras") || name.starts_with("rightanterior")) return Anatomy::ras;
  if (name.starts_with("las") || name.starts_with("leftanterior")) return Anatomy::las;
  return name.starts_with("lps") || name.starts_with("leftposterior") ? Anatomy::lps : Anatomy::unnamed;
}

/// A vector of two or three numbers.
std::optional<Vector3> nrrd_vector(std::string_view text) {
  const std::vector<double> numbers = parse_numbers(text, ", \t");
  if (numbers.size() < 2) return {};
  return Vector3{numbers[0], numbers[1], numbers.size() > 2 ? numbers[2] : 0};
}

}  // namespace

NrrdHeader::NrrdHeader(const std::filesystem::path& file, bool of_vectors) {
  ByteStream stream(file);
  if (!stream.read_line().value_or("").starts_with("NRRD")) refuse_damaged("it does not start with NRRD");
  for (std::string line; !(line = stream.read_line().value_or("")).empty();) {
    if (line.starts_with('#')) continue;
    const std::size_t colon = line.find(':');
    if (field("datafile").starts_with("LIST")) {
      listed_files_.push_back(line);
    } else if (const std::size_t mark = line.find(":="); mark < line.find(": ")) {
      pairs_[line.substr(0, mark)] = line.substr(mark + 2);
    } else if (colon != std::string::npos) {
      fields_[nrrd_word(line.substr(0, colon))] = trimmed_text(std::string_view(line).substr(colon + 1));
    } else {
      refuse_damaged(fmt::format("its header has the line {}", line));
    }
  }
  length_ = stream.position();
  for (const std::string_view word : split(field("sizes"), " \t"))
    sizes_.push_back(parse_integer(word, "size"));
  if (std::ssize(sizes_) != parse_integer(field("dimension"), "dimension"))
    refuse_damaged("its sizes and its dimension disagree");
  sort_axes(of_vectors);
}

std::string_view NrrdHeader::field(const std::string& name) const {
  const auto found = fields_.find(name);
  return found == fields_.end() ? std::string_view() : found->second;
}

std::string_view NrrdHeader::entry(const std::string& name, std::size_t axis) const {
  std::string_view rest = field(name);
  for (std::size_t k = 0; !(rest = trimmed_text(rest)).empty(); ++k) {
    const bool marked = rest[0] == '(' || rest[0] == '"';
    const std::string_view ends = marked ? (rest[0] == '(' ? ")" : "\"") : " \t";
    rest.remove_prefix(marked ? 1 : 0);
    const std::string_view text = rest.substr(0, rest.find_first_of(ends));
    if (k == axis) return text;
    rest.remove_prefix(std::min(text.size() + 1, rest.size()));
  }
  return {};
}

void NrrdHeader::sort_axes(bool of_vectors) {
  for (std::size_t axis = 0; axis < sizes_.size(); ++axis) {
    const std::string kind = lower_case(entry("kinds", axis));
    const bool spatial = std::ranges::count(std::array{"", "???", "none", "domain", "space"}, kind) > 0 &&
                         entry("spacedirections", axis) != "none";
    if (spatial && (space_axes_.size() < 3 || sizes_[axis] != 1)) {
      space_axes_.push_back(axis);
    } else if (sizes_[axis] > 1 && (kind == "list" || of_vectors) && !layer_axis_ &&
               (axis == 0 || axis + 1 == sizes_.size())) {
      layer_axis_ = axis;
    } else if (sizes_[axis] != 1) {
      refuse("it has {} values a voxel, such as colours or times. Save one volume alone.", sizes_[axis]);
    }
  }
  if (space_axes_.size() < 2 || space_axes_.size() > 3)
    refuse("it has {} axes, and an image needs three.", space_axes_.size());
}

VoxelType NrrdHeader::type() const {
  // Such as "unsigned short int", "ushort" or "uint16_t".
  const std::string name = lower_case(field("type"));
  const char kind = name.starts_with('u') ? 'u' : 'i';
  if (name == "float" || name == "double") return voxel_type('f', name == "float" ? 4 : 8);
  constexpr std::array<std::pair<std::string_view, Index>, 7> widths{
      {{"char", 1}, {"int8", 1}, {"short", 2}, {"int16", 2}, {"long", 8}, {"int64", 8}, {"int", 4}}};
  for (const auto& [word, bytes] : widths) {
    if (name.find(word) != std::string::npos) return voxel_type(kind, bytes);
  }
  refuse_damaged("its type is no number");
}

std::vector<std::string> NrrdHeader::data_files() const {
  const std::string_view text = field("datafile");
  if (text.empty() || text.starts_with("LIST")) return listed_files_;
  const std::vector<std::string_view> words = split(text, " \t");
  if (words.size() < 4 || words[0].find('%') == std::string_view::npos) return {std::string(text)};
  // A pattern as for printf, and the first number, the last and the step.
  const Index first = parse_integer(words[1], "data file");
  const Index step = parse_integer(words[3], "data file");
  const Index count = step == 0 ? 0 : (parse_integer(words[2], "data file") - first) / step + 1;
  if (count < 1 || count > max_extent) refuse_damaged("its data files are no series");
  std::vector<std::string> names;
  try {
    for (Index k = 0; k < count; ++k) names.push_back(fmt::sprintf(words[0], first + k * step));
  } catch (const fmt::format_error& error) {
    refuse_damaged(error.what());
  }
  return names;
}

void NrrdHeader::place_in_space(ImagePart& part) const {
  const std::string_view unit = entry("spaceunits", 0);
  const auto in_one_unit = [&](Vector3 vector) {
    for (int i = 0; i < 3; ++i) {
      const std::optional<double> factor = unit_factor(entry("spaceunits", i), unit);
      if (!factor)
        refuse("its space units, {}, cannot be converted. Save it with one unit.", field("spaceunits"));
      vector[i] *= *factor;
    }
    return vector;
  };
  AxisVectors steps{};
  for (std::size_t k = 0; k < space_axes_.size(); ++k)
    steps[k] = in_one_unit(nrrd_vector(entry("spacedirections", space_axes_[k])).value_or(Vector3{}));
  set_steps(part, steps, unit);
  part.placement.anchor = Anchor::centre;
  part.placement.anatomy = nrrd_anatomy(field("space"));
  if (const auto origin = nrrd_vector(entry("spaceorigin", 0)))
    set_origin(part, in_one_unit(*origin), Anchor::centre);
}

void NrrdHeader::place(ImagePart& part) const {
  if (nrrd_vector(entry("spacedirections", space_axes_[0]))) return place_in_space(part);
  Vector3 spacing{no_spacing, no_spacing, no_spacing};
  std::array<std::string_view, 3> units{};
  for (std::size_t k = 0; k < space_axes_.size(); ++k) {
    spacing[k] = parse_number(entry("spacings", space_axes_[k])).value_or(no_spacing);
    units[k] = entry("units", space_axes_[k]);
  }
  set_spacing(part, spacing, units);
  if (std::isnan(spacing[0]) || std::isnan(spacing[1])) return;
  part.placement.anchor = Anchor::centre;
  if (const auto origin = nrrd_vector(entry("spaceorigin", 0)))
    return set_origin(part, *origin, Anchor::centre);
  Vector3 centre{};
  for (std::size_t k = 0; k < space_axes_.size(); ++k) {
    const std::size_t axis = space_axes_[k];
    const std::optional<double> least = parse_number(entry("axismins", axis));
    if (!least) return;
    const bool on_nodes = entry("centers", axis) == "node" || entry("centerings", axis) == "node";
    centre[k] =
        *least * unit_factor(units[k], units[0]).value_or(1) + (on_nodes ? 0 : part.image.spacing[k] / 2);
  }
  set_origin(part, centre, Anchor::centre);
}

}  // namespace feconv
