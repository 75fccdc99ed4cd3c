// The HTML elements that the report is built from. Arguments are HTML unless they are called text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/types.hpp"

namespace feconv {

/// What the user wrote, shown as text.
struct ReportText {
  /// Such as the names of the scan and the config.
  std::string_view title{};
  std::string_view config{};
  std::string_view version{};
};

}  // namespace feconv

namespace feconv::report {

std::string escaped(std::string_view text);

/// To so many significant digits, with a true minus sign and grouped thousands. A dash if not finite.
std::string number(double value, int digits = 4);
std::string count(Index value);
std::string percentage(double share);

/// The whole page, with the config after `body`. `numbers_file` is where the numbers are in full.
std::string page(const ReportText& text, std::string_view body, std::string_view numbers_file);
std::string page_header(std::string_view title, std::string_view note, std::string_view badges);
/// `style` is a class of the style sheet.
std::string badge(std::string_view style, std::string_view words);
std::string section(std::string_view title, std::string_view note, std::string_view body);
std::string figure(std::string_view picture, std::string_view caption);

/// The first row and the first column are headings.
std::string table(const std::vector<std::vector<std::string>>& rows);

}  // namespace feconv::report
