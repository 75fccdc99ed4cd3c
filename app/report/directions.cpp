#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "app/report/html.hpp"
#include "app/report/sections.hpp"

namespace feconv::report {
namespace {

constexpr int polar_points = 180;
constexpr double polar_radius = 128;

/// A plane, by the axes that run to the right and upwards.
using PolarPlane = std::array<int, 2>;
constexpr std::array<PolarPlane, 3> polar_planes{{{1, 2}, {0, 2}, {0, 1}}};

using PolarCurve = std::array<double, polar_points>;

double polar_angle(int point) { return 2 * std::numbers::pi * point / polar_points; }

PolarCurve moduli_in_plane(const Compliance& compliance, const PolarPlane& plane) {
  PolarCurve moduli{};
  for (int point = 0; point < polar_points; ++point) {
    Vector3 direction{};
    direction[plane[0]] = std::cos(polar_angle(point));
    direction[plane[1]] = std::sin(polar_angle(point));
    moduli[point] = compliance.young(direction);
  }
  return moduli;
}

/// A round value for the outer ring, a little above `most`.
double outer_ring(double most) {
  const double power = std::pow(10.0, std::floor(std::log10(most)));
  const double step = most < 3 * power ? power / 5 : power;
  return std::ceil(most / step) * step;
}

std::string polar_figure(const PolarCurve& moduli, const PolarPlane& plane, double ring) {
  std::string points;
  for (int point = 0; point < polar_points; ++point) {
    const double radius = polar_radius * moduli[point] / ring;
    points += fmt::format("{:.1f},{:.1f} ", radius * std::cos(polar_angle(point)),
                          -radius * std::sin(polar_angle(point)));
  }
  std::string rings;
  std::string labels;
  for (const double share : {0.5, 1.0}) {
    rings += fmt::format("<circle class=grid r='{}'/>", share * polar_radius);
    labels += fmt::format("<text y={}>{}</text>", share * polar_radius + 10, number(share * ring, 3));
  }
  const char right = "xyz"[plane[0]];
  const char up = "xyz"[plane[1]];
  const auto [least, most] = std::minmax_element(moduli.begin(), moduli.end());
  return figure(
      fmt::format("<svg viewBox='-152 -152 304 304' role=img aria-label='Modulus in the {0}{1} plane'>{2}"
                  "<path class=grid d='M-{3} 0H{3}M0 -{3}V{3}'/><polygon class=lobe points='{4}'/>{5}"
                  "<text class=axis x={6}>{0}</text><text class=axis y=-{6}>{1}</text></svg>",
                  right, up, rings, polar_radius, points, labels, polar_radius + 13),
      fmt::format("<b>{}{} plane</b> &ensp; {} to {}", right, up, number(*least), number(*most)));
}

}  // namespace

std::string directions_section(const Result& result) {
  if (!result.constants) return "";
  Matrix6 stiffness{};
  for (int column = 0; column < 6; ++column)
    stiffness[column] = result.stiffness_columns[column].value_or(Vector6{});
  const Compliance compliance(stiffness, result.constants->noise);
  std::array<PolarCurve, 3> curves{};
  double most = 0;
  for (int plane = 0; plane < 3; ++plane) {
    curves[plane] = moduli_in_plane(compliance, polar_planes[plane]);
    most = std::max(most, *std::max_element(curves[plane].begin(), curves[plane].end()));
  }
  constexpr std::string_view title = "Young's modulus by direction";
  if (!std::isnormal(most)) return section(title, "It is zero in all three planes of the axes.", "");
  std::string figures;
  for (int plane = 0; plane < 3; ++plane)
    figures += polar_figure(curves[plane], polar_planes[plane], outer_ring(most));
  return section(
      title,
      "The distance from the centre is the modulus under a pull that way. An isotropic cell gives circles.",
      fmt::format("<div class=panels>{}</div>", figures));
}

}  // namespace feconv::report
