#include "app/report/html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report_style.hpp"

namespace feconv::report {

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const bool markup = std::string_view("&<>\"'").find(c) != std::string_view::npos;
    html += markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return html;
}

std::string count(Index value) { return fmt::format("{}", fmt::group_digits(value)); }

std::string number(double value, int digits) {
  if (!std::isfinite(value)) return "–";
  if (value < 0) return fmt::format("−{}", number(-value, digits));
  if (value == 0) return "0";
  if (value >= 1000 && value < 1e6) return count(std::llround(value));
  if (value >= 1e-3 && value < 1000)
    return fmt::format("{:.{}g}", value, value < 100 ? digits : std::max(digits, 4));
  const double exponent = std::floor(std::log10(value) + 1e-12);
  return fmt::format("{:.{}g}e{}", value / std::pow(10, exponent), digits, number(exponent));
}

std::string percentage(double share) { return number(100 * share, 3) + " %"; }

std::string page(const ReportText& text, std::string_view body, std::string_view numbers_file) {
  // A browser drops a newline that follows <pre>, so the config's own first one needs another before it.
  const std::string config = section("Config", "", fmt::format("<pre>\n{}</pre>", escaped(text.config)));
  // The generator stays near the top: that is where a later run looks before it replaces the file.
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="generator" content="feconv {0}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{1} · feconv</title>
<style>
{2}</style>
</head>
<body>
{3}{4}<footer>feconv {0}. Numbers are in the config's units; {5} has them in full.</footer>
</body>
</html>
)",
                     escaped(text.version), escaped(text.title), style_sheet, body, config, numbers_file);
}

std::string page_header(std::string_view title, std::string_view note, std::string_view badges) {
  return fmt::format(
      "<header><div><h1>{}</h1><p class=note>{}</p></div><div class=badges>{}</div></header>\n", title, note,
      badges);
}

std::string badge(std::string_view style, std::string_view words) {
  return fmt::format("<span class='badge {}'>{}</span>", style, words);
}

std::string section(std::string_view title, std::string_view note, std::string_view body) {
  return fmt::format("<section><h2>{}</h2><p class=note>{}</p>{}</section>\n", title, note, body);
}

std::string figure(std::string_view picture, std::string_view caption) {
  return fmt::format("<figure>{}<figcaption>{}</figcaption></figure>\n", picture, caption);
}

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::string html = "<div class=scroll><table>";
  for (std::size_t row = 0; row < rows.size(); ++row) {
    html += "<tr>";
    for (std::size_t column = 0; column < rows[row].size(); ++column) {
      html += fmt::format("<{0}>{1}</{0}>", row == 0 || column == 0 ? "th" : "td", rows[row][column]);
    }
    html += "</tr>\n";
  }
  return html + "</table></div>";
}

}  // namespace feconv::report
