#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/report/html.hpp"
#include "app/report/sections.hpp"

namespace feconv::report {
namespace {

constexpr std::array case_colours{"#2563c9", "#e0662b", "#14936f", "#b03a9a",
                                  "#c39a00", "#3aa7cf", "#555d6b"};

/// Iterations to the right, and powers of ten upwards.
struct ResidualAxes {
  static constexpr double left = 48;
  static constexpr double right = 584;
  static constexpr double top = 12;
  static constexpr double bottom = 268;

  Index iterations = 1;
  int lowest = 0;
  int highest = 0;

  [[nodiscard]] double x(Index iteration) const {
    return std::lerp(left, right, static_cast<double>(iteration) / static_cast<double>(iterations));
  }
  [[nodiscard]] double y(double residual) const {
    return std::lerp(bottom, top, std::clamp((std::log10(residual) - lowest) / (highest - lowest), 0.0, 1.0));
  }
};

ResidualAxes residual_axes(const Result& result, double tolerance) {
  ResidualAxes axes;
  double least = std::min(tolerance, 0.1);
  double most = 1;
  for (const CaseResult& solved : result.cases) {
    axes.iterations = std::max<Index>(axes.iterations, std::ssize(solved.convergence.history));
    for (const double residual : solved.convergence.history) {
      if (!std::isnormal(residual)) continue;
      least = std::min(least, residual);
      most = std::max(most, residual);
    }
  }
  axes.lowest = static_cast<int>(std::floor(std::log10(std::max(least, 1e-18))));
  axes.highest = static_cast<int>(std::ceil(std::log10(most)));
  return axes;
}

/// 1, 2 or 5 times a power of ten, for at most eight ticks.
Index tick_step(Index span) {
  for (Index power = 1;; power *= 10) {
    for (const Index step : {power, 2 * power, 5 * power}) {
      if (span <= 8 * step) return step;
    }
  }
}

std::string residual_grid(const ResidualAxes& axes, double tolerance) {
  std::string svg;
  for (Index power = axes.highest; power >= axes.lowest; power -= tick_step(axes.highest - axes.lowest)) {
    const double residual = std::pow(10.0, power);
    svg += fmt::format("<path class=grid d='M{0} {2:.1f}H{1}'/><text class=end x={3} y={2:.1f}>{4}</text>",
                       ResidualAxes::left, ResidualAxes::right, axes.y(residual), ResidualAxes::left - 8,
                       number(residual));
  }
  for (Index iteration = 0; iteration <= axes.iterations; iteration += tick_step(axes.iterations)) {
    svg += fmt::format("<text x={:.1f} y={}>{}</text>", axes.x(iteration), ResidualAxes::bottom + 14,
                       count(iteration));
  }
  return svg + fmt::format(
                   "<text x={2} y={3}>iteration</text><path class=limit d='M{0} {4:.1f}H{1}'/>"
                   "<text x={5} y={6:.1f}>tolerance</text>",
                   ResidualAxes::left, ResidualAxes::right, (ResidualAxes::left + ResidualAxes::right) / 2,
                   ResidualAxes::bottom + 32, axes.y(tolerance), ResidualAxes::left + 32,
                   axes.y(tolerance) - 9);
}

std::string residual_curve(const std::vector<double>& history, const ResidualAxes& axes,
                           std::string_view colour) {
  constexpr Index most_points = 300;
  const Index points = std::min<Index>(std::ssize(history), most_points);
  std::string path = fmt::format("{},{:.1f}", axes.x(0), axes.y(1));
  for (Index point = 1; point <= points; ++point) {
    const Index iteration = point * std::ssize(history) / points;
    const double residual = history[iteration - 1];
    if (residual >= 0) path += fmt::format(" {:.1f},{:.1f}", axes.x(iteration), axes.y(residual));
  }
  return fmt::format("<polyline class=curve stroke='{}' points='{}'/>\n", colour, path);
}

}  // namespace

std::string convergence_section(const Result& result, double tolerance) {
  const ResidualAxes axes = residual_axes(result, tolerance);
  std::string curves;
  std::vector<std::vector<std::string>> rows{{"Case", "Iterations", "Residual"}};
  for (std::size_t index = 0; index < result.cases.size(); ++index) {
    const Convergence& convergence = result.cases[index].convergence;
    const char* const colour = case_colours[index % case_colours.size()];
    if (!convergence.history.empty()) curves += residual_curve(convergence.history, axes, colour);
    rows.push_back(
        {fmt::format("<i class=key style='background:{}'></i>{}", colour, escaped(result.cases[index].name)),
         count(convergence.iterations),
         fmt::format("<span class={}>{}</span>", convergence.converged ? "met" : "missed",
                     number(convergence.residual, 2))});
  }
  if (curves.empty()) return section("Convergence", "No load case needed an iteration.", table(rows));
  return section("Convergence",
                 "The curves are the solver's own relative residuals; the table has the true ones, "
                 "recomputed at the end.",
                 fmt::format("<div class=beside><svg viewBox='0 0 608 310' role=img aria-label='Residual by "
                             "iteration'>{}{}</svg>{}</div>",
                             residual_grid(axes, tolerance), curves, table(rows)));
}

}  // namespace feconv::report
