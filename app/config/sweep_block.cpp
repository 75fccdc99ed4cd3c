#include "app/config/sweep_block.hpp"

#include <fmt/ranges.h>
#include <glob.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <regex>
#include <set>

#include "app/config/paths.hpp"
#include "app/config/yaml.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

constexpr std::string_view wildcards = "*?[]";

/// A file that a pattern found.
struct PatternMatch {
  /// Spelt as the pattern is.
  std::string path;
  /// From the first wildcard to the last. It tells the files apart, and pairs those of two patterns.
  std::string varying;
};

/// In the order of what varies, with numbers by their size.
std::vector<PatternMatch> find_matches(const Setting& pattern, const std::filesystem::path& folder) {
  const std::filesystem::path typed = expand_home(pattern.bytes());
  const std::string start =
      typed.is_absolute() ? "" : (std::filesystem::absolute(folder / ".") / "").string();
  std::string escaped;
  for (const char letter : start) escaped += letter == '/' ? std::string{letter} : std::string{'\\', letter};
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only with GLOB_TILDE.
  if (glob((escaped + typed.string()).c_str(), GLOB_NOSORT, nullptr, &found) != 0) {
    pattern.fail(fmt::format("no file matches '{}'. It starts at the config's folder, and capitals count",
                             pattern.spelling));
  }
  const std::string& text = typed.native();
  const std::size_t before = text.find_first_of(wildcards);
  const std::size_t after = text.size() - 1 - text.find_last_of(wildcards);
  std::vector<PatternMatch> matches;
  for (const char* whole : std::span(found.gl_pathv, found.gl_pathc)) {
    const std::string path = whole + start.size();
    matches.push_back({path, path.substr(std::min(before, path.size()), path.size() - before - after)});
  }
  std::ranges::sort(matches, [](const PatternMatch& a, const PatternMatch& b) {
    return strverscmp(a.varying.c_str(), b.varying.c_str()) < 0;
  });
  return matches;
}

/// Adds what varies among the files of its patterns to `varying`.
SweptKey read_swept_key(Setting& entry, const std::filesystem::path& folder,
                        std::vector<std::string>& varying) {
  if (entry.is_map()) {
    entry.fail(
        "expected a list of values, or a pattern of files. Name a key inside a block with dots, as in "
        "mesh.file");
  }
  if (entry.key == "output" || entry.key == "output.directory" || entry.key.starts_with("sweep"))
    entry.fail("this cannot be swept: each run gets a folder of its own");
  SweptKey swept{entry.key, names_input_file(entry.key)};
  for (const Setting* item : entry.items()) {
    std::error_code absent;
    if (!swept.names_files || item->spelling.find_first_of(wildcards) == std::string::npos ||
        std::filesystem::exists(folder / expand_home(item->spelling), absent)) {
      swept.values.push_back(*item);
      continue;
    }
    for (const PatternMatch& match : find_matches(*item, folder)) {
      swept.values.emplace_back(*item).spelling = match.path;
      varying.push_back(match.varying);
    }
  }
  if (swept.values.empty()) entry.fail("list at least one value");
  for (Setting& value : swept.values) value.key = swept.key;
  return swept;
}

/// Its runs of digits, without leading zeros, and unless `numbers_only` its words. Each stands between
/// blanks.
std::string name_parts(const std::string& name, bool numbers_only) {
  static const std::regex number("0*([0-9]+)");
  static const std::regex number_or_word("0*([0-9]+|[a-zA-Z]+)");
  std::string parts = " ";
  for (std::sregex_iterator part(name.begin(), name.end(), numbers_only ? number : number_or_word);
       part != std::sregex_iterator(); ++part)
    parts += lower_case(part->str(1)) + " ";
  return parts;
}

/// What a wildcard stood for, in the forms in which a person would know it again.
struct SpecimenName {
  explicit SpecimenName(const std::string& name)
      : numbers(name_parts(name, true)), parts(name_parts(name, false)) {}

  /// As p7 is like 007, and left like left_mask.
  [[nodiscard]] bool is_like(const SpecimenName& other) const {
    if (parts == " " || other.parts == " ") return false;
    return (numbers != " " && numbers == other.numbers) || parts.find(other.parts) != std::string::npos ||
           other.parts.find(parts) != std::string::npos;
  }

  std::string numbers;
  std::string parts;
};

