// A config as a tree that knows where each value was written, and checks each value as it is read.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/types.hpp"

namespace feconv {

/// The words that a config has for the values of T.
template <typename T, std::size_t N>
using Words = std::array<std::pair<std::string_view, T>, N>;

inline constexpr std::string_view backslash_advice =
    "Between double quotes, a backslash starts an escape such as \\t. In a path, write / for each backslash";

/// Reading gives each scalar its type and adds each default, so a tree that has been read is the config in
/// full. Every failure is an InputError that names the line and the key.
struct Setting {
  enum class Kind : std::uint8_t { empty, text, number, flag, list, map };

  Kind kind = Kind::empty;
  /// A scalar as it was written, and its value once it has been read as a number or a flag.
  std::string spelling{};
  double value = 0;
  /// A std::list, so that adding a default leaves pointers to the other children valid.
  std::list<Setting> children{};
  /// Its key in a map, and the keys that lead to it, such as "materials[1].young".
  std::string key{};
  std::string path{};
  /// Such as "config.yaml:12".
  std::string source{};
  /// What is doubtful about it, though not wrong.
  std::string warning{};
  bool used = false;

  static Setting scalar(std::string text);
  static Setting of(double number);
  static Setting list(const std::vector<Setting>& items);

  [[nodiscard]] bool is_list() const { return kind == Kind::list; }
  [[nodiscard]] bool is_map() const { return kind == Kind::map; }
  /// The message, after the line and the key.
  [[nodiscard]] std::string locate(std::string_view message) const;
  [[noreturn]] void fail(std::string_view message) const;
  /// On one line, for people to read.
  [[nodiscard]] std::string as_yaml() const;
  /// Gives this setting and all below it their paths.
  void assign_paths(std::string own_path);

  /// Requires a map with no keys but these.
  void allow(const std::vector<std::string_view>& keys);
  /// Refuses the keys that nothing has asked for. `context` completes "does not apply to ...".
  void refuse_unused(std::string_view context) const;
  /// Null if the map has no such key.
  Setting* find(std::string_view name);
  Setting& require(std::string_view name);
  /// Adds `fallback` if the map has no such key.
  Setting& get(std::string_view name, Setting fallback);
  /// The child with one of these keys. Fails unless the map has exactly one of them.
  Setting& one_of(std::initializer_list<std::string_view> names);

  /// The items of a list. A scalar stands for a list of one.
  std::vector<Setting*> items();
  std::vector<Setting*> items(std::size_t count);

  /// A scalar, in any encoding: a file's name need not be UTF-8, as all other text must.
  [[nodiscard]] const std::string& bytes() const;
  [[nodiscard]] const std::string& text() const;
  bool flag();
  double number();
  double number_or_infinity();
  double positive();
  /// No value for the word `free`.
  std::optional<double> number_or_free();
  Index integer(Index least);
  Vector3 vector3();
  Index3 index3(Index least);

  template <typename T, std::size_t N>
  [[nodiscard]] T choice(const Words<T, N>& words) const {
    std::array<std::string_view, N> names{};
    for (std::size_t i = 0; i < N; ++i) names[i] = words[i].first;
    return words[position_in(names)].second;
  }
  /// The first word is the default.
  template <typename T, std::size_t N>
  T choice_of(std::string_view name, const Words<T, N>& words) {
    return get(name, scalar(std::string(words[0].first))).choice(words);
  }
  /// Which of `names` this word is.
  [[nodiscard]] std::size_t position_in(std::span<const std::string_view> names) const;
};

}  // namespace feconv
