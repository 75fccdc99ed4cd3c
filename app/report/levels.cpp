#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "app/report/html.hpp"
#include "app/report/plot.hpp"
#include "app/report/sections.hpp"

namespace feconv::report {
namespace {

constexpr std::string_view level_colour = "#2563c9";
constexpr std::string_view extrapolated_colour = "#e0662b";

/// The voxel's edge at each level, along the axis that was refined most.
std::vector<double> voxel_sizes(const std::vector<RefinementLevel>& levels) {
  const auto growth = [&](int axis) {
    return static_cast<double>(levels.back().size[axis]) / static_cast<double>(levels.front().size[axis]);
  };
  const int axis = std::ranges::max(std::array{0, 1, 2}, {}, growth);
  std::vector<double> sizes(levels.size());
  std::ranges::transform(levels, sizes.begin(),
                         [axis](const RefinementLevel& level) { return level.spacing[axis]; });
  return sizes;
}

std::string series_figure(const LevelSeries& series, const std::vector<double>& sizes, double error,
                          int width) {
  std::vector<PlotPoint> points;
  std::vector<double> heights;
  for (std::size_t level = 0; level < sizes.size(); ++level) {
    if (!std::isfinite(series.values[level])) continue;
    points.push_back({sizes[level], series.values[level]});
    heights.push_back(series.values[level]);
  }
  if (points.empty()) return "";
  const PlotPoint limit{0, series.extrapolated.value_or(NAN)};
  const double margin = error * std::abs(limit.y);
  if (std::isfinite(margin)) heights.insert(heights.end(), {limit.y - margin, limit.y + margin});
  // Values that hardly change must look flat, and their ticks must differ within a few digits.
  const auto [low, high] = std::ranges::minmax(heights);
  const double room = high == 0 ? 1 : std::max(0.005 * std::abs(high), 0.04 * (high - low));

  Plot plot(width, 240, axis_around(0, std::ranges::max(sizes)), axis_around(low - room, high + room),
            "size of a voxel");
  std::string caption = fmt::format("<b>{}</b>", escaped(series.name));
  if (std::isfinite(margin)) {
    plot.add_line(std::array{points.back(), limit}, extrapolated_colour, "onward");
    plot.add_error_bar(limit, margin, extrapolated_colour);
    plot.add_dot(limit, extrapolated_colour);
    caption += fmt::format(" &ensp; {} ± {}", number(limit.y), number(margin, 2));
  }
  plot.add_line(points, level_colour);
  for (const PlotPoint& point : points) plot.add_dot(point, level_colour);
  return figure(plot.svg(escaped(series.name) + " by size of voxel"), caption);
}

std::string level_table(const Result& result, const std::vector<RefinementLevel>& levels,
                        const std::vector<LevelSeries>& series) {
  std::vector<std::vector<std::string>> rows{{"Voxels"}};
  for (const LevelSeries& one : series) rows.back().push_back(escaped(one.name));
  if (result.converged) rows.back().emplace_back("Resolution error");
  for (std::size_t level = 0; level < levels.size(); ++level) {
    rows.push_back({fmt::to_string(fmt::join(levels[level].size, " × "))});
    for (const LevelSeries& one : series) rows.back().push_back(number(one.values[level], 5));
    if (result.converged) rows.back().push_back(rough_amount(levels[level].resolution_error));
  }
  if (!series.front().extrapolated) return table(rows);
  rows.push_back({"Extrapolated"});
  for (const LevelSeries& one : series) rows.back().push_back(number(one.extrapolated.value_or(NAN), 5));
  rows.back().push_back(rough_amount(result.resolution_error));
  return table(rows);
}

}  // namespace

std::string levels_section(const Result& result) {
  const std::vector<LevelSeries> series = headline_series(result);
  if (!result.refinement || result.refinement->levels.empty() || series.empty()) return "";
  const std::vector<RefinementLevel>& levels = result.refinement->levels;
  const bool single = series.size() == 1;
  std::string figures;
  for (const LevelSeries& one : series)
    figures += series_figure(one, voxel_sizes(levels), result.resolution_error, single ? 480 : 320);
  const std::string rows = level_table(result, levels, series);
  return section("Refinement",
                 series.front().extrapolated
                     ? "Each dot is a solve. At size 0 stands the extrapolated value, with the error that is "
                       "left. The cases and their fields are the finest level's."
                     : "Each dot is a solve. The results are the finest level's.",
                 single ? fmt::format("<div class='beside even'>{}{}</div>", figures, rows)
                        : fmt::format("<div class=panels>{}</div>{}", figures, rows));
}

}  // namespace feconv::report
