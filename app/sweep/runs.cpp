#include "app/sweep/runs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "app/config/encoding.hpp"
#include "app/output/provenance.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

constexpr std::size_t longest_name = 120;

/// Keeps letters, digits and a few signs that any file system takes. Each run of others becomes one dash.
std::string as_file_name(const std::string& text) {
  std::string name;
  bool after_gap = false;
  for (const char letter : as_utf8(text)) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool kept = std::isalnum(byte) != 0 || byte > 127 ||
                      std::string_view("._+-").find(letter) != std::string_view::npos;
    if (kept) name.append(after_gap && !name.empty() ? "-" : "").push_back(letter);
    after_gap = !kept;
  }
  return name;
}

/// "young" for materials.bone.young, and "from.2" for mesh.crop.from.2.
std::string short_key(const std::string& key) {
  const std::size_t last_letter = key.find_last_not_of("0123456789.[]");
  return as_file_name(key.substr(key.rfind('.', last_letter) + 1));
}

/// A path loses its ending, and the folders that all the key's paths share.
std::string short_value(const SweptKey& swept, const Setting& value) {
  if (!swept.names_files || value.spelling.empty()) return as_file_name(value.as_yaml());
  const std::string path = value.spelling.substr(0, value.spelling.find_last_not_of('/') + 1);
  std::size_t shared = path.size();
  for (const Setting& other : swept.values)
    shared = std::min<std::size_t>(shared, std::ranges::mismatch(path, other.spelling).in1 - path.begin());
  std::filesystem::path rest = path.substr(shared == 0 ? 0 : path.rfind('/', shared - 1) + 1);
  if (rest.extension() == ".gz") rest.replace_extension();
  // A folder such as scan.01 has no ending.
  if (!parse_number("0" + rest.extension().string())) rest.replace_extension();
  return as_file_name(rest.string());
}

/// Names that are too long, or the same but for capitals, get a checksum of their values.
void make_names_distinct(std::vector<SweptRun>& runs) {
  std::map<std::string, int> counts;
  for (const SweptRun& run : runs) ++counts[lower_case(run.name)];
  std::set<std::string> combinations;
  for (SweptRun& run : runs) {
    std::vector<std::string> values;
    for (const Setting& value : run.values) values.push_back(value.key + ": " + value.as_yaml());
    const std::string combination = fmt::format("{}", fmt::join(values, ", "));
    if (!combinations.insert(combination).second)
      run.values.front().fail(fmt::format("the run with {} is listed twice. Remove one", combination));
    if (counts[lower_case(run.name)] == 1 && run.name.size() <= longest_name) continue;
    run.name = as_utf8(run.name.substr(0, longest_name)) + "_" + as_file_name(checksum_text(combination));
  }
}

}  // namespace

std::vector<SweptRun> combine_runs(const std::vector<SweepAxis>& axes) {
  std::vector<SweptRun> runs(1);
  for (const SweepAxis& axis : axes) {
    const SweptKey& first = axis.front();
    std::vector<std::string> names;
    names.reserve(first.values.size());
    for (const Setting& value : first.values)
      names.push_back(short_key(first.key) + "=" + short_value(first, value));
    std::vector<SweptRun> longer;
    for (const SweptRun& start : runs) {
      for (std::size_t position = 0; position < names.size(); ++position) {
        SweptRun& run = longer.emplace_back(start);
        run.positions.push_back(position);
        for (const SweptKey& swept : axis) run.values.push_back(swept.values[position]);
        run.name += (run.name.empty() ? "" : "_") + names[position];
      }
    }
    runs = std::move(longer);
  }
  make_names_distinct(runs);
  return runs;
}

}  // namespace feconv
