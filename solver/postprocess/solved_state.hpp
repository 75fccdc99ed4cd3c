// What stands behind a Solution in elasticity.
#pragma once

#include <cmath>

#include "solver/discretization/plastic_voxels.hpp"
#include "solver/postprocess/solved_system.hpp"

namespace feconv {

/// At a voxel's centre, in the user's units. In a cut voxel it is that of the material, not the voxel's mean.
struct VoxelState {
  Vector6 strain{};
  Vector6 stress{};
  double von_mises = 0;
  double energy_density = 0;
  double equivalent_strain = 0;
  /// The modulus that it is taken with.
  double young = 0;
  /// The equivalent plastic strain: the mean over the Gauss points.
  double plastic_strain = 0;
  /// -1 in the void.
  int material = -1;
  /// How much of the voxel that material fills.
  double share = 0;
  bool sliver = false;
};

/// A solution as a kernel sees it.
struct SolutionView : SystemView<dofs> {
  FluidView fluid;
  /// In each pore.
  const double* pressures;
  PlasticView plastic;

  /// Of two solids in a voxel, the `lamina` 0 is the one with the larger share. Only such a voxel has a
  /// lamina 1.
  [[nodiscard]] FECONV_INLINE VoxelState at(const Index3& voxel, int lamina = 0) const {
    VoxelMaterial material = model.material(voxel);
    if (material.phase == 0) return in_fluid(voxel);
    const PhaseTraits& whole = model.traits[material.phase];
    VoxelState state{.share = whole.share, .sliver = whole.sliver};
    Elasticity::add_mean_strain(model.nodes.modes<double>(displacement, voxel), quarter_over_spacing,
                                state.strain);
    Vector6 elastic = state.strain;
    for (int k = 0; k < 6; ++k) state.strain[k] += imposed.uniform[k];
    const History* histories = plastic.histories(model, voxel, material.phase);
    if (whole.laminate >= 0) {
      const Laminate& laminate = model.laminates[whole.laminate];
      Vector6 more = laminate.strain_beyond(state.strain, imposed.temperature_change, lamina);
      if (histories != nullptr) {
        const plasticity::LaminateBond bond = plastic.bond(model, material);
        const Vector6 mismatch =
            plasticity::plus(histories[0].mean().eigenstress, -1, histories[1].mean().eigenstress);
        more = plasticity::plus(more, bond.part(lamina), bond.jump_of(mismatch));
      }
      for (int k = 0; k < 6; ++k) {
        state.strain[k] += more[k];
        elastic[k] += more[k];
      }
      const Lamina& own = laminate.laminae[lamina];
      material = {own.phase, material.modulus * own.modulus};
      state.share = own.share;
    }
    const PhaseTraits& traits = model.traits[material.phase];
    const Vector6 imposed_elastic = imposed.elastic(traits);
    for (int k = 0; k < 6; ++k) elastic[k] += imposed_elastic[k];
    if (histories != nullptr && plastic.materials[traits.material].law >= 0) {
      const plasticity::LawConstants& own = plastic.materials[traits.material].constants;
      const plasticity::PointState mean = histories[lamina].mean();
      elastic = plasticity::plus(elastic, -1 / material.modulus,
                                 plasticity::isotropic_strain(own.bulk, own.shear, mean.eigenstress));
      state.plastic_strain = mean.accumulated;
    }
    state.stress =
        model.stress(elastic, {material.phase, material.modulus * model.stress_unit / whole.share});
    const Vector6& s = state.stress;
    double work = 0;
    for (int k = 0; k < 6; ++k) work += s[k] * elastic[k];
    state.energy_density = fmax(work, 0.0) / 2;
    const double normal =
        (s[0] - s[1]) * (s[0] - s[1]) + (s[1] - s[2]) * (s[1] - s[2]) + (s[0] - s[2]) * (s[0] - s[2]);
    state.von_mises = sqrt(normal / 2 + 3 * (s[3] * s[3] + s[4] * s[4] + s[5] * s[5]));
    state.young = traits.young * material.modulus;
    if (traits.young > 0) state.equivalent_strain = sqrt(2 * state.energy_density / state.young);
    state.material = traits.material;
    return state;
  }

  /// A fluid's change of shape is arbitrary, so its strain is only its change of volume. Nothing is set if
  /// the voxel is void, or outside the image.
  [[nodiscard]] FECONV_INLINE VoxelState in_fluid(const Index3& voxel) const {
    VoxelState state;
    const FluidRun* run = model.materials.voxels.contains(voxel) ? fluid.at(voxel) : nullptr;
    if (run == nullptr) return state;
    const double pressure = pressures[run->pore];
    const Vector6& expansion = model.traits[run->phase].expansion;
    const double thermal = imposed.temperature_change * (expansion[0] + expansion[1] + expansion[2]);
    for (int i = 0; i < 3; ++i) {
      state.stress[i] = -pressure;
      state.strain[i] = (thermal - pressure / run->bulk) / 3;
    }
    state.energy_density = pressure * pressure / run->bulk / 2;
    state.material = model.traits[run->phase].material;
    state.share = 1;
    return state;
  }
};

struct SolvedState : SolvedSystem<dofs> {
  std::span<const Index> forced_nodes;
  double void_pressure;
  /// In each pore.
  Buffer<double> pressures;
  /// Null in an elastic solution. Its history must be that of the displacement.
  PlasticVoxels* plastic = nullptr;

  [[nodiscard]] SolutionView view() const {
    return {SystemView<dofs>::of(*this), model.pores().fluid(), pressures.data(),
            plastic != nullptr ? plastic->view() : PlasticView{}};
  }
};

/// The load must outlast it.
SolvedState solved_state(const SolvedSystem<dofs>& system, const Load& load);

}  // namespace feconv
