// One load on the device. It keeps only what it takes to assemble b again, which is far less than b.
#pragma once

#include <optional>

#include "solver/discretization/device_model.hpp"
#include "solver/discretization/null_space_projector.hpp"
#include "solver/linear/linear_system.hpp"

namespace feconv {

/// What a load does to a voxel of one phase and unit modulus.
struct PhaseLoad {
  /// The stress of the uniform and the thermal strain, scaled so that Kinematics::corner_force gives forces.
  Vector6 stress;
  /// The size of those two before they cancel.
  double magnitude;
  /// The body force on each corner.
  Vector3 weight;
};

/// The strain that a voxel has besides that of the unknowns.
struct ImposedStrain {
  Vector6 uniform;
  double temperature_change;

  /// The part of it that gives stress.
  [[nodiscard]] FECONV_INLINE Vector6 elastic(const PhaseTraits& phase) const {
    Vector6 strain = uniform;
    for (int k = 0; k < 6; ++k) strain[k] -= temperature_change * phase.expansion[k];
    return strain;
  }

  [[nodiscard]] PoreLoad on_pores() const {
    return {uniform[0] + uniform[1] + uniform[2], temperature_change};
  }

  /// The modes that give a voxel's stress: those of the unknowns `u`, and that part.
  template <int n>
  [[nodiscard]] FECONV_INLINE Modes<double, n> elastic_modes(const ModelView& model,
                                                             const NodalVector<const double, n>& u,
                                                             const Index3& voxel, std::uint32_t phase) const {
    Modes<double, n> modes = model.nodes.modes<double>(u, voxel);
    Kinematics<n>::add_displacement(elastic(model.traits[phase]), model.spacing, modes);
    return modes;
  }
};

template <int n>
class DeviceLoad final : public RightHandSide<n> {
 public:
  /// The reduction, the model and the projector must outlast it.
  DeviceLoad(Reduction& reduction, const DeviceModel& model, NullSpaceProjector& projector, const Load& load);

  [[nodiscard]] double assemble(NodalVector<double, n> forces) const override;
  [[nodiscard]] bool has_held_values() const override { return has_held_values_; }
  void add_held_values(NodalVector<double, n> u) const override;
  /// With the imposed strain. It is summed from each voxel's strain, so nothing cancels.
  [[nodiscard]] double twice_energy(ConstVector<double, n> u) const override;

  /// Of the elastic solid's stress and the sealed pores' pressure, over the volume. Only in elasticity.
  [[nodiscard]] Vector6 stress_integral(ConstVector<double, n> u) const;

  [[nodiscard]] const ImposedStrain& strain() const { return strain_; }

 private:
  Reduction& reduction_;
  const DeviceModel& model_;
  NullSpaceProjector& projector_;
  ImposedStrain strain_;
  /// Whether any force comes from outside the solid, on any rank.
  bool external_ = false;
  bool has_held_values_;
  Buffer<PhaseLoad> phase_loads_;
  Buffer<Vector3> held_values_;
  std::optional<PackList> loaded_nodes_;
  Buffer<Vector3> nodal_forces_;
};

template <>
Vector6 DeviceLoad<dofs>::stress_integral(ConstVector<double, dofs> u) const;

}  // namespace feconv
