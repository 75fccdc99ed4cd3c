// What Scanco's formats share.
#pragma once

#include <string_view>

#include "meshes/readers/image_part.hpp"
#include "meshes/readers/text.hpp"

namespace feconv {

/// A voxel holds the linear attenuation times `mu_scaling`, and the density is linear in that attenuation.
/// There is no value where the scanner has left the numbers blank.
inline std::optional<Calibration> scanco_calibration(double mu_scaling, const Scaling& density,
                                                     std::string_view unit) {
  if (!(mu_scaling > 0 && density.slope > 0)) return {};
  const bool is_mineral = lower_case(unit).starts_with("mg ha");
  return Calibration{{density.slope / mu_scaling, density.intercept}, is_mineral ? "mg HA/cm3" : ""};
}

}  // namespace feconv
