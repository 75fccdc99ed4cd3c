// An image with its materials assigned: what the equations are set up from.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "kernels/distributed/communicator.hpp"
#include "solver/elasticity.hpp"
#include "solver/model/laminate.hpp"
#include "solver/model/pores.hpp"
#include "solver/model/unfilled_vector.hpp"
#include "solver/problem.hpp"

namespace feconv {

/// What a voxel holds: a material in one orientation, in the image's axes. In a cut voxel, the stiffness, the
/// expansion and the density are those of the voxel as a whole, and the rest those of its main solid.
struct Phase {
  /// In conduction it is the conductivity, in the first three rows and columns.
  Matrix6 stiffness{};
  /// Strain per degree.
  Vector6 expansion{};
  double density = 0;
  /// The modulus of the energy-equivalent strain: Young's, or its Voigt average in a crystal. 0 in a fluid.
  /// In conduction, the mean over all directions of the conductivity.
  double young = 0;
  /// Its index in Problem::materials; -1 for the void.
  int material = -1;
  /// How much of the voxel is not void.
  double share = 1;
  /// Whether that is under half of the material's fullest voxel.
  bool sliver = false;
  /// Its index in Model::laminates, if two solids share the voxel. Else -1.
  int laminate = -1;
  /// The normal of the surface in a cut voxel, if it lies along the grid. Else -1.
  int flat_axis = -1;

  /// With that share of the voxel, and the rest void.
  [[nodiscard]] Phase thinned(double to_share) const {
    Phase part = *this;
    part.share = to_share;
    part.density *= to_share;
    for (Vector6& row : part.stiffness) {
      for (double& entry : row) entry *= to_share;
    }
    return part;
  }
  [[nodiscard]] bool is_cut() const { return share < 1 || laminate >= 0; }

  /// To rounding.
  [[nodiscard]] bool has_isotropic_moduli(Physics physics) const {
    if (physics == Physics::elasticity) return lame_constants(stiffness).has_value();
    const double along = stiffness[0][0];
    for (int k = 0; k < 9; ++k) {
      if (std::abs(stiffness[k / 3][k % 3] - (k / 3 == k % 3 ? along : 0)) > 1e-12 * along) return false;
    }
    return true;
  }

  /// Whether it resists only a change of volume.
  [[nodiscard]] bool is_fluid() const {
    const double bulk = stiffness[0][0];
    const Vector6 row{bulk, bulk, bulk};
    return bulk > 0 && stiffness == Matrix6{row, row, row};
  }
  [[nodiscard]] bool is_solid() const { return stiffness != Matrix6{} && !is_fluid(); }
  /// The largest entry of a solid's stiffness, by which contrasts are measured; 0 for the void or a fluid.
  [[nodiscard]] double largest_modulus() const {
    double largest = 0;
    for (int i = 0; i < 6; ++i) largest = std::max(largest, stiffness[i][i]);
    return is_solid() ? largest : 0;
  }
};

/// Each voxel's index in Model::phases, [z][y][x], in the narrowest type that can hold it.
using PhaseImage =
    std::variant<UnfilledVector<std::uint8_t>, UnfilledVector<std::uint16_t>, UnfilledVector<std::uint32_t>>;

/// What the laws of a plastic material's two parameters give for an image value. 0 where one has no law.
using GradedParameters = std::array<float, 2>;

/// What a Laminate needs besides, if a lamina can yield.
struct PlasticLaminate {
  /// As Laminate::strain_jump, for a unit difference of their eigenstresses in a voxel whose modulus is 1.
  Matrix6 mismatch_jump{};
  std::array<GradedParameters, 2> parameters{};
};

/// All is empty if no material is plastic.
struct PlasticMaterials {
  /// In the order of Problem::materials.
  std::vector<std::optional<Plasticity>> laws{};
  /// [z][y][x]. Empty unless a parameter follows the image's values.
  std::vector<GradedParameters> parameters_of_voxel{};
  /// One for each of Model::laminates.
  std::vector<PlasticLaminate> laminates{};
};

/// Sizes, positions and the numbers of nodes are those of the whole image. The arrays hold this rank's slab.
struct Model {
  Index3 size{};
  Vector3 spacing{1, 1, 1};
  Vector3 origin{};
  Periodic periodic{};
  /// Phase 0 is the void, and the only one without stiffness. The other phases may differ between ranks, but
  /// every rank has at least one.
  std::vector<Phase> phases{};
  PhaseImage phase_of_voxel{};
  /// [z][y][x]: multiplies each voxel's stiffness, and is positive in the solid. Empty if it would be all 1.
  std::vector<float> modulus_of_voxel{};
  int material_count = 0;
  Communicator ranks{};
  Formulation formulation = Formulation::full;
  /// The voxels of a fluid phase have no element, and act only through these.
  Pores pores{};
  /// The same on all ranks.
  std::vector<Laminate> laminates{};
  PlasticMaterials plastic{};
  Physics physics = Physics::elasticity;
  /// Of the whole image.
  Index cut_voxels = 0;

  [[nodiscard]] int components() const { return components_of(physics); }

  /// A sum over all ranks counts the shared pores on the first.
  [[nodiscard]] Index first_counted_pore() const { return ranks.first() ? 0 : pores.shared; }
  /// Of a pressure in each of this rank's pores, or in none, over the volume of all ranks'. Collective.
  [[nodiscard]] double pressure_integral(std::span<const double> pressures) const {
    double sum = 0;
    for (Index pore = first_counted_pore(); pore < std::ssize(pressures); ++pore)
      sum += pressures[pore] * pores.list[pore].volume;
    return ranks.sum(sum);
  }

  [[nodiscard]] bool has_cut_voxels() const { return std::ranges::any_of(phases, &Phase::is_cut); }

  /// A node's number is flat_index(position, nodes()).
  [[nodiscard]] Index3 nodes() const { return node_counts(size, periodic); }

  [[nodiscard]] Slab slab() const { return ranks.slab(size[2]); }
  [[nodiscard]] Index3 slab_size() const { return {size[0], size[1], slab().layers()}; }
  /// A slab has the nodes of both its faces, so two ranks each have a copy of their interface.
  [[nodiscard]] Index3 slab_nodes() const {
    return node_counts(slab_size(), {periodic[0], periodic[1], periodic[2] && ranks.alone()});
  }
  /// Whether this rank counts a plane of nodes in a sum over all ranks. The rank above an interface owns it.
  [[nodiscard]] bool owns_plane(Index z) const { return slab().holds(std::min(z, size[2] - 1)); }
};

}  // namespace feconv
