// Writes indented JSON straight into a string. Thousands of materials give a million values, and a tree of
// those would take longer to build than a GPU takes to solve.
#pragma once

#include <concepts>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace feconv {

class JsonWriter {
 public:
  /// A good guess of the length saves copying the text as it grows.
  explicit JsonWriter(std::size_t expected_bytes = 0) { text_.reserve(expected_bytes); }

  /// Writes the document's one value, or a list's next item: a flag, a number, a text, or a range of values.
  /// A function stands for the object whose members it puts. An empty optional is null, and so is a number
  /// that is not finite.
  template <class T>
  void add(const T& value) {
    if constexpr (std::invocable<T>) {
      enclose('{', value, '}');
    } else if constexpr (std::same_as<T, bool>) {
      add_word(value ? "true" : "false");
    } else if constexpr (std::integral<T>) {
      add_word(std::to_string(value));
    } else if constexpr (std::floating_point<T>) {
      add_real(value);
    } else if constexpr (std::convertible_to<T, std::string_view>) {
      add_text(value);
    } else if constexpr (std::ranges::range<T>) {
      add_list(value, [this](const auto& item) { this->add(item); });
    } else if (value) {
      add(*value);
    } else {
      add_null();
    }
  }
  void add_null() { add_word("null"); }

  /// A list, in which `add_item` adds one value for each of `items`.
  template <class Range, class AddItem>
  void add_list(const Range& items, const AddItem& add_item) {
    const auto add_all = [&] {
      for (const auto& item : items) add_item(item);
    };
    enclose('[', add_all, ']');
  }

  /// Begins a member of an object. Its value is what is added next.
  JsonWriter& key(std::string_view name);

  template <class T>
  void put(std::string_view name, const T& value) {
    key(name).add(value);
  }
  /// Leaves the member out if it has no value.
  template <class T>
  void put_if(std::string_view name, const std::optional<T>& value) {
    if (value) put(name, *value);
  }

  /// The document, with a newline at its end.
  [[nodiscard]] std::string finish() && { return std::move(text_ += '\n'); }

 private:
  template <class Fill>
  void enclose(char opening, const Fill& fill, char closing) {
    open(opening);
    fill();
    close(closing);
  }
  void open(char bracket);
  void close(char bracket);
  void start_line();
  /// Writes what must stand between the last thing and a new one.
  void separate();
  void add_word(std::string_view word);
  void add_real(double number);
  void add_text(std::string_view text);

  enum class After { key, opening, value };

  std::string text_;
  std::size_t depth_ = 0;
  After after_ = After::key;
};

}  // namespace feconv
