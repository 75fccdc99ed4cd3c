#include "app/output/csv.hpp"

#include <fmt/format.h>

#include <cmath>

#include "app/config/encoding.hpp"

namespace feconv {
namespace {

bool is_misread_by_spreadsheets(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return false;
  if (std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos) return true;
  return text.find_first_of("0123456789") != std::string_view::npos &&
         text.find_first_not_of("0123456789.,:/-+eE% ") == std::string_view::npos;
}

std::string csv_field(const std::string& text) {
  std::string field = (is_misread_by_spreadsheets(text) ? "'" : "") + as_utf8(text);
  // Some spreadsheets also split at a semicolon or a tab.
  if (field.find_first_of(",;\t\"\r\n") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char letter : field) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string csv_field(const Table::Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return csv_field(*text);
  if (const auto* count = std::get_if<Index>(&cell)) return fmt::to_string(*count);
  const double number = number_in(cell).value_or(NAN);
  return std::isfinite(number) ? fmt::to_string(number) : "";
}

}  // namespace

std::string csv_text(const Table& table) {
  std::string text;
  const auto add_line = [&](const auto& cells) {
    for (std::size_t k = 0; k < cells.size(); ++k)
      text.append(csv_field(cells[k])).push_back(k + 1 < cells.size() ? ',' : '\n');
  };
  add_line(table.columns);
  for (const std::vector<Table::Cell>& row : table.rows) add_line(row);
  return text;
}

Table slices_table(const Problem& problem, const Result& result, double spacing) {
  const CaseResult& solved = result.cases.front();
  // After a refinement the test's values are extrapolated, and the layers are the finest level's.
  const TestResult test =
      (result.refinement ? result.refinement->levels.back().test : result.test).value_or(TestResult{});
  const double whole = solved.meets_no_stiffness ? NAN : test.moment.value_or(test.force.value_or(0));
  const std::vector<Material>& materials = problem.materials;
  Table table{{"layer", "position"}};
  for (const Material& material : materials) {
    if (material.stiffness)
      table.columns.insert(table.columns.end(), {material.name + ".area", material.name + ".share"});
  }
  for (Index layer = 0; layer < std::ssize(solved.layers) / std::ssize(materials); ++layer) {
    std::vector<Table::Cell>& row = table.rows.emplace_back();
    row = {layer, (static_cast<double>(layer) + 0.5) * spacing};
    for (std::size_t m = 0; m < materials.size(); ++m) {
      const LayerLoad& own = solved.layers[layer * materials.size() + m];
      // Adding zero turns -0 into 0.
      if (materials[m].stiffness) row.insert(row.end(), {own.area, own.load / whole + 0.0});
    }
  }
  return table;
}

}  // namespace feconv
