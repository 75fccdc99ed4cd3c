#include "solver/materials/orientations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/errors.hpp"
#include "meshes/voxels/world.hpp"
#include "solver/elasticity.hpp"
#include "solver/materials/material_census.hpp"

namespace feconv {
namespace {

Index numbers_in(OrientationForm form) { return form == OrientationForm::quaternion ? 4 : 3; }

const float* find_numbers(const Image& image, const Material& material) {
  const auto found = image.directions.find(material.orientation);
  const Index width = numbers_in(material.orientation_form);
  if (found == image.directions.end() || std::ssize(found->second) != width * product(image.size)) {
    throw InputError(fmt::format("{}: the image has no array \"{}\" with {} components for each voxel",
                                 material_title(material), material.orientation,
                                 width == 4 ? "four" : "three"));
  }
  return found->second.data();
}

}  // namespace

OrientationArray::OrientationArray(const Image& image, const Material& material)
    : material_(&material), numbers_(find_numbers(image, material)), frame_(image.orientation_frame) {}

std::optional<Orientation> OrientationArray::at(Index voxel) const {
  const OrientationForm form = material_->orientation_form;
  Orientation given{};
  std::copy_n(numbers_ + numbers_in(form) * voxel, numbers_in(form), given.begin());
  const double length = std::sqrt(std::inner_product(given.begin(), given.end(), given.begin(), 0.0));
  if (form == OrientationForm::euler) return std::isfinite(length) ? std::optional(given) : std::nullopt;
  if (!std::isnormal(length)) return {};
  const double divisor = given < Orientation{} ? -length : length;
  for (double& number : given) number /= divisor;
  return given;
}

void OrientationArray::check_unit(std::span<const Orientation> orientations,
                                  const Communicator& ranks) const {
  if (material_->orientation_form != OrientationForm::euler) return;
  double largest = 0;
  for (const Orientation& angles : orientations) {
    for (const double angle : angles) largest = std::max(largest, std::abs(angle));
  }
  largest = ranks.max(largest);
  // Some programs mark a voxel that could not be indexed with two full turns.
  const bool may_be_radians = largest <= 4.001 * std::numbers::pi;
  const std::optional<AngleUnit>& unit = material_->angle_unit;
  if (largest == 0 || unit == AngleUnit::degrees || may_be_radians == unit.has_value()) return;
  throw InputError(fmt::format(
      "{}: the angles in \"{}\" go up to {:.4g}, which looks like {}; give that as their `unit`",
      material_title(*material_), material_->orientation, largest, may_be_radians ? "radians" : "degrees"));
}

Matrix3 OrientationArray::rotation(const Orientation& orientation) const {
  Vector3 triple{orientation[0], orientation[1], orientation[2]};
  if (material_->orientation_form == OrientationForm::direction)
    return rotation_from_x(to_world(frame_, triple));
  if (material_->orientation_form == OrientationForm::quaternion)
    return matrix_product(frame_, quaternion_rotation(orientation));
  for (double& angle : triple)
    angle *= material_->angle_unit == AngleUnit::radians ? 180 / std::numbers::pi : 1;
  return matrix_product(frame_, bunge_rotation(triple));
}

}  // namespace feconv
