#include "app/config/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <sstream>

#include "app/config/json_events.hpp"
#include "kernels/errors.hpp"

namespace feconv {
namespace {

using Kind = Setting::Kind;

/// Aliases of aliases grow exponentially, so what they expand to is limited.
constexpr std::size_t max_aliased_values = 1'000'000;
constexpr std::size_t max_depth = 32;

std::size_t count_values(const Setting& setting) {
  std::size_t count = 1;
  for (const Setting& child : setting.children) count += count_values(child);
  return count;
}

/// A map's own keys win over merged ones, and earlier merged ones over later.
void merge_keys(Setting& map, const Setting& merged) {
  if (merged.is_list()) {
    for (const Setting& item : merged.children) merge_keys(map, item);
    return;
  }
  if (!merged.is_map()) merged.fail("'<<' takes the alias of a block of keys, as in '<<: *steel'");
  for (const Setting& child : merged.children) {
    if (std::ranges::count(map.children, child.key, &Setting::key) == 0) map.children.push_back(child);
  }
}

/// Turns children that alternate between key and value into values that know their key.
void pair_up(Setting& map) {
  std::list<Setting> flat = std::exchange(map.children, {});
  std::map<std::string, std::string> first_seen;
  Setting merged = Setting::list({});
  for (auto item = flat.begin(); item != flat.end();) {
    const Setting& key = *item++;
    Setting& value = *item++;
    if (key.kind != Kind::text) key.fail("expected a key here. Look for a stray comma, colon or bracket");
    const auto [first, is_new] = first_seen.emplace(key.spelling, key.source);
    // Two decimal commas, as in {a: 0,3, b: 1,3}, look like a repeated key. Setting::allow explains those.
    const bool is_decimals = value.kind == Kind::empty && key.spelling.find_first_of("0123456789") == 0;
    if (!is_new && !is_decimals) {
      key.fail(
          fmt::format("the key '{}' is repeated (first at {}). Remove one", key.spelling, first->second));
    }
    value.key = key.spelling;
    value.source = key.source;
    (value.key == "<<" ? merged : map).children.push_back(std::move(value));
  }
  merge_keys(map, merged);
}

class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view name, bool numbered) : name_(name), numbered_(numbered) {}

  Setting take_document() { return std::exchange(document_, {}); }
  [[nodiscard]] std::string source(const YAML::Mark& mark) const {
    return numbered_ ? fmt::format("{}:{}", name_, mark.line + 1) : name_;
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override { anchors_.clear(); }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.source = source(mark)}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    add({.kind = Kind::text, .spelling = value, .source = source(mark)}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw YAML::ParserException(mark, "an alias stands inside its own anchor");
    aliased_values_ += count_values(found->second);
    if (aliased_values_ > max_aliased_values) {
      throw YAML::ParserException(mark, fmt::format("aliases expand to over {} values", max_aliased_values));
    }
    add(found->second, YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::list, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::map, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() == max_depth) throw YAML::ParserException(mark, "blocks are nested too deeply");
    open_.emplace_back(Setting{.kind = kind, .source = source(mark)}, anchor);
  }
  void close() {
    auto [setting, anchor] = std::move(open_.back());
    open_.pop_back();
    if (setting.is_map()) pair_up(setting);
    add(std::move(setting), anchor);
  }
  void add(Setting setting, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = setting;
    if (open_.empty()) {
      document_ = std::move(setting);
    } else {
      open_.back().first.children.push_back(std::move(setting));
    }
  }

  std::string name_;
  bool numbered_;
  Setting document_;
  std::vector<std::pair<Setting, YAML::anchor_t>> open_;
  std::map<YAML::anchor_t, Setting> anchors_;
  std::size_t aliased_values_ = 0;
};

/// yaml-cpp misreads a line with a tab or a no-break space where a space belongs, or blames another.
void refuse_false_spaces(const std::string& text, const TreeBuilder& builder) {
  std::istringstream lines(text);
  // In a config that is all between braces, as JSON is, indentation means nothing.
  std::optional<bool> braced;
  YAML::Mark mark;
  for (std::string line; std::getline(lines, line); ++mark.line) {
    const std::size_t first = line.find_first_not_of(" \t\r");
    if (first == std::string::npos || line[first] == '#') continue;
    if (!braced) braced = line[first] == '{';
    if (line.find("\u00a0") == first || line.find(":\u00a0") < line.find('#')) {
      throw InputError(builder.source(mark) + ": this line has a no-break space. Retype its spaces");
    }
    if (line.find('\t') < first && !*braced) {
      throw InputError(builder.source(mark) + ": a tab indents this line. YAML needs spaces");
    }
  }
}

