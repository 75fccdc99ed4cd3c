#include "meshes/readers/text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace feconv {

void refuse_damaged(std::string_view cause) {
  // A library may quote the file, whose bytes are no text for a terminal.
  std::string words;
  for (const std::string_view word : split(cause.substr(0, 300), " \t\r\n")) {
    words.append(words.empty() ? "" : " ").append(word);
  }
  std::ranges::replace_if(
      words, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  refuse(
      "the file is truncated or damaged, or not of the format that its name says ({}). Copy or export it "
      "again.",
      words);
}

std::size_t choose_dataset(const std::vector<std::string>& names, const std::string& wanted,
                           std::string_view kind) {
  if (wanted.empty()) {
    if (names.size() == 1) return 0;
    refuse("it holds more than one {}: {}. Name one with mesh.dataset.", kind, listing(names));
  }
  const auto found = std::ranges::find(names, wanted);
  if (found == names.end()) refuse("it has no {} '{}'. Choose from: {}.", kind, wanted, listing(names));
  return found - names.begin();
}

std::string with_dataset_key(std::string message, std::string_view key) {
  constexpr std::string_view own = "mesh.dataset";
  if (const auto at = message.rfind(own); at != std::string::npos) message.replace(at, own.size(), key);
  return message;
}

std::string listing(const std::vector<std::string>& names) {
  constexpr std::size_t most = 20;
  if (names.empty()) return "nothing";
  std::string text = names[0];
  for (std::size_t i = 1; i < std::min(names.size(), most); ++i) text.append(", ").append(names[i]);
  return names.size() > most ? fmt::format("{} and {} more", text, names.size() - most) : text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, start);
    parts.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return parts;
}

std::optional<std::string_view> text_after(std::string_view text, std::string_view key,
                                           std::string_view ends) {
  const auto start = text.find(key);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + key.size());
  return text.substr(0, text.find_first_of(ends));
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  return error == std::errc{} && end == last && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::vector<double> parse_numbers(std::string_view text, std::string_view separators) {
  std::vector<double> numbers;
  for (const std::string_view word : split(text, separators)) {
    const std::optional<double> number = parse_number(word);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<Vector3> parse_triple(std::string_view text, std::string_view separators) {
  const std::vector<double> numbers = parse_numbers(text, separators);
  return numbers.size() == 3 ? std::optional(Vector3{numbers[0], numbers[1], numbers[2]}) : std::nullopt;
}

Index parse_integer(std::string_view text, std::string_view what) {
  const std::optional<double> number = parse_number(trimmed_text(text));
  if (!number || *number != std::floor(*number) || std::abs(*number) > 1e15)
    refuse_damaged(fmt::format("its {} is missing, or no whole number", what));
  return static_cast<Index>(*number);
}

Index3 parse_integers(std::string_view text, std::string_view what) {
  const std::vector<std::string_view> words = split(text, " \t");
  if (words.size() != 3) refuse_damaged(fmt::format("its {} is missing, or not three numbers", what));
  return {parse_integer(words[0], what), parse_integer(words[1], what), parse_integer(words[2], what)};
}

std::string_view trimmed_text(std::string_view text) {
  constexpr std::string_view white = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(white), text.size()));
  return text.substr(0, text.find_last_not_of(white) + 1);
}

double to_digits(double value, int digits) {
  return parse_number(fmt::format("{:.{}g}", value, digits)).value_or(value);
}

double as_decimal(float value) { return parse_number(fmt::format("{}", value)).value_or(value); }

}  // namespace feconv
