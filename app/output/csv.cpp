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
  const double effort = test.moment.value_or(test.force.value_or(0));
  const double whole =
      solved.meets_no_stiffness || (solved.curve && solved.curve->ends_unloaded()) ? NAN : effort;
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

Table curve_table(const LoadCurve& curve, bool of_test) {
  Table table{{"step", "factor", "iterations", "linear_iterations"}};
  // The curve's end has the places even if no step is done.
  const auto each_value = [&](const LoadStep& step, const auto& use) {
    if (of_test) {
      use(curve.effort_name, step.point.effort);
      use(curve.travel_name, step.point.travel);
    }
    use("yielded_fraction", step.yielded_fraction);
    for (int k = 0; k < 6; ++k) use(fmt::format("mean_strain.{}", voigt_names[k]), step.mean_strain[k]);
    for (int k = 0; k < 6; ++k) use(fmt::format("mean_stress.{}", voigt_names[k]), step.mean_stress[k]);
    for (const PlaceResult& place : step.places) {
      for (const auto& [name, vector] : {std::pair{"force", place.force}, std::pair{"moment", place.moment},
                                         std::pair{"mean_displacement", place.mean_displacement}}) {
        for (int k = 0; k < 3; ++k)
          use(fmt::format("places.{}.{}.{}", place.name, name, "xyz"[k]), vector[k]);
      }
    }
  };
  each_value(curve.end, [&](const std::string& name, double /*value*/) { table.columns.push_back(name); });
  for (const LoadStep& step : curve.steps) {
    std::vector<Table::Cell>& row = table.rows.emplace_back();
    row = {std::ssize(table.rows), step.factor, Index{step.iterations}, Index{step.linear_iterations}};
    each_value(step, [&](const std::string& /*name*/, double value) { row.emplace_back(value + 0.0); });
  }
  return table;
}

}  // namespace feconv
