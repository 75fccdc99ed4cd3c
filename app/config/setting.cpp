#include "app/config/setting.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "app/config/encoding.hpp"
#include "app/config/suggestion.hpp"
#include "kernels/errors.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

std::optional<double> parse_yaml_number(std::string_view text) {
  const std::string word = lower_case(text.substr(text.starts_with('+') || text.starts_with('-') ? 1 : 0));
  if (word != ".inf" && word != "inf" && word != "infinity") return parse_number(text);
  return (text.starts_with('-') ? -1 : 1) * std::numeric_limits<double>::infinity();
}

std::string describe_setting(const Setting& setting) {
  if (setting.is_list()) return "a list";
  if (setting.is_map()) return "a block of keys";
  return setting.kind == Setting::Kind::empty ? "nothing" : fmt::format("'{}'", setting.spelling);
}

/// Gives the child at this index its path, and a source if it has none.
void adopt(const Setting& parent, Setting& child, std::size_t index) {
  if (child.source.empty()) child.source = parent.source;
  child.assign_paths(parent.is_list() ? parent.path + '[' + std::to_string(index) + ']'
                                      : parent.path + (parent.path.empty() ? "" : ".") + child.key);
}

constexpr std::string_view comma_remedy =
    "write decimals with a point (0.3), and thousands with no separator";

}  // namespace

Setting Setting::scalar(std::string text) { return {.kind = Kind::text, .spelling = std::move(text)}; }

Setting Setting::of(double number) { return scalar(fmt::format("{}", number)); }

Setting Setting::list(const std::vector<Setting>& items) {
  return {.kind = Kind::list, .children = {items.begin(), items.end()}};
}

std::string Setting::locate(std::string_view message) const {
  return fmt::format("{}: {}{}{}", source, path, path.empty() ? "" : ": ", message);
}

void Setting::fail(std::string_view message) const { throw InputError(locate(message)); }

std::string Setting::as_yaml() const {
  if (!is_list() && !is_map()) return kind == Kind::empty ? "null" : spelling;
  std::vector<std::string> parts;
  for (const Setting& child : children) parts.push_back((is_map() ? child.key + ": " : "") + child.as_yaml());
  return fmt::format("{}{}{}", is_map() ? '{' : '[', fmt::join(parts, ", "), is_map() ? '}' : ']');
}

void Setting::assign_paths(std::string own_path) {
  path = std::move(own_path);
  std::size_t index = 0;
  for (Setting& child : children) adopt(*this, child, index++);
}

void Setting::allow(const std::vector<std::string_view>& keys) {
  if (kind == Kind::empty) kind = Kind::map;
  if (!is_map()) {
    fail(fmt::format("expected 'key: value' pairs, found {}. The keys here are: {}", describe_setting(*this),
                     fmt::join(keys, ", ")));
  }
  const Setting* previous = nullptr;
  for (const Setting& child : children) {
    if (std::ranges::find(keys, child.key) != keys.end()) {
      previous = &child;
      continue;
    }
    // Between braces, YAML reads "poisson: 0,3" as "poisson: 0" and a key "3".
    if (child.kind == Kind::empty && previous != nullptr && parse_yaml_number(child.key)) {
      previous->fail(fmt::format("'{},{}' looks like a decimal comma: {}. A list goes in [brackets]",
                                 previous->spelling, child.key, comma_remedy));
    }
    if (child.kind == Kind::empty && child.key.find(':') != std::string::npos) {
      child.fail("a colon needs a space after it");
    }
    child.fail(fmt::format("unknown key '{}'.{} The keys here are: {}", child.key,
                           suggestion(child.key, keys), fmt::join(keys, ", ")));
  }
}

void Setting::refuse_unused(std::string_view context) const {
  for (const Setting& child : children) {
    if (!child.used) child.fail(fmt::format("'{}' does not apply to {}. Remove it", child.key, context));
  }
}

Setting* Setting::find(std::string_view name) {
  const auto child = std::ranges::find(children, name, &Setting::key);
  if (child == children.end()) return nullptr;
  child->used = true;
  return &*child;
}

Setting& Setting::require(std::string_view name) {
  Setting* child = find(name);
  if (child == nullptr) fail(fmt::format("the key '{}' is missing. Add it", name));
  return *child;
}

Setting& Setting::get(std::string_view name, Setting fallback) {
  if (find(name) == nullptr) {
    fallback.key = name;
    children.push_back(std::move(fallback));
    adopt(*this, children.back(), children.size() - 1);
  }
  return require(name);
}