/// What speaks against pairing the files of two patterns in their order, if anything. Where the wildcards
/// stand for some like names they must for all, or a scan would get another one's mask.
std::string objection_to_pairs(const std::vector<std::string>& first, const std::vector<std::string>& own) {
  if (own == first) return "";
  if (std::ranges::find_first_of(own, first) != own.end()) {
    std::vector<std::string> single;
    std::ranges::set_symmetric_difference(std::set(own.begin(), own.end()),
                                          std::set(first.begin(), first.end()), std::back_inserter(single));
    return "only one of the patterns finds " + (single.empty() ? "them in this order" : listing(single));
  }
  const std::vector<SpecimenName> first_names(first.begin(), first.end());
  const std::vector<SpecimenName> own_names(own.begin(), own.end());
  if (std::ranges::find_first_of(own_names, first_names, &SpecimenName::is_like) == own_names.end())
    return "";
  const auto [one, other] = std::ranges::mismatch(first_names, own_names, &SpecimenName::is_like);
  if (one == first_names.end() || other == own_names.end()) return "";
  return fmt::format("{} would go with {}", own[other - own_names.begin()], first[one - first_names.begin()]);
}

SweepAxis read_together(Setting& block, const std::filesystem::path& folder) {
  if (!block.is_map() || block.children.empty())
    block.fail("expected keys, each with a list or a pattern of files");
  SweepAxis axis;
  std::vector<std::string> first_varying;
  for (Setting& entry : block.children) {
    std::vector<std::string> varying;
    const SweptKey& swept = axis.emplace_back(read_swept_key(entry, folder, varying));
    if (axis.size() == 1) first_varying = varying;
    if (const std::string objection = objection_to_pairs(first_varying, varying); !objection.empty()) {
      entry.fail(
          fmt::format("its files do not pair with those of {}: {}. Add what is missing, narrow the patterns, "
                      "or list the files",
                      axis.front().key, objection));
    }
    if (swept.values.size() != axis.front().values.size()) {
      entry.fail(fmt::format("has {} values, and {} has {}. Keys that go together need equally many",
                             swept.values.size(), axis.front().key, axis.front().values.size()));
    }
  }
  return axis;
}

void check_axes(const Setting& block, const std::vector<SweepAxis>& axes, const ConfigInput& input) {
  std::set<std::string> keys;
  double runs = 1;
  for (const SweepAxis& axis : axes) {
    runs *= static_cast<double>(axis.front().values.size());
    for (const SweptKey& swept : axis) {
      if (!keys.insert(swept.key).second) block.fail(fmt::format("{} is swept twice. Remove one", swept.key));
      if (std::ranges::any_of(input.overrides,
                              [&](const std::string& set) { return set.starts_with(swept.key + "="); }))
        block.fail(fmt::format(
            "{} is swept, so --set cannot change it. For a single run, add --set sweep=null", swept.key));
    }
  }
  if (runs > most_runs)
    block.fail(fmt::format("that makes {:.0f} runs, and a sweep may have {}", runs, most_runs));
}

bool holds_path(const Setting& setting, const std::string& path) {
  return setting.path == path ||
         std::ranges::any_of(setting.children, [&](const Setting& child) { return holds_path(child, path); });
}

}  // namespace

void apply_swept_values(Setting& root, const std::vector<Setting>& values) {
  root.children.remove_if([](const Setting& block) { return block.key == "sweep"; });
  // Keys that are spelt differently may name the same place, so each value is marked, and looked for at the
  // end.
  const auto mark = [](const Setting& value) { return "sweep." + value.key; };
  for (Setting value : values) {
    value.path = mark(value);
    assign_key(root, value.key, value);
  }
  for (const Setting& value : values) {
    if (value.kind != Setting::Kind::empty && !holds_path(root, mark(value)))
      value.fail("a later key of the sweep replaces this value. Remove one, or put the whole block first");
  }
  root.assign_paths("");
}

bool has_sweep(const ConfigInput& input) {
  // A config of thousands of materials is slow to parse, and most have no such word.
  const auto has_word = [](const std::string& text) { return text.find("sweep") != std::string::npos; };
  return (has_word(input.text) || std::ranges::any_of(input.overrides, has_word)) &&
         parse_settings(input).find("sweep") != nullptr;
}

std::vector<SweepAxis> read_sweep(const ConfigInput& input) {
  Setting root = parse_settings(input);
  Setting& block = root.require("sweep");
  if (!block.is_map() || block.children.empty())
    block.fail(
        "expected keys as for --set, each with a list of values, as in materials.bone.young: [8000, 10000]");
  std::vector<SweepAxis> axes;
  for (Setting& entry : block.children) {
    if (entry.key != "together") {
      std::vector<std::string> varying;
      axes.push_back({read_swept_key(entry, input.folder, varying)});
      continue;
    }
    for (Setting* group : entry.is_list() ? entry.items() : std::vector{&entry})
      axes.push_back(read_together(*group, input.folder));
  }
  if (axes.empty()) block.fail("it names no key");
  check_axes(block, axes, input);
  return axes;
}

}  // namespace feconv
