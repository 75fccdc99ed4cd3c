// A plot of curves over two linear axes, as SVG.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace feconv::report {

struct PlotPoint {
  double x = 0;
  double y = 0;
};

struct PlotAxis {
  struct Tick {
    double value = 0;
    std::string label{};
  };

  double low = 0;
  double high = 1;
  std::vector<Tick> ticks{};
};

/// 1, 2 or 5 times a power of ten: the least that covers `span` in so many steps.
double tick_step(double span, int most_steps);

/// From a round value below `low` to one above `high`, with as many digits as tell the ticks apart.
PlotAxis axis_around(double low, double high);

/// What is added later is drawn on top. Values beyond an axis are drawn at its end.
class Plot {
 public:
  /// `width` and `height` are in the page's pixels, with the labels. Titles and labels are HTML.
  Plot(int width, int height, PlotAxis x, PlotAxis y, std::string_view x_title);

  /// `style` is a class of the style sheet.
  void add_line(std::span<const PlotPoint> points, std::string_view colour, std::string_view style = "curve");
  void add_dot(const PlotPoint& point, std::string_view colour);
  void add_error_bar(const PlotPoint& point, double error, std::string_view colour);
  /// A dashed line across the plot.
  void add_limit(double y, std::string_view label);

  [[nodiscard]] std::string svg(std::string_view description) const;

 private:
  [[nodiscard]] PlotPoint on_page(const PlotPoint& point) const;

  int width_;
  int height_;
  PlotAxis x_;
  PlotAxis y_;
  std::string marks_;
};

}  // namespace feconv::report
