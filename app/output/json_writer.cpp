#include "app/output/json_writer.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace feconv {

JsonWriter& JsonWriter::key(std::string_view name) {
  add_text(name);
  text_ += ": ";
  after_ = After::key;
  return *this;
}

void JsonWriter::open(char bracket) {
  separate();
  text_ += bracket;
  ++depth_;
  after_ = After::opening;
}

void JsonWriter::close(char bracket) {
  --depth_;
  if (after_ != After::opening) start_line();
  text_ += bracket;
  after_ = After::value;
}

void JsonWriter::start_line() {
  text_ += '\n';
  text_.append(2 * depth_, ' ');
}

void JsonWriter::separate() {
  if (after_ == After::value) text_ += ',';
  if (after_ != After::key) start_line();
  after_ = After::value;
}

void JsonWriter::add_word(std::string_view word) {
  separate();
  text_ += word;
}

void JsonWriter::add_real(double number) {
  if (!std::isfinite(number)) return add_null();
  std::array<char, 32> digits{};
  const std::string_view word(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), number));
  add_word(word);
  // Without it, a reader such as Python's would take the number for an integer.
  if (std::ranges::none_of(word, [](char c) { return c == '.' || c == 'e'; })) text_ += ".0";
}

void JsonWriter::add_text(std::string_view text) {
  separate();
  if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
    text_.append(1, '"').append(text) += '"';
  } else {
    // A path or a name need not be UTF-8, and must not cost the run its results.
    text_ +=
        nlohmann::ordered_json(text).dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
  }
}

}  // namespace feconv