std::string explain_syntax_error(const std::string& cause) {
  using namespace YAML::ErrorMsg;
  if (cause.starts_with(INVALID_ESCAPE) || cause.starts_with(INVALID_HEX) ||
      cause.starts_with(INVALID_UNICODE))
    return fmt::format("not valid YAML (a wrong escape). {}", backslash_advice);
  return fmt::format("not valid YAML ({}). Check the indentation, brackets and quotes up to here", cause);
}

Setting parse_document(const std::string& text, TreeBuilder builder) {
  std::istringstream stream(text);
  try {
    if (read_json_events(text, builder)) return builder.take_document();
    refuse_false_spaces(text, builder);
    YAML::Parser parser(stream);
    parser.HandleNextDocument(builder);
    Setting document = builder.take_document();
    // A closing "---" leaves an empty document, which does no harm.
    parser.HandleNextDocument(builder);
    const Setting rest = builder.take_document();
    if (rest.kind != Kind::empty || parser.HandleNextDocument(builder)) {
      rest.fail(
          "this is not part of the config above it. Remove any '---', and check indentation and commas");
    }
    return document;
  } catch (const YAML::Exception& error) {
    throw InputError(fmt::format("{}: {}", builder.source(error.mark), explain_syntax_error(error.msg)));
  }
}

using Child = std::list<Setting>::iterator;

Child list_entry(Setting& list, const std::string& step, const std::string& source) {
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(step.data(), step.data() + step.size(), index);
  if (error == std::errc{} && end == step.data() + step.size() && index <= list.children.size()) {
    if (index == list.children.size()) list.children.push_back({.source = source});
    return std::next(list.children.begin(), static_cast<std::ptrdiff_t>(index));
  }
  const auto named = std::ranges::find_if(list.children, [&](const Setting& entry) {
    return std::ranges::any_of(entry.children,
                               [&](const Setting& s) { return s.key == "name" && s.spelling == step; });
  });
  if (named == list.children.end()) {
    throw InputError(
        fmt::format("{}: '{}' has {} entries, and none is '{}'. Give a position from 0, or a name", source,
                    list.key, list.children.size(), step));
  }
  return named;
}

/// Adds the child if it is missing.
Child child_at(Setting& parent, const std::string& step, const std::string& source) {
  if (parent.kind == Kind::empty && step == "0") parent.kind = Kind::list;
  if (parent.is_list()) return list_entry(parent, step, source);
  if (parent.kind == Kind::text) {
    throw InputError(fmt::format("{}: '{}' is a single value, with no '{}' in it. Set it as a whole", source,
                                 parent.key, step));
  }
  parent.kind = Kind::map;
  const auto found = std::ranges::find(parent.children, step, &Setting::key);
  return found != parent.children.end() ? found
                                        : parent.children.insert(found, {.key = step, .source = source});
}

/// "materials[1].young" and "materials.1.young" both give materials, 1, young.
std::vector<std::string> split_path(std::string path) {
  std::erase(path, ']');
  std::ranges::replace(path, '[', '.');
  std::vector<std::string> steps;
  std::istringstream stream(path);
  for (std::string step; std::getline(stream, step, '.');) steps.push_back(step);
  return steps;
}

}  // namespace

Setting parse_yaml(std::string text, std::string_view name) {
  // YAML lets CR alone end the lines, but yaml-cpp does not.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  Setting root = parse_document(text, TreeBuilder(name, true));
  root.source = name;
  return root;
}

bool assign_key(Setting& root, const std::string& key, Setting value) {
  const std::string source = value.source;
  Setting* parent = nullptr;
  Setting* target = &root;
  Child child;
  for (const std::string& step : split_path(key)) {
    parent = target;
    child = child_at(*parent, step, source);
    target = &*child;
  }
  if (parent == nullptr) throw InputError(source + ": no key is named");
  if (value.kind == Kind::empty) {
    const bool was_there = target->source != source;
    parent->children.erase(child);
    return was_there;
  }
  value.key = target->key;
  *target = std::move(value);
  return true;
}

void apply_override(Setting& root, const std::string& assignment) {
  const std::string source = "--set " + assignment;
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == assignment.size()) {
    throw InputError(source + ": expected KEY=VALUE, as in --set solver.tolerance=1e-8");
  }
  Setting value = parse_document(assignment.substr(equals + 1), TreeBuilder(source, false));
  value.source = source;
  if (!assign_key(root, assignment.substr(0, equals), std::move(value)))
    throw InputError(source + ": the config has no such key to remove");
}

}  // namespace feconv
