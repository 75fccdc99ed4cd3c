#include "meshes/readers/tiff_description.hpp"

#include <algorithm>
#include <cmath>

#include "meshes/readers/geometry.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {
namespace {

bool by_imagej(std::string_view description) { return description.starts_with("ImageJ="); }

std::optional<double> described_number(std::string_view description, std::string_view key) {
  return parse_number(text_after(description, key, "\r\n\"").value_or(""));
}

/// The lengths of the axes along which the pages follow each other.
std::vector<double> page_axes(std::string_view description, Index samples) {
  const auto length = [&](std::string_view key) { return described_number(description, key).value_or(1); };
  if (by_imagej(description)) {
    const double channels = length("\nchannels=");
    // Unless it is told otherwise, tifffile calls the first of three axes channels, and shows them in grey.
    const bool coloured = text_after(description, "\nmode=", "\r\n").value_or("grayscale") != "grayscale";
    if (channels > 1 && (coloured || length("\nimages=") > channels)) {
      refuse("it has {} channels. Split them, and save one as a stack of its own.", channels);
    }
    if (length("\nslices=") > 1 && length("\nframes=") > 1) return {length("\nslices="), length("\nframes=")};
    return {length("\nimages=")};
  }
  if (const auto shape = text_after(description, "{\"shape\": [", "]")) {
    std::vector<double> axes;
    for (const std::string_view word : split(*shape, ", ")) axes.push_back(parse_number(word).value_or(1));
    while (axes.size() > 3 && axes.back() == 1) axes.pop_back();
    // The last axes are a page's rows, columns and samples.
    const std::size_t in_page = samples > 1 || (axes.size() == 3 && axes.back() == 1) ? 3 : 2;
    axes.resize(axes.size() - std::min(axes.size(), in_page));
    return axes;
  }
  return {};
}

/// A straight line is ImageJ's function 0. Signed shorts are stored as unsigned ones, with such a line.
void calibrate_imagej(ImagePart& part, std::string_view description) {
  const std::optional<double> function = described_number(description, "\ncf=");
  if (function == 0) {
    part.scalings = {{described_number(description, "\nc1=").value_or(1),
                      described_number(description, "\nc0=").value_or(0)}};
  } else if (function) {
    part.warnings.emplace_back(
        "ImageJ's calibration of the values is no straight line, so they are read as stored.");
  }
}

void scale_imagej(ImagePart& part, std::string_view description, const std::array<float, 2>& pixels_per_unit,
                  const MeshSource& source) {
  const auto warn_of_spacing = [&](std::string warning) {
    if (!source.spacing) part.warnings.push_back(std::move(warning.append(" Give mesh.spacing to be sure.")));
  };
  const std::string_view unit = text_after(description, "\nunit=", "\r\n").value_or("pixel");
  const auto depth = described_number(description, "\nspacing=");
  if (!depth && (unit == "pixel" || unit == "pixels")) return;
  if (!depth && unit == "inch") {
    warn_of_spacing(
        "its spacing in inches is ImageJ's default for an image without a scale, and is not used.");
    return;
  }
  // ImageJ leaves a depth of 1 out of a stack, and any depth out of a single slice.
  const double implied_depth = part.whole_size[2] == 1 && pixels_per_unit[0] != 1 ? no_spacing : 1;
  const std::array units{unit, text_after(description, "\nyunit=", "\r\n").value_or(unit),
                         text_after(description, "\nzunit=", "\r\n").value_or(unit)};
  set_spacing(part,
              {to_digits(1.0 / pixels_per_unit[0], 7), to_digits(1.0 / pixels_per_unit[1], 7),
               std::abs(depth.value_or(implied_depth))},
              units);
  Vector3& spacing = part.image.spacing;
  for (int axis = 0; axis < 2; ++axis) {
    // The tag is the reciprocal, as a float, and ImageJ cuts it off after six decimals.
    const double rounding = std::clamp(1.01e-6 / pixels_per_unit[axis], 1e-5, 1e-2);
    if (std::abs(spacing[axis] - spacing[2]) < rounding * spacing[axis]) spacing[axis] = spacing[2];
  }
  if (!depth && spacing[0] != spacing[2] && part.whole_size[2] > 1) {
    warn_of_spacing(fmt::format("it gives no distance between slices, so {} is taken.", spacing[2]));
    part.spacing_source = SpacingSource::partly_file;
  }
  for (int axis = 0; axis < 3; ++axis) {
    const auto pixels = described_number(description, fmt::format("\n{}origin=", "xyz"[axis]));
    if (!pixels || !std::isfinite(spacing[axis])) continue;
    part.image.origin[axis] = -*pixels * spacing[axis];
    part.placement.given = true;
  }
}

}  // namespace

Index announced_slices(std::string_view description, Index samples) {
  std::vector<double> axes = page_axes(description, samples);
  std::erase_if(axes, [](double length) { return !(length > 1); });
  if (axes.size() > 1) {
    refuse("its pages run along {} axes, such as channels or times as well as slices. Save one volume alone.",
           axes.size());
  }
  return axes.empty() ? 0 : static_cast<Index>(std::min(axes[0], 1e15));
}

void apply_imagej_description(ImagePart& part, std::string_view description,
                              const std::array<float, 2>& pixels_per_unit, const MeshSource& source) {
  if (!by_imagej(description)) return;
  calibrate_imagej(part, description);
  scale_imagej(part, description, pixels_per_unit, source);
}

}  // namespace feconv
