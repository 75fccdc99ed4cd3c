// Text in headers, and the messages that readers share.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/errors.hpp"
#include "kernels/types.hpp"

namespace feconv {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw InputError(fmt::format(message, std::forward<Arguments>(arguments)...));
}

/// `cause` may be a library's own words.
[[noreturn]] void refuse_damaged(std::string_view cause);

/// Calls `read`, and puts the file's name before the message of its InputError.
auto naming_the_file(const std::filesystem::path& file, auto read) {
  try {
    return read();
  } catch (const InputError& error) {
    refuse("{}: {}", file.string(), error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    refuse("{}: cannot be read: {}.", error.path1().string(), error.code().message());
  }
}

/// Which of a file's images `mesh.dataset` names; without that key, the only one. `kind` is a noun such as
/// "dataset". Throws an InputError that lists them.
std::size_t choose_dataset(const std::vector<std::string>& names, const std::string& wanted,
                           std::string_view kind);

/// Readers know only the key `mesh.dataset`. This puts a second image's key in its place, in their message.
std::string with_dataset_key(std::string message, std::string_view key);

/// "a, b, c", cut short if there are many.
std::string listing(const std::vector<std::string>& names);

std::string lower_case(std::string_view text);

/// The parts between any of the `separators`, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// What follows the first `key`, up to any of the characters in `ends`.
std::optional<std::string_view> text_after(std::string_view text, std::string_view key,
                                           std::string_view ends);

/// Empty unless the whole text is a finite number.
std::optional<double> parse_number(std::string_view text);

/// The numbers between any of the `separators`. It is empty unless all the parts are numbers.
std::vector<double> parse_numbers(std::string_view text, std::string_view separators = " \t");

/// Three numbers, if the text is that.
std::optional<Vector3> parse_triple(std::string_view text, std::string_view separators = " \t");

/// A length or an offset. Throws an InputError, which names `what`, unless it is a whole number.
Index parse_integer(std::string_view text, std::string_view what);

/// Three of them.
Index3 parse_integers(std::string_view text, std::string_view what);

/// Without the white space at its ends.
std::string_view trimmed_text(std::string_view text);

/// The decimal that was meant: 0.0607f gives 0.0607, not 0.060699999.
double as_decimal(float value);

/// Drops the digits that come from rounding alone.
double to_digits(double value, int digits);

}  // namespace feconv
