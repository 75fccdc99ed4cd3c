#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "app/report/html.hpp"
#include "app/report/picture.hpp"
#include "app/report/sections.hpp"

namespace feconv::report {
namespace {

/// Longer sides are sampled, so that the page's size and cost do not grow with the image.
constexpr Index most_pixels = 320;

/// A few voxels at sharp corners would otherwise take the whole range of colours.
constexpr double stress_share_shown = 0.995;

constexpr std::array<Colour, 2> tissue_greys{{{226, 229, 234}, {120, 128, 142}}};
constexpr std::array<Colour, 3> failure_reds{{{246, 150, 120}, {214, 40, 32}, {120, 8, 20}}};

using ThreePictures = std::array<Picture, 3>;

/// Pixels without a value are left out.
Picture sampled(const Slice& slice, const std::function<std::optional<double>(Index, Index)>& value_at) {
  Picture picture{std::min(slice.width, most_pixels), std::min(slice.height, most_pixels)};
  for (Index row = 0; row < picture.height; ++row) {
    for (Index column = 0; column < picture.width; ++column) {
      const auto value = value_at((2 * column + 1) * slice.width / (2 * picture.width),
                                  (2 * row + 1) * slice.height / (2 * picture.height));
      if (value) picture.values.push_back(*value);
    }
  }
  return picture;
}

Picture image_picture(const Image& image, const Partition& partition, const Slice& slice) {
  const std::array<int, 2> axes = plane_axes(slice.axis);
  const Slab slab = partition.slab();
  Picture picture = sampled(slice, [&](Index across, Index up) -> std::optional<double> {
    Index3 at{};
    at[slice.axis] = slice.position;
    at[axes[0]] = across;
    at[axes[1]] = up;
    if (!slab.holds(at[2])) return std::nullopt;
    at[2] -= slab.begin;
    const Index voxel = flat_index(at, image.size);
    if (!image.mask.empty() && image.mask[voxel] == 0) return NAN;
    return std::visit([voxel](const auto& values) -> double { return values[voxel]; }, image.values);
  });
  // Each row lies in one slab, and rows ascend with z, so the ranks' values only need concatenating.
  picture.values = partition.ranks.joined(picture.values);
  return picture;
}

Picture stress_picture(const Slice& slice) {
  return sampled(slice, [&](Index across, Index up) { return slice.von_mises[across + slice.width * up]; });
}

std::vector<double> finite_values(const ThreePictures& pictures) {
  std::vector<double> finite;
  for (const Picture& picture : pictures) {
    std::copy_if(picture.values.begin(), picture.values.end(), std::back_inserter(finite),
                 [](double value) { return std::isfinite(value); });
  }
  if (finite.empty()) finite.push_back(0);
  return finite;
}

ColourScale image_scale(const ThreePictures& pictures) {
  const std::vector<double> values = finite_values(pictures);
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  return {.stops = greys, .low = *low, .high = *high};
}

ColourScale stress_scale(const ThreePictures& pictures) {
  std::vector<double> values = finite_values(pictures);
  const auto top =
      values.begin() + static_cast<Index>(stress_share_shown * static_cast<double>(values.size()));
  std::nth_element(values.begin(), top, values.end());
  const double most = *std::max_element(top, values.end());
  return {.stops = night_to_sand, .high = *top > 0 ? *top : most, .clipped = *top > 0 && most > *top};
}

/// Of a picture across `axis`, which `position` names.
std::string plane_figure(const Image& image, const Partition& partition, int axis, std::string_view name,
                         std::string_view position, std::string_view url) {
  const auto [right, up] = plane_axes(axis);
  const double width = static_cast<double>(partition.size[right]) * image.spacing[right];
  const double height = static_cast<double>(partition.size[up]) * image.spacing[up];
  // True to shape, but a thin plate is kept thick enough to see.
  const auto percent = [longest = std::max(width, height)](double side) {
    return std::max(3.0, 100 * side / longest);
  };
  return figure(
      fmt::format("<div class=frame><img alt='{} at {}' style='width:{:.4g}%;height:{:.4g}%' src='{}'></div>",
                  name, position, percent(width), percent(height), url),
      fmt::format("<b>{}</b> &ensp; {} → &nbsp;{} ↑", position, "xyz"[right], "xyz"[up]));
}

/// The tissue is grey, and darker where it is thick. What fails is red, and deeper where much of it does.
IndexedPicture failure_picture(const FailureProjection& seen) {
  constexpr Index shades = 32;
  const ColourScale grey{.stops = std::span(tissue_greys)};
  const ColourScale red{.stops = std::span(failure_reds)};
  IndexedPicture picture{.width = seen.width, .height = seen.height};
  for (const ColourScale& scale : {grey, red}) {
    for (Index shade = 0; shade < shades; ++shade)
      picture.palette.push_back(scale.colour_at(static_cast<double>(shade) / (shades - 1)));
  }
  const Index thickest = std::ranges::max(seen.tissue);
  const Index most_failing = std::ranges::max(seen.failing);
  for (Index pixel = 0; pixel < seen.width * seen.height; ++pixel) {
    const Index at = pixel % seen.width + seen.width * (seen.height - 1 - pixel / seen.width);
    Index index = 2 * shades;
    if (seen.tissue[at] > 0) index = (shades - 1) * seen.tissue[at] / thickest;
    if (seen.failing[at] > 0) index = shades + (shades - 1) * seen.failing[at] / most_failing;
    picture.indices.push_back(static_cast<std::uint8_t>(index));
  }
  return picture;
}

std::string projection_panels(const Image& image, const Partition& partition, std::string_view name,
                              const std::array<FailureProjection, 3>& projections) {
  std::string figures;
  for (int axis = 0; axis < 3; ++axis) {
    figures += plane_figure(image, partition, axis, name, fmt::format("all {}", "xyz"[axis]),
                            png_data_url(failure_picture(projections[axis])));
  }
  return fmt::format("<div class=panels>{}</div>", figures);
}

}  // namespace

std::string yield_section(const Image& image, const Partition& partition, const Result& result) {
  const LoadCurve* curve = result.curve();
  if (curve == nullptr || curve->end.yielded_fraction == 0) return "";
  return section(
      "Where it has yielded",
      "The solid that has a plastic strain at the end is red. It is seen through the whole specimen "
      "along each axis, as in a radiograph, and is darker where more of it lies in line.",
      projection_panels(image, partition, "Solid that has yielded", curve->yield_projections));
}

std::string failure_section(const Image& image, const Partition& partition, const Result& result,
                            const CaseResult& shown) {
  if (!shown.failure_factor || shown.curve) return "";
  const FailureCriterion criterion =
      result.test ? result.test->failure_criterion : result.failure_criterion.value_or(FailureCriterion{});
  return section(
      "Where it fails",
      fmt::format(
          "The tissue that is past the critical strain of {} at the failure load is red. It is seen through "
          "the "
          "whole specimen along each axis, as in a radiograph, and is darker where more of it lies in line.",
          percentage(criterion.critical_strain)),
      projection_panels(image, partition, "Tissue past the critical strain", shown.failure_projections));
}

std::string slices_section(const Image& image, const Partition& partition, Physics physics,
                           const CaseResult& shown) {
  const bool conducts = physics == Physics::conduction;
  ThreePictures values;
  ThreePictures stresses;
  for (int axis = 0; axis < 3; ++axis) {
    if (shown.slices[axis].von_mises.empty()) return "";
    values[axis] = image_picture(image, partition, shown.slices[axis]);
    stresses[axis] = stress_picture(shown.slices[axis]);
  }
  const auto row = [&](std::string_view name, const ThreePictures& pictures, const ColourScale& scale) {
    std::string figures;
    for (int axis = 0; axis < 3; ++axis) {
      figures += plane_figure(image, partition, axis, name,
                              fmt::format("{} = {}", "xyz"[axis], shown.slices[axis].position),
                              png_data_url(pictures[axis], scale));
    }
    return fmt::format("<div class=legend><h3>{}</h3>{}</div><div class=panels>{}</div>", name,
                       colour_bar(scale), figures);
  };
  return section(
      "Slices",
      fmt::format("Through the middle of the image. The {} is that of the load case <b>{}</b>, and "
                  "is blank where there is no {}.",
                  conducts ? "flux" : "stress", escaped(shown.name), conducts ? "conductor" : "solid"),
      row("Image value", values, image_scale(values)) +
          row(conducts ? "Size of the flux" : "Von Mises stress", stresses, stress_scale(stresses)));
}

}  // namespace feconv::report
