#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/report/html.hpp"
#include "app/report/plot.hpp"
#include "app/report/sections.hpp"

namespace feconv::report {
namespace {

constexpr std::array case_colours{"#2563c9", "#e0662b", "#14936f", "#b03a9a",
                                  "#c39a00", "#3aa7cf", "#555d6b"};

Index whole_step(Index span) {
  return std::max<Index>(1, std::llround(tick_step(static_cast<double>(span), 8)));
}

/// Its values are the residuals' decimal logarithms.
PlotAxis residual_axis(const Result& result, double tolerance) {
  double least = std::min(tolerance, 0.1);
  double most = 1;
  for (const CaseResult& solved : result.cases) {
    for (const double residual : solved.convergence.history) {
      if (!std::isnormal(residual)) continue;
      least = std::min(least, residual);
      most = std::max(most, residual);
    }
  }
  const Index lowest = std::llround(std::floor(std::log10(std::max(least, 1e-18))));
  const Index highest = std::llround(std::ceil(std::log10(most)));
  PlotAxis axis{.low = static_cast<double>(lowest), .high = static_cast<double>(highest)};
  for (Index power = highest; power >= lowest; power -= whole_step(highest - lowest))
    axis.ticks.push_back({static_cast<double>(power), number(std::pow(10.0, power))});
  return axis;
}

PlotAxis iteration_axis(const Result& result) {
  Index most = 1;
  for (const CaseResult& solved : result.cases)
    most = std::max<Index>(most, std::ssize(solved.convergence.history));
  PlotAxis axis{.high = static_cast<double>(most)};
  for (Index iteration = 0; iteration <= most; iteration += whole_step(most))
    axis.ticks.push_back({static_cast<double>(iteration), count(iteration)});
  return axis;
}

std::vector<PlotPoint> residual_curve(const std::vector<double>& history) {
  constexpr Index most_points = 300;
  const Index points = std::min<Index>(std::ssize(history), most_points);
  std::vector<PlotPoint> curve{{0, 0}};
  for (Index point = 1; point <= points; ++point) {
    const Index iteration = point * std::ssize(history) / points;
    const double residual = history[iteration - 1];
    if (residual >= 0) curve.push_back({static_cast<double>(iteration), std::log10(residual)});
  }
  return curve;
}

}  // namespace

std::string convergence_section(const Result& result, double tolerance) {
  Plot plot(608, 310, iteration_axis(result), residual_axis(result, tolerance), "iteration");
  plot.add_limit(std::log10(tolerance), "tolerance");
  bool iterated = false;
  std::vector<std::vector<std::string>> rows{{"Case", "Iterations", "Residual"}};
  for (std::size_t index = 0; index < result.cases.size(); ++index) {
    const Convergence& convergence = result.cases[index].convergence;
    const char* const colour = case_colours[index % case_colours.size()];
    if (!convergence.history.empty()) {
      plot.add_line(residual_curve(convergence.history), colour);
      iterated = true;
    }
    rows.push_back(
        {fmt::format("<i class=key style='background:{}'></i>{}", colour, escaped(result.cases[index].name)),
         count(convergence.iterations),
         fmt::format("<span class={}>{}</span>", convergence.converged ? "met" : "missed",
                     number(convergence.residual, 2))});
  }
  if (!iterated) return section("Convergence", "No load case needed an iteration.", table(rows));
  return section("Convergence",
                 "The curves are the solver's own relative residuals; the table has the true ones, "
                 "recomputed at the end.",
                 fmt::format("<div class=beside>{}{}</div>", plot.svg("Residual by iteration"), table(rows)));
}

}  // namespace feconv::report
