#include "app/report/sweep_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "app/report/html.hpp"
#include "app/report/plot.hpp"
#include "app/report/wording.hpp"

namespace feconv::report {
namespace {

constexpr std::array series_colours{"#2563c9", "#e07b1a", "#1a9470", "#c93a52",
                                    "#7b55c7", "#9a7b14", "#1596b3", "#6b7280"};

std::string cell_text(const Table::Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) return *text;
  const std::optional<double> value = number_in(cell);
  return value ? fmt::format("{:.8g}", *value) : "none";
}

/// Round ticks, from just under the least value to just over the largest.
PlotAxis axis_around(const std::vector<double>& values) {
  const auto [least, most] = std::ranges::minmax(values);
  // Values that differ only by rounding make a flat line.
  const double span = std::max({most - least, 1e-3 * std::abs(most), 1e-300});
  const double step = tick_step(span, 5);
  const double first = std::floor(least / step);
  const int steps = std::max(1, static_cast<int>(std::ceil(most / step) - first));
  PlotAxis axis{first * step, (first + steps) * step};
  for (int k = 0; k <= steps; ++k) axis.ticks.push_back({(first + k) * step, number((first + k) * step, 6)});
  return axis;
}

/// One of the sweep's axes, along which plots run.
struct Abscissa {
  std::size_t axis = 0;
  /// For each position. Values that are no numbers are counted from 1.
  std::vector<double> values{};
  std::vector<std::string> names{};
  bool is_numeric = true;
};

Abscissa abscissa_of(const SweepTable& table, std::size_t axis) {
  Abscissa along{axis};
  const std::size_t column = table.cells.find(table.axes[axis]).value_or(0);
  for (std::size_t row = 0; row < table.positions.size(); ++row) {
    if (table.positions[row][axis] < along.values.size()) continue;
    const Table::Cell& cell = table.cells.rows[row][column];
    along.is_numeric = along.is_numeric && number_in(cell);
    along.values.push_back(number_in(cell).value_or(0));
    along.names.push_back(cell_text(cell));
  }
  if (!along.is_numeric) std::iota(along.values.begin(), along.values.end(), 1);
  return along;
}

PlotAxis plot_axis_of(const Abscissa& along) {
  if (along.is_numeric) return axis_around(along.values);
  const auto count = static_cast<int>(along.values.size());
  PlotAxis axis{0.5, count + 0.5};
  const int step = std::max(1, static_cast<int>(tick_step(count, 20)));
  for (int k = step; k <= count; k += step) axis.ticks.push_back({static_cast<double>(k), std::to_string(k)});
  return axis;
}

/// The rows that differ only along one axis, by their positions along the others.
std::map<std::vector<std::size_t>, std::vector<std::size_t>> series_along(const SweepTable& table,
                                                                          std::size_t axis) {
  std::map<std::vector<std::size_t>, std::vector<std::size_t>> series;
  for (std::size_t row = 0; row < table.positions.size(); ++row) {
    std::vector<std::size_t> others = table.positions[row];
    others[axis] = 0;
    series[others].push_back(row);
  }
  return series;
}

std::string result_plot(const SweepTable& table, const Abscissa& along, const MainResult& result) {
  std::vector<double> values;
  for (const auto& row : table.cells.rows) {
    if (const std::optional<double> value = number_in(row[result.column])) values.push_back(*value);
  }
  Plot plot(480, 270, plot_axis_of(along), axis_around(values), escaped(table.axes[along.axis]));
  std::size_t next = 0;
  for (const auto& [others, rows] : series_along(table, along.axis)) {
    const char* colour = series_colours[next++ % series_colours.size()];
    std::vector<PlotPoint> points;
    for (const std::size_t row : rows) {
      if (const std::optional<double> value = number_in(table.cells.rows[row][result.column]))
        points.push_back({along.values[table.positions[row][along.axis]], *value});
    }
    std::ranges::stable_sort(points, {}, &PlotPoint::x);
    if (along.is_numeric) plot.add_line(points, colour);
    for (const PlotPoint& point : points) plot.add_dot(point, colour);
  }
  return fmt::format("<div><h3>{}</h3>{}</div>", escaped(result.title),
                     plot.svg("A result against a swept key"));
}

std::string key_of_series(const SweepTable& table, const std::vector<Abscissa>& all, std::size_t axis) {
  const auto series = series_along(table, axis);
  if (series.size() == 1) return "";
  if (series.size() > series_colours.size())
    return fmt::format("The {} combinations of the other keys take {} colours in turn.", series.size(),
                       series_colours.size());
  std::vector<std::string> entries;
  for (const auto& [others, rows] : series) {
    std::vector<std::string> names;
    for (const Abscissa& other : all) {
      if (other.axis != axis && other.names.size() > 1)
        names.push_back(table.axes[other.axis] + " " + other.names[others[other.axis]]);
    }
    entries.push_back(fmt::format("<i class=swatch style='background:{}'></i>{}",
                                  series_colours[entries.size()],
                                  escaped(fmt::to_string(fmt::join(names, ", ")))));
  }
  return fmt::to_string(fmt::join(entries, " &emsp;"));
}

std::string plot_sections(const SweepTable& table, const std::vector<MainResult>& results) {
  std::vector<Abscissa> all;
  all.reserve(table.axes.size());
  for (std::size_t axis = 0; axis < table.axes.size(); ++axis) all.push_back(abscissa_of(table, axis));
  std::string sections;
  for (const Abscissa& along : all) {
    if (along.values.size() < 2 || results.empty()) continue;
    std::string plots;
    for (const MainResult& result : results) plots += result_plot(table, along, result);
    std::string names;
    for (std::size_t k = 0; k < along.names.size() && !along.is_numeric; ++k)
      names += fmt::format("<b>{}</b>&nbsp;{} &ensp;", k + 1, escaped(along.names[k]));
    sections += section("Against " + escaped(table.axes[along.axis]), key_of_series(table, all, along.axis),
                        fmt::format("<div class='beside even'>{}</div><p class=note>{}</p>", plots, names));
  }
  return sections;
}

/// Each links to its run's report. A folder's name has no sign that means anything in a URL.
std::string runs_section(const Table& all, const std::vector<MainResult>& results, std::size_t folder) {
  std::vector<std::vector<std::string>> rows{{"Run"}};
  for (const MainResult& result : results) rows[0].push_back(escaped(result.title));
  for (const auto& cells : all.rows) {
    const std::string name = escaped(cell_text(cells[folder]));
    const bool is_ok = cell_text(cells[folder + 1]) == "ok";
    std::vector<std::string>& row = rows.emplace_back();
    row.push_back(is_ok ? fmt::format("<a href='./{0}/report.html'>{0}</a>", name)
                        : fmt::format("<span class=missed>{}</span>", name));
    for (const MainResult& result : results)
      row.push_back(number(number_in(cells[result.column]).value_or(NAN)));
  }
  return section("Runs", "table.csv has these numbers in full, and all others.", table(rows));
}

/// A run's error, or else its warnings.
std::string troubles_section(const Table& all, std::size_t folder) {
  const std::optional<std::size_t> warnings = all.find("warnings");
  std::string items;
  for (const auto& cells : all.rows) {
    const std::string status = cell_text(cells[folder + 1]);
    const std::string* warning = warnings ? std::get_if<std::string>(&cells[*warnings]) : nullptr;
    if (status == "ok" && warning == nullptr) continue;
    items += fmt::format("<li><b{}>{}:</b> {}</li>\n", status == "ok" ? "" : " class=missed",
                         escaped(cell_text(cells[folder])), escaped(status == "ok" ? *warning : status));
  }
  return items.empty()
             ? ""
             : fmt::format("<section class=warnings><h2>Errors and warnings</h2><ul>{}</ul></section>\n",
                           items);
}

/// Of a quantity, the component that is largest in any run.
std::pair<double, std::size_t> largest_component(const Table& table, const std::string& quantity,
                                                 int components = 3) {
  std::pair<double, std::size_t> largest{0, 0};
  for (int c = 0; c < components; ++c) {
    const std::size_t column = table.find(fmt::format("{}.{}", quantity, c)).value_or(0);
    for (const auto& row : table.rows)
      largest = std::max(largest, {std::abs(number_in(row[column]).value_or(0)), column});
  }
  return largest;
}

void add_yield_stress(const Table& table, std::vector<MainResult>& results) {
  for (const std::string& name : table.columns) {
    if (!name.starts_with("cases.") || !name.ends_with(".yield_stress.0")) continue;
    const std::size_t column = largest_component(table, name.substr(0, name.size() - 2), 6).second;
    results.push_back(
        {column, fmt::format("Yield stress, {}", voigt_names[table.columns[column].back() - '0'])});
  }
}

/// A static analysis is summed up by the place that moves furthest.
void add_place_results(const Table& table, std::vector<MainResult>& results) {
  constexpr std::string_view before = "cases.0.places.";
  constexpr std::string_view after = ".mean_displacement.0";
  std::pair<double, std::string> furthest{-1, ""};
  for (const std::string& name : table.columns) {
    if (!name.starts_with(before) || !name.ends_with(after)) continue;
    const std::string place = name.substr(before.size(), name.size() - before.size() - after.size());
    furthest = std::max(
        furthest,
        {largest_component(table, fmt::format("{}{}.mean_displacement", before, place)).first, place});
  }
  for (const auto& [quantity, title] : {std::pair{"force", "Force"},
                                        {"mean_displacement", "Displacement"},
                                        {"failure_force", "Failure force"}}) {
    const std::string name = fmt::format("{}{}.{}", before, furthest.second, quantity);
    if (!table.find(name + ".0")) continue;
    const std::size_t column = largest_component(table, name).second;
    results.push_back({column, fmt::format("{} at {}, {}", title, furthest.second,
                                           "xyz"[table.columns[column].back() - '0'])});
  }
}

/// Of conduction under conditions.
void add_flows(const Table& table, std::vector<MainResult>& results) {
  constexpr std::string_view before = "cases.0.places.";
  constexpr std::string_view after = ".flow";
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const std::string& name = table.columns[column];
    if (!name.starts_with(before) || !name.ends_with(after)) continue;
    const std::string place = name.substr(0, name.size() - after.size());
    results.push_back({column, "Flow in at " + place.substr(before.size())});
    if (const auto mean = table.find(place + ".mean_temperature"))
      results.push_back({*mean, "Temperature at " + place.substr(before.size())});
  }
}

}  // namespace
}  // namespace feconv::report

