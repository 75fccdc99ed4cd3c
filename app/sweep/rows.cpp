#include "app/sweep/rows.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <list>
#include <map>
#include <nlohmann/json.hpp>

#include "app/config/encoding.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {
namespace {

using Summary = nlohmann::ordered_json;
using NamedCells = std::vector<std::pair<std::string, Table::Cell>>;

/// Text is left out, but for what was chosen or named, and so may differ between the runs.
bool is_wanted_text(std::string_view name) {
  return name == "element" || name == "boundary" || name == "mesh.unit" ||
         (name.starts_with("cases.") && name.ends_with(".name"));
}

void flatten(const Summary& value, const std::string& name, NamedCells& cells) {
  if (value.is_structured()) {
    for (const auto& item : value.items()) {
      // A run's curve.csv has its load steps, which would take hundreds of columns.
      if (item.key() != "steps" || !item.value().is_array())
        flatten(item.value(), name + "." + item.key(), cells);
    }
  } else if (value.is_number_integer()) {
    cells.emplace_back(name, value.get<Index>());
  } else if (value.is_number()) {
    cells.emplace_back(name, value.get<double>());
  } else if (value.is_string() && is_wanted_text(name)) {
    cells.emplace_back(name, value.get<std::string>());
  }
}

NamedCells cells_of(const RunRow& row) {
  NamedCells cells;
  if (row.summary.empty()) return cells;
  Summary summary = Summary::parse(row.summary);
  if (!summary.at("converged").get<bool>()) {
    // How far the load got is what a run to collapse is for.
    const Summary& cases = summary.at("cases");
    if (!cases.empty() && cases.back().contains("factor_reached"))
      flatten(cases.back()["factor_reached"], fmt::format("cases.{}.factor_reached", cases.size() - 1),
              cells);
    return cells;
  }
  for (const char* first : {"test", "failure_factor", "constants", "stiffness", "conductivity",
                            "formation_factor", "tortuosity", "resolution_error"}) {
    if (summary.contains(first)) flatten(summary[first], first, cells);
    summary.erase(first);
  }
  for (const char* unwanted : {"format_version", "provenance", "config"}) summary.erase(unwanted);
  for (const auto& item : summary.items()) flatten(item.value(), item.key(), cells);
  cells.emplace_back(
      "warnings", row.warnings.empty() ? Table::Cell() : fmt::format("{}", fmt::join(row.warnings, " | ")));
  return cells;
}

Table::Cell cell_of(const Setting& value, bool names_files) {
  if (value.kind == Setting::Kind::empty) return {};
  const std::optional<double> number = names_files ? std::nullopt : parse_number(value.spelling);
  if (!number) return as_utf8(value.as_yaml());
  if (value.spelling.size() < 16 && value.spelling.find_first_not_of("-0123456789") == std::string::npos)
    return static_cast<Index>(*number);
  return *number;
}

/// All the rows' names. One that earlier rows lack comes after the one that it follows in its own row.
std::vector<std::string> merged_names(const std::vector<NamedCells>& rows) {
  std::list<std::string> names;
  std::map<std::string, std::list<std::string>::iterator> places;
  for (const NamedCells& row : rows) {
    auto next = names.begin();
    for (const auto& named : row) {
      const auto [place, is_new] = places.try_emplace(named.first);
      if (is_new) place->second = names.insert(next, named.first);
      next = std::next(place->second);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace

RunRow row_of_summary(std::string summary) {
  const Summary found = Summary::parse(summary);
  RunRow row{.summary = std::move(summary), .warnings = found.at("warnings").get<std::vector<std::string>>()};
  if (!found.at("converged").get<bool>()) {
    row.status = "did not converge";
    for (const Summary& solved : found.at("cases")) {
      if (solved.contains("reason")) row.status = "did not converge: " + solved["reason"].get<std::string>();
    }
  } else if (found.contains("validation") && !found["validation"].at("passed").get<bool>()) {
    row.status = "validation failed: the answer differs from Eigen's";
  } else if (found.contains("accuracy") && found["accuracy"].contains("obstacle")) {
    row.status = "the accuracy was not reached: " + found["accuracy"]["obstacle"].get<std::string>();
    row.worth_retrying = true;
  } else {
    return row;
  }
  row.code = ExitCode::not_converged;
  return row;
}

RunRow row_of_error(const std::exception_ptr& error) {
  const auto [code, message] = ending_of(error);
  return {
      .code = code,
      .status = as_utf8(code == ExitCode::bug ? fmt::format("a bug in feconv, please report it: {}", message)
                                              : message)};
}

void share_rows(std::vector<std::optional<RunRow>>& rows, const Communicator& ranks) {
  if (ranks.alone()) return;
  std::string lines;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (const std::optional<RunRow>& row = rows[k])
      lines += Summary{k, row->code, row->status, row->summary, row->reused, row->warnings}.dump() + '\n';
  }
  const std::vector<char> all = ranks.joined(std::vector(lines.begin(), lines.end()));
  for (const std::string_view line : split({all.data(), all.size()}, "\n")) {
    const Summary row = Summary::parse(line);
    rows.at(row[0]) = {.code = row[1],
                       .status = row[2],
                       .summary = row[3],
                       .reused = row[4],
                       .warnings = row[5].get<std::vector<std::string>>()};
  }
}

Table tabulate(const std::vector<SweepAxis>& axes, const std::vector<SweptRun>& runs,
               const std::vector<RunRow>& rows, bool has_folders) {
  std::vector<NamedCells> named(runs.size());
  for (std::size_t k = 0; k < runs.size(); ++k) {
    NamedCells& cells = named[k];
    for (const SweepAxis& axis : axes) {
      for (const SweptKey& swept : axis)
        cells.emplace_back(swept.key, cell_of(runs[k].values[cells.size()], swept.names_files));
    }
    cells.emplace_back("folder", has_folders ? Table::Cell(runs[k].name) : Table::Cell());
    cells.emplace_back("status", rows[k].status);
    for (auto& cell : cells_of(rows[k])) {
      if (std::ranges::count(runs[k].values, cell.first, &Setting::key) == 0)
        cells.push_back(std::move(cell));
    }
  }
  Table table{merged_names(named)};
  std::map<std::string_view, std::size_t> positions;
  for (const std::string& name : table.columns) positions.emplace(name, positions.size());
  for (NamedCells& cells : named) {
    std::vector<Table::Cell>& row = table.rows.emplace_back(table.columns.size());
    for (auto& [name, cell] : std::exchange(cells, {})) row[positions.at(name)] = std::move(cell);
  }
  return table;
}

}  // namespace feconv
