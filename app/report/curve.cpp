#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/report/html.hpp"
#include "app/report/plot.hpp"
#include "app/report/sections.hpp"
#include "app/report/wording.hpp"

namespace feconv::report {
namespace {

constexpr std::string_view curve_colour = "#2563c9";
constexpr std::string_view yield_colour = "#e0662b";
constexpr std::size_t most_dots = 100;

PlotAxis axis_over(const std::vector<PlotPoint>& points, double PlotPoint::*value) {
  const auto [low, high] = std::ranges::minmax(points, {}, value);
  // The unloaded state is among them, and a residue beside that is no reason for more ticks.
  const double residue = 1e-3 * (high.*value - low.*value);
  return residue > 0 ? axis_around(std::min(0.0, low.*value + residue), std::max(0.0, high.*value - residue))
                     : axis_around(0, 1);
}

}  // namespace

std::string curve_section(const Result& result) {
  const LoadCurve* curve = result.curve();
  if (curve == nullptr) return "";
  std::vector<PlotPoint> points{{0, 0}};
  for (const LoadStep& step : curve->steps) points.push_back({step.point.travel, step.point.effort});
  points.push_back({curve->end.point.travel, curve->end.point.effort});
  const std::string travel = escaped(curve->travel_name);
  const std::string effort = escaped(curve->effort_name);
  Plot plot(608, 340, axis_over(points, &PlotPoint::x), axis_over(points, &PlotPoint::y), travel);
  plot.add_line(points, curve_colour);
  for (std::size_t k = 1; k < points.size() && points.size() <= most_dots; ++k)
    plot.add_dot(points[k], curve_colour);

  std::vector<std::vector<std::string>> rows{{"", capitalised(travel), capitalised(effort)}};
  if (const std::optional<CurvePoint>& yield = curve->yield_point) {
    const PlotPoint at{yield->travel, yield->effort};
    const auto [least, most] = std::ranges::minmax(points, {}, &PlotPoint::x);
    if (least.x <= curve->yield_offset && curve->yield_offset <= most.x)
      plot.add_line(std::array{PlotPoint{curve->yield_offset, 0}, at}, yield_colour, "onward");
    plot.add_dot(at, yield_colour);
    rows.push_back({fmt::format("<i class=key style='background:{}'></i>Yield point", yield_colour),
                    number(at.x), number(at.y)});
  }
  rows.push_back({"At the end", number(points.back().x), number(points.back().y)});
  return section(
      "Load curve",
      fmt::format(
          "The {} at each step, over the {}. {}{} of the solid has yielded. curve.csv has the numbers.",
          effort, travel,
          curve->yield_point ? "The dashed line is the elastic one, offset by a strain of 0.2 %. " : "",
          percentage(curve->end.yielded_fraction)),
      fmt::format("<div class='beside even'>{}{}</div>", plot.svg("Load curve"), table(rows)));
}

}  // namespace feconv::report