Setting& Setting::one_of(std::initializer_list<std::string_view> names) {
  Setting* chosen = nullptr;
  for (const std::string_view name : names) {
    Setting* child = find(name);
    if (child == nullptr) continue;
    if (chosen != nullptr) child->fail(fmt::format("give '{}' or '{}', not both", chosen->key, name));
    chosen = child;
  }
  if (chosen == nullptr) fail(fmt::format("needs one of these keys: {}", fmt::join(names, ", ")));
  return *chosen;
}

std::vector<Setting*> Setting::items() {
  if (kind == Kind::empty) fail("has no value. Write [] for an empty list");
  if (is_map()) fail("expected a list: begin each entry with '- ', or put them in [brackets]");
  if (!is_list()) return {this};
  std::vector<Setting*> all;
  all.reserve(children.size());
  for (Setting& child : children) all.push_back(&child);
  return all;
}

std::vector<Setting*> Setting::items(std::size_t count) {
  if (!is_list()) {
    fail(fmt::format("expected a list of {} values in [brackets], found {}", count, describe_setting(*this)));
  }
  if (children.size() != count) {
    fail(fmt::format("expected {} values, found {}{}", count, children.size(),
                     children.size() > count ? ". If one has a decimal comma, write a point (0.3)" : ""));
  }
  return items();
}

const std::string& Setting::bytes() const {
  if (is_list() || is_map() || spelling.empty()) {
    fail(fmt::format("expected a word or a name, found {}", describe_setting(*this)));
  }
  return spelling;
}

const std::string& Setting::text() const {
  if (as_utf8(bytes()) != spelling) fail("this has bytes that are not UTF-8 text. Type it again");
  if (spelling.find('\0') != std::string::npos) fail("this has a NUL character. Remove it");
  return spelling;
}

bool Setting::flag() {
  const std::string word = lower_case(spelling);
  const bool yes = word == "true" || word == "yes" || word == "on";
  if (!yes && word != "false" && word != "no" && word != "off") {
    fail(fmt::format("expected true or false, found {}", describe_setting(*this)));
  }
  kind = Kind::flag;
  value = yes ? 1 : 0;
  return yes;
}

double Setting::number_or_infinity() {
  const std::optional<double> parsed = parse_yaml_number(spelling);
  if (!parsed) {
    std::string without_commas = spelling;
    std::erase(without_commas, ',');
    if (parse_yaml_number(without_commas)) {
      fail(fmt::format("'{}' looks like a decimal comma: {}", spelling, comma_remedy));
    }
    fail(fmt::format("expected a number such as 0.3 or 2e-5, with no unit, found {}",
                     describe_setting(*this)));
  }
  kind = Kind::number;
  value = *parsed;
  return value;
}

double Setting::number() {
  if (!std::isfinite(number_or_infinity())) fail(fmt::format("must be a finite number, not {}", spelling));
  return value;
}

double Setting::positive() {
  if (number() <= 0) fail(fmt::format("must be greater than 0, not {}", spelling));
  return value;
}

std::optional<double> Setting::number_or_free() {
  if (spelling == "free") return std::nullopt;
  if (!parse_yaml_number(spelling))
    fail(fmt::format("expected a number or 'free', found {}", describe_setting(*this)));
  return number();
}

Index Setting::integer(Index least) {
  constexpr double largest_exact = 0x1p53;
  if (number() != std::floor(value)) fail(fmt::format("must be a whole number, not {}", spelling));
  if (value < static_cast<double>(least)) fail(fmt::format("must be at least {}, not {}", least, spelling));
  if (value >= largest_exact) fail(fmt::format("{} is too large", spelling));
  return static_cast<Index>(value);
}

Vector3 Setting::vector3() {
  const std::vector<Setting*> xyz = items(3);
  return {xyz[0]->number(), xyz[1]->number(), xyz[2]->number()};
}

Index3 Setting::index3(Index least) {
  const std::vector<Setting*> xyz = items(3);
  return {xyz[0]->integer(least), xyz[1]->integer(least), xyz[2]->integer(least)};
}

std::size_t Setting::position_in(std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, spelling);
  if (found == names.end()) {
    fail(fmt::format("expected one of {}; found {}.{}", fmt::join(names, ", "), describe_setting(*this),
                     suggestion(spelling, names)));
  }
  return static_cast<std::size_t>(found - names.begin());
}

}  // namespace feconv
