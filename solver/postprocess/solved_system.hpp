// What stands behind a Solution in either physics.
#pragma once

#include "solver/discretization/device_load.hpp"

namespace feconv {

template <int n>
struct SolvedSystem {
  const DeviceModel& model;
  const LinearOperator<double, n>& stiffness;
  const DeviceLoad<n>& load;
  NodalVector<const double, n> displacement;
  /// Room for one vector of doubles.
  Scratch& scratch;
  Precision precision;
};

/// The same as a kernel sees it.
template <int n>
struct SystemView {
  ModelView model;
  ImposedStrain imposed;
  NodalVector<const double, n> displacement;
  Vector3 quarter_over_spacing{0.25 / model.spacing[0], 0.25 / model.spacing[1], 0.25 / model.spacing[2]};

  static SystemView of(const SolvedSystem<n>& system) {
    return {system.model.view(), system.load.strain(), system.displacement};
  }

  /// An unknown plus what the uniform strain moves its node by, which lies at that point of the whole image.
  [[nodiscard]] FECONV_INLINE double total(int component, Index offset, const Index3& point) const {
    double value = displacement(component, offset);
    for (int axis = 0; axis < 3; ++axis)
      value += Kinematics<n>::slope(imposed.uniform, component, axis) *
               (static_cast<double>(point[axis]) * model.spacing[axis]);
    return value;
  }

  /// With the load's uniform strain.
  [[nodiscard]] FECONV_INLINE Vector6 mean_strain(const Index3& voxel) const {
    Vector6 strain = imposed.uniform;
    Kinematics<n>::add_mean_strain(model.nodes.template modes<double>(displacement, voxel),
                                   quarter_over_spacing, strain);
    return strain;
  }
};

}  // namespace feconv
