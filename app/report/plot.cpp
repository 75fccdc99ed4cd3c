#include "app/report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/report/html.hpp"

namespace feconv::report {
namespace {

constexpr int plot_left = 64;
constexpr int plot_right = 24;
constexpr int plot_top = 12;
constexpr int plot_bottom = 42;

double share_of_axis(const PlotAxis& axis, double value) {
  return std::clamp((value - axis.low) / (axis.high - axis.low), 0.0, 1.0);
}

}  // namespace

double tick_step(double span, int most_steps) {
  const double power = std::pow(10.0, std::floor(std::log10(span / most_steps)));
  for (const double step : {power, 2 * power, 5 * power}) {
    if (span <= most_steps * step) return step;
  }
  return 10 * power;
}

PlotAxis axis_around(double low, double high) {
  const double step = tick_step(high - low, 4);
  const Index first = std::llround(std::floor(low / step));
  const Index last = std::llround(std::ceil(high / step));
  PlotAxis axis{.low = static_cast<double>(first) * step, .high = static_cast<double>(last) * step};
  const int digits = 1 + static_cast<int>(std::ceil(std::log10(std::max(-axis.low, axis.high) / step)));
  for (Index tick = first; tick <= last; ++tick) {
    const double value = static_cast<double>(tick) * step;
    axis.ticks.push_back({value, number(value, std::max(digits, 3))});
  }
  return axis;
}

Plot::Plot(int width, int height, PlotAxis x, PlotAxis y, std::string_view x_title)
    : width_(width), height_(height), x_(std::move(x)), y_(std::move(y)) {
  const int right = width_ - plot_right;
  const int bottom = height_ - plot_bottom;
  for (const auto& [value, label] : y_.ticks) {
    marks_ += fmt::format("<path class=grid d='M{0} {2:.1f}H{1}'/><text class=end x={3} y={2:.1f}>{4}</text>",
                          plot_left, right, on_page({.y = value}).y, plot_left - 10, label);
  }
  for (const auto& [value, label] : x_.ticks)
    marks_ += fmt::format("<text x={:.1f} y={}>{}</text>", on_page({.x = value}).x, bottom + 14, label);
  marks_ += fmt::format("<text x={} y={}>{}</text>", (plot_left + right) / 2, bottom + 32, x_title);
}

PlotPoint Plot::on_page(const PlotPoint& point) const {
  return {std::lerp(plot_left, width_ - plot_right, share_of_axis(x_, point.x)),
          std::lerp(height_ - plot_bottom, plot_top, share_of_axis(y_, point.y))};
}

void Plot::add_line(std::span<const PlotPoint> points, std::string_view colour, std::string_view style) {
  std::string path;
  for (const PlotPoint& point : points) {
    const auto [x, y] = on_page(point);
    path += fmt::format("{:.1f},{:.1f} ", x, y);
  }
  marks_ += fmt::format("<polyline class={} stroke='{}' points='{}'/>\n", style, colour, path);
}

void Plot::add_dot(const PlotPoint& point, std::string_view colour) {
  const auto [x, y] = on_page(point);
  marks_ += fmt::format("<circle class=dot cx='{:.1f}' cy='{:.1f}' r='3.5' fill='{}'/>", x, y, colour);
}

void Plot::add_error_bar(const PlotPoint& point, double error, std::string_view colour) {
  const auto [x, low] = on_page({point.x, point.y - error});
  marks_ += fmt::format("<path class=error stroke='{}' d='M{:.1f} {:.1f}h12m-6 0V{:.1f}m-6 0h12'/>", colour,
                        x - 6, low, on_page({point.x, point.y + error}).y);
}

void Plot::add_limit(double y, std::string_view label) {
  const double level = on_page({.y = y}).y;
  marks_ += fmt::format("<path class=limit d='M{} {:.1f}H{}'/><text x={} y={:.1f}>{}</text>", plot_left,
                        level, width_ - plot_right, plot_left + 32, level - 9, label);
}

std::string Plot::svg(std::string_view description) const {
  return fmt::format("<svg viewBox='0 0 {} {}' role=img aria-label='{}'>{}</svg>", width_, height_,
                     description, marks_);
}

}  // namespace feconv::report
