// One load case's displacement or temperature on the device, and what follows from it. All is in the user's
// units. All ranks must ask the same questions. Unknowns, reactions and fields cover the slab, and the rest
// the whole.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "solver/fields.hpp"
#include "solver/problem.hpp"
#include "solver/result.hpp"

namespace feconv {

class DeviceModel;
struct SolvedConduction;
struct SolvedState;

/// Where strains are taken: at the voxels' centres, or at points spread evenly through them.
enum class StrainSampling { centres, volume };

struct ErrorEstimate {
  /// Of the energy: 1 - exact / found for the stiffness against the load.
  double relative = 0;
  /// It is linear in the solution, and its squared length is about in proportion to the error's energy. So it
  /// tells the error of a sum of one model's solutions.
  std::vector<double> sketch{};
};

struct StrainQuantile {
  double strain = 0;
  /// Where the voxels lie that are strained more. Empty if no voxel was looked at.
  std::array<FailureProjection, 3> projections{};
};

/// Over the solid.
struct YieldMeasures {
  /// The share of its volume that has a plastic strain.
  double yielded = 0;
  /// The share that has turned by more than `large_rotation`.
  double turned = 0;
  /// The work that compressive stresses would do on the rotations, which small strains leave out, over that
  /// of the stresses on the strains.
  double second_order_work = 0;

  /// In radians.
  static constexpr double large_rotation = 0.1;
};

class Solution {
 public:
  explicit Solution(const SolvedState& state) : state_(&state) {}
  explicit Solution(const SolvedConduction& state) : state_(&state) {}

  /// [node][component] over Model::slab_nodes, without the load's uniform strain and without free rigid
  /// motions.
  [[nodiscard]] std::vector<double> unknowns() const;

  /// The same for some nodes, by their numbers.
  [[nodiscard]] std::vector<Vector3> unknowns_at(std::span<const Index> nodes) const;
  /// The same as the device stores it, without most of the void. Saved solutions of one Equilibrium may be
  /// scaled and added, and handed back to it.
  [[nodiscard]] std::vector<double> saved() const;

  /// The force that the supports put on each of Supports::nodes; zero in a component that is not held,
  /// and in a plane that this rank does not own.
  [[nodiscard]] std::vector<Vector3> reactions() const;

  /// The same on both copies of a node that ranks share.
  [[nodiscard]] std::vector<Vector3> consistent_reactions() const;

  /// What the voxels' size costs in an elastic solution. `matter_voxels`, of the whole image, sets how many
  /// are sampled.
  [[nodiscard]] ErrorEstimate resolution_error(Index matter_voxels) const;

  /// Twice the strain energy.
  [[nodiscard]] double twice_energy() const;
  [[nodiscard]] std::array<Slice, 3> slices() const;

  // In conduction alone.

  /// One entry for each material.
  [[nodiscard]] std::vector<FluxStatistics> flux_statistics() const;

  // In elasticity alone.

  /// For each material, the work of its voxels' nodal forces when each of `nodes` moves by its `motion`.
  /// They are listed as Supports::nodes are.
  [[nodiscard]] std::vector<double> work_by_material(std::span<const Index> nodes,
                                                     std::span<const Vector3> motion) const;

  /// [layer][material], for the layers of voxels across an axis. A load is the work of the nodal forces on
  /// the layer's upper side in the motion `translation` + `rotation` x position.
  [[nodiscard]] std::vector<LayerLoad> layer_loads(int axis, const Vector3& translation,
                                                   const Vector3& rotation) const;

  /// One entry for each material.
  [[nodiscard]] std::vector<MaterialStatistics> statistics() const;

  /// The energy-equivalent strain that `fraction` of some solid voxels stay under: those whose entry in
  /// Model::modulus_of_voxel, or 1, is above their material's in `left_out_up_to`.
  [[nodiscard]] StrainQuantile equivalent_strain_quantile(std::span<const double> left_out_up_to,
                                                          StrainSampling sampling, double fraction) const;
  [[nodiscard]] YieldMeasures yield_measures() const;
  /// Along x, y and z: where the solid has a plastic strain.
  [[nodiscard]] std::array<FailureProjection, 3> yield_projections() const;
  /// As the load gave it.
  [[nodiscard]] double void_pressure() const;

  // For the other files of this layer.

  [[nodiscard]] const DeviceModel& model() const;
  [[nodiscard]] const SolvedState& state() const { return *std::get<const SolvedState*>(state_); }
  [[nodiscard]] const SolvedConduction& conduction() const {
    return *std::get<const SolvedConduction*>(state_);
  }

  /// Returns work(state), with whichever of those it has.
  template <class Work>
  auto with_state(const Work& work) const {
    return std::visit([&](const auto* state) { return work(*state); }, state_);
  }

 private:
  std::variant<const SolvedState*, const SolvedConduction*> state_;
};

}  // namespace feconv