namespace feconv {

std::vector<MainResult> main_results(const Table& table) {
  std::vector<MainResult> results;
  const auto add = [&](const std::string& name, const std::string& title) {
    if (const std::optional<std::size_t> column = table.find(name)) results.push_back({*column, title});
  };
  add("test.stiffness", "Stiffness");
  add("test.apparent_modulus", "Apparent modulus");
  add("test.failure_load", "Failure load");
  add("test.failure_moment", "Failure moment");
  add("test.yield_load", "Yield load");
  add("test.yield_moment", "Yield moment");
  add("test.ultimate_load", "Ultimate load");
  add("test.ultimate_moment", "Ultimate moment");
  for (int i = 0; i < 3; ++i) add(fmt::format("constants.young.{}", i), fmt::format("Young, {}", "xyz"[i]));
  add("constants.bulk.hill", "Bulk, Hill");
  add("constants.shear.hill", "Shear, Hill");
  const bool has_constants = !results.empty();
  for (int i = 0; i < 6 && !has_constants; ++i)
    add(fmt::format("stiffness.{0}.{0}", i), fmt::format("Stiffness, {}", voigt_names[i]));
  for (int i = 0; i < 3; ++i)
    add(fmt::format("conductivity.{0}.{0}", i), fmt::format("Conductivity, {}", "xyz"[i]));
  for (int i = 0; i < 3; ++i) add(fmt::format("tortuosity.{}", i), fmt::format("Tortuosity, {}", "xyz"[i]));
  report::add_yield_stress(table, results);
  if (results.empty()) report::add_flows(table, results);
  if (results.empty()) report::add_place_results(table, results);
  add("failure_factor", "Failure factor");
  add("resolution_error", "Resolution error");
  return results;
}

std::string render_sweep_report(const SweepTable& table, const ReportText& text) {
  using namespace report;
  const Table& all = table.cells;
  const std::size_t folder = all.find("folder").value_or(0);
  const auto failed =
      std::ranges::count_if(all.rows, [&](const auto& row) { return cell_text(row[folder + 1]) != "ok"; });
  const std::vector<MainResult> results = main_results(all);
  const std::string header =
      page_header(escaped(text.title),
                  fmt::format("A sweep of {} runs over {}", all.rows.size(),
                              escaped(fmt::to_string(fmt::join(table.axes, ", ")))),
                  failed == 0 ? badge("met", "All runs succeeded")
                              : badge("missed", fmt::format("{} of {} failed", failed, all.rows.size())));
  return page(text,
              header + troubles_section(all, folder) + plot_sections(table, results) +
                  runs_section(all, results, folder),
              "table.csv");
}

}  // namespace feconv
