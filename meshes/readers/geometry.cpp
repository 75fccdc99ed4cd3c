#include "meshes/readers/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/runtime/portable.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

/// The cosine between two axes, up to which they are square. Headers round their directions to four digits or
/// more.
constexpr double most_shear = 1e-3;

struct LengthUnit {
  std::string_view name;
  double metres;
  /// In lower case. The micro sign comes as UTF-8, as Greek, as Latin-1, and as ImageJ's escape.
  std::string_view spellings;
};

constexpr std::array<LengthUnit, 8> length_units{{
    {"m", 1, "m meter metre"},
    {"cm", 1e-2, "cm centimeter centimetre"},
    {"mm", 1e-3, "mm millimeter millimetre"},
    {"um", 1e-6, "um micron micrometer micrometre \xc2\xb5m \xce\xbcm \xb5m \\u00b5m \\u03bcm"},
    {"nm", 1e-9, "nm nanometer nanometre"},
    {"angstrom", 1e-10, "angstrom \xc3\x85 \xe2\x84\xab \xc5 \\u00c5"},
    {"pm", 1e-12, "pm picometer picometre"},
    {"inch", 0.0254, "in inch inches"},
}};

const LengthUnit* find_length_unit(std::string_view word) {
  const std::string lower = lower_case(word);
  for (const LengthUnit& unit : length_units) {
    for (const std::string_view spelling : split(unit.spellings, " ")) {
      if (lower == spelling || (spelling.size() > 4 && lower == std::string(spelling) + "s")) return &unit;
    }
  }
  return nullptr;
}

double norm_of(const Vector3& v) { return std::hypot(v[0], v[1], v[2]); }

void require_square_axes(const Matrix3& direction) {
  for (int a = 0; a < 3; ++a) {
    const int b = (a + 1) % 3;
    double cosine = 0;
    for (const Vector3& row : direction) cosine += row[a] * row[b];
    if (std::abs(cosine) <= most_shear) continue;
    refuse(
        "its grid is sheared, as by a tilted gantry: its axes {} and {} meet at {:.4g} degrees. Resample it "
        "to a "
        "square grid.",
        "xyz"[a], "xyz"[b], std::acos(std::clamp(cosine, -1.0, 1.0)) * 180 / std::numbers::pi);
  }
}

void fill_missing_spacing(ImagePart& part, bool warn) {
  Vector3& spacing = part.image.spacing;
  std::string lack;
  if (std::isnan(spacing[0]) || std::isnan(spacing[1])) {
    lack = "it gives no pixel spacing, so the default of 1 is taken along all axes.";
    spacing = {1, 1, 1};
    part.image.unit.clear();
    part.spacing_source = SpacingSource::none;
  } else if (std::isnan(spacing[2])) {
    spacing[2] = std::abs(spacing[0]);
    lack =
        fmt::format("it gives no spacing along z, between slices, so that along x is taken: {}.", spacing[2]);
    part.spacing_source = SpacingSource::partly_file;
  }
  if (warn && !lack.empty()) part.warnings.push_back(lack + " Give mesh.spacing to be sure.");
}

}  // namespace

std::optional<double> unit_factor(std::string_view from, std::string_view to) {
  if (from.empty() || to.empty() || from == to) return 1;
  const LengthUnit* const old_unit = find_length_unit(from);
  const LengthUnit* const new_unit = find_length_unit(to);
  if (old_unit == nullptr || new_unit == nullptr) return {};
  return old_unit->metres / new_unit->metres;
}

void set_spacing(ImagePart& part, const Vector3& spacing, const std::array<std::string_view, 3>& units) {
  for (int axis = 0; axis < 3; ++axis) {
    // A length in a unit that cannot be converted is as good as none.
    const double factor = unit_factor(units[axis], units[0]).value_or(no_spacing);
    part.image.spacing[axis] = factor == 1 ? spacing[axis] : to_digits(factor * spacing[axis], 13);
  }
  const LengthUnit* const unit = find_length_unit(units[0]);
  part.image.unit = unit != nullptr ? unit->name : "";
  part.spacing_source = SpacingSource::file;
}

void set_direction(ImagePart& part, AxisVectors axes) {
  if (axes[2] == Vector3{} && part.whole_size[2] == 1) axes[2] = cross(axes[0], axes[1]);
  for (int axis = 0; axis < 3; ++axis) {
    const double length = norm_of(axes[axis]);
    if (!std::isnormal(length)) refuse_damaged(fmt::format("its axis {} has no direction", "xyz"[axis]));
    for (int i = 0; i < 3; ++i) {
      // What is left of a right angle's cosine in floats is dropped.
      const double cosine = axes[axis][i] / length;
      part.image.direction[i][axis] =
          std::abs(cosine) < 1e-6 ? 0 : (std::abs(cosine) > 1 - 1e-12 ? std::round(cosine) : cosine);
    }
  }
  part.placement.given = true;
}

void set_steps(ImagePart& part, const AxisVectors& steps, std::string_view unit) {
  Vector3 spacing{};
  std::ranges::transform(steps, spacing.begin(),
                         [](const Vector3& step) { return to_digits(norm_of(step), 14); });
  if (spacing[2] == 0) spacing[2] = no_spacing;
  set_spacing(part, spacing, unit);
  set_direction(part, steps);
}

void set_origin(ImagePart& part, const Vector3& point, Anchor anchor) {
  part.placement.anchor = anchor;
  if (!std::isfinite(norm_of(point))) return;
  part.image.origin = point;
  part.placement.given = true;
}

void settle_geometry(ImagePart& part, const std::optional<Vector3>& spacing_in_config) {
  Image& image = part.image;
  require_square_axes(image.direction);
  fill_missing_spacing(part, !spacing_in_config);
  for (int axis = 0; axis < 3; ++axis) {
    double& spacing = image.spacing[axis];
    if (!std::isnormal(spacing)) {
      if (!spacing_in_config) refuse("its spacing along {} is {}. Give mesh.spacing.", "xyz"[axis], spacing);
      spacing = (*spacing_in_config)[axis];
      part.spacing_source = SpacingSource::config;
    }
    if (spacing > 0) continue;
    spacing = -spacing;
    for (Vector3& row : image.direction) row[axis] = 0 - row[axis];
  }
  if (part.placement.anchor == Anchor::centre) image.origin = point_in_world(image, {-0.5, -0.5, -0.5});
  image.orientation_frame = transposed(image.direction);
}

}  // namespace feconv
