// What stands behind a Solution in conduction.
#pragma once

#include "solver/postprocess/solved_system.hpp"

namespace feconv {

/// At a voxel's centre, in the user's units. In a cut voxel it is that of the material, not the voxel's mean.
struct FluxState {
  Vector3 gradient{};
  Vector3 flux{};
  /// -1 in an insulator.
  int material = -1;
  /// How much of the voxel that material fills.
  double share = 0;
  bool sliver = false;

  [[nodiscard]] FECONV_INLINE double flux_size() const {
    return sqrt(flux[0] * flux[0] + flux[1] * flux[1] + flux[2] * flux[2]);
  }
};

struct FluxView : SystemView<1> {
  /// As SolutionView::at.
  [[nodiscard]] FECONV_INLINE FluxState at(const Index3& voxel, int lamina = 0) const {
    VoxelMaterial material = model.material(voxel);
    if (material.phase == 0) return {};
    const PhaseTraits& whole = model.traits[material.phase];
    double share = whole.share;
    Vector6 gradient = mean_strain(voxel);
    if (whole.laminate >= 0) {
      const Laminate& laminate = model.laminates[whole.laminate];
      const Vector6 more = laminate.strain_beyond(gradient, 0, lamina);
      for (int axis = 0; axis < 3; ++axis) gradient[axis] += more[axis];
      const Lamina& own = laminate.laminae[lamina];
      material = {own.phase, material.modulus * own.modulus};
      share = own.share;
    }
    const Vector6 flux =
        model.stress<1>(gradient, {material.phase, -material.modulus * model.stress_unit / whole.share});
    return {{gradient[0], gradient[1], gradient[2]},
            {flux[0], flux[1], flux[2]},
            model.traits[material.phase].material,
            share,
            whole.sliver};
  }
};

struct SolvedConduction : SolvedSystem<1> {
  std::span<const Index> forced_nodes;
  /// As the load's.
  double datum;

  [[nodiscard]] FluxView view() const { return {SystemView<1>::of(*this)}; }
};

/// The load must outlast it.
inline SolvedConduction solved_state(const SolvedSystem<1>& system, const Load& load) {
  return {system, load.forced_nodes(), load.datum};
}

}  // namespace feconv
