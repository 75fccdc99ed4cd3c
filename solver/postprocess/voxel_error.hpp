// The energy that one voxel's size costs a solution: a residual error estimator. docs/method.md explains it.
//
// The exact traction, or flux, is the same on both sides of a face, so what it jumps by measures the error.
// An element that locks holds some energy besides, which the hybrid element would not. A cut voxel adds what
// it gets wrong about the smooth surface within it.
#pragma once

#include "solver/postprocess/cut_voxel_error.hpp"
#include "solver/postprocess/solved_conduction.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {

/// Energies are twice the strain energy, in the model's `force_unit`.
template <int n>
struct VoxelError {
  static constexpr std::uint8_t all_free = (1 << n) - 1;

  std::conditional_t<n == dofs, SolutionView, FluxView> solution;
  ErrorWeights weights;
  double void_pressure = 0;
  /// A flag for each node on which the user puts a force. Null if there is none.
  const std::uint8_t* loaded = nullptr;
  /// The sides that the slabs below and above show to this one, [y][x]. Null where there is no such slab.
  Sides<const FaceSide*> neighbours{};

  struct Energies {
    double held = 0;
    /// What `held` is known to be too high by, or too low: that which the hybrid element would not hold, and
    /// that which comes of smearing a cut voxel.
    double excess = 0;
  };

  /// Adds a solid voxel's jumps to the sum. Each face belongs to the solid below it, or else to that above.
  [[nodiscard]] FECONV_INLINE Energies add_voxel(const Index3& voxel, const VoxelMaterial& material,
                                                 SquareSum& sum) const {
    const ModelView& model = solution.model;
    const Modes<double, n> modes =
        solution.imposed.elastic_modes(model, solution.displacement, voxel, material.phase);
    const Modes<double, n> forces = model.forces(modes, material);
    Vector3 differences{};
    std::array<Sides<double>, 3> beside{};
    std::array<FaceSide, 3> own{};
    FECONV_ROLLED
    for (int axis = 0; axis < 3; ++axis) {
      own[axis] = side_of_solid(modes, forces, material, axis);
      FECONV_ROLLED
      for (int upper = 0; upper < 2; ++upper) {
        const FaceSide other = side_beyond(voxel, axis, upper, own[axis]);
        if (upper == 1 || other.shear_modulus == 0) add_face(voxel, axis, upper, own[axis], other, sum);
        beside[axis][upper] = other.stiffness;
      }
      differences[axis] = (beside[axis][1] - beside[axis][0]) * model.materials.factors.inverse_spacing[axis];
    }
    Energies energies{modal_work(forces, modes)};
    if constexpr (n == dofs) {
      if (model.materials.element.formulation != Formulation::hybrid)
        energies.excess = energies.held - hybrid_energy(modes, material);
    }
    const CutVoxelError<n> cut{solution, weights, voxel, material, differences};
    cut.add_kink(sum);
    if (cut.share == 1) return energies;
    if (is_left_alone(voxel)) cut.add_bridging(own, sum);
    if constexpr (n == 1) cut.add_leak(own, beside, sum);
    energies.excess += cut.smeared_energy(modes, forces);
    return energies;
  }

  /// Without `stressed`, a solid shows only that it is one, and its stiffness.
  [[nodiscard]] FECONV_INLINE FaceSide side_of(const Index3& voxel, int axis, bool stressed = true) const {
    const ModelView& model = solution.model;
    const VoxelMaterial material = model.material(voxel);
    if (material.phase == 0) {
      FaceSide side;
      if constexpr (n == dofs) {
        const VoxelState fluid = solution.in_fluid(voxel);
        side.traction[0] = scaled(fluid.share * (fluid.stress[0] + void_pressure));
      }
      return side;
    }
    if (!stressed) return {.shear_modulus = 1, .stiffness = model.stiffness(material)};
    const Modes<double, n> modes =
        solution.imposed.elastic_modes(model, solution.displacement, voxel, material.phase);
    return side_of_solid(modes, model.forces(modes, material), material, axis);
  }

  /// Twice that of a voxel without an element.
  [[nodiscard]] FECONV_INLINE double fluid_energy([[maybe_unused]] const Index3& voxel) const {
    double energy = 0;
    if constexpr (n == dofs)
      energy = scaled(2 * solution.in_fluid(voxel).energy_density) * solution.model.shortest_edge();
    return energy;
  }

  [[nodiscard]] FECONV_INLINE double scaled(double stress) const {
    return stress / solution.model.stress_unit * solution.model.shortest_edge();
  }

 private:
  [[nodiscard]] FECONV_INLINE Vector6 stiffness_column(const VoxelMaterial& material, int column) const {
    Vector6 strain{};
    strain[column] = 1;
    return solution.model.template stress<n>(strain, material);
  }

  [[nodiscard]] FECONV_INLINE FaceSide side_of_solid(const Modes<double, n>& modes,
                                                     const Modes<double, n>& forces,
                                                     const VoxelMaterial& material, int axis) const {
    const ModelView& model = solution.model;
    const double to_stress = 4 / model.materials.factors.inverse_spacing[axis];
    const PhaseTraits& traits = model.traits[material.phase];
    FaceSide side{.share = traits.share, .stiffness = model.stiffness(material), .laminate = traits.laminate};
    for (int k = 0; k < n; ++k) side.traction[k] = to_stress * forces.along(axis)[(axis + k) % n];
    side.constrained_modulus = stiffness_column(material, axis)[axis];
    for (int k = 1; k < 3; ++k) {
      const int other = (axis + k) % 3;
      if constexpr (n == dofs) {
        side.shear_modulus += stiffness_column(material, voigt(axis, other))[voigt(axis, other)] / 2;
        side.bending[k - 1] = 3 * to_stress * forces.across(3 - axis - other)[axis];
      } else {
        side.shear_modulus = side.constrained_modulus;
        side.bending[k - 1] = side.constrained_modulus / to_stress * modes.across(3 - axis - other)[0];
      }
    }
    side.traction[0] += side.share * scaled(void_pressure);
    return side;
  }

  [[nodiscard]] FECONV_INLINE FaceSide side_beyond(Index3 voxel, int axis, int upper,
                                                   const FaceSide& own) const {
    const Index3& size = solution.model.voxels();
    voxel[axis] += 2 * upper - 1;
    if (voxel[axis] < 0 || voxel[axis] == size[axis]) {
      if (axis == 2 && neighbours[upper] != nullptr) return neighbours[upper][voxel[0] + size[0] * voxel[1]];
      if (!solution.model.periodic(axis))
        return {.traction = {scaled(void_pressure)}, .share = own.share, .stiffness = own.stiffness};
      voxel[axis] = wrap(voxel[axis], size[axis]);
    }
    return side_of(voxel, axis, upper == 1);
  }

  /// The corners on which the user puts a force, as bits. With all of them it is a force on the volume, and
  /// counts for none.
  [[nodiscard]] FECONV_INLINE int loaded_corners(const Index3& voxel) const {
    int corners = 0;
    FECONV_ROLLED
    for (int corner = 0; corner < 8 && loaded != nullptr; ++corner)
      corners |= loaded[solution.model.nodes.corner_offset(voxel, corner)] << corner;
    return corners == 0xff ? 0 : corners;
  }

  [[nodiscard]] FECONV_INLINE std::uint8_t free_components(const Index3& voxel, int corner) const {
    const InverseDiagonal diagonal =
        solution.model.diagonal[solution.model.nodes.corner_offset(voxel, corner)];
    std::uint8_t free = 0;
    for (int c = 0; c < n; ++c) free |= diagonal.is_free(c) ? component_bit(c) : 0;
    return free;
  }

  /// A face takes any traction in a component that is held at all its corners, or if all are loaded.
  [[nodiscard]] FECONV_INLINE std::uint8_t balanced_components(const Index3& voxel, int axis,
                                                               int upper) const {
    const int loads = loaded_corners(voxel);
    std::uint8_t free = 0;
    bool all_loaded = true;
    FECONV_ROLLED
    for (int corner = 0; corner < 8; ++corner) {
      if (corner_side(corner, axis) != upper) continue;
      all_loaded = all_loaded && (loads >> corner & 1) != 0;
      free |= free_components(voxel, corner);
      if (free == all_free && !all_loaded) break;
    }
    return all_loaded ? 0 : free;
  }

  /// Whether no corner is held or loaded.
  [[nodiscard]] FECONV_INLINE bool is_left_alone(const Index3& voxel) const {
    FECONV_ROLLED
    for (int corner = 0; corner < 8; ++corner) {
      if (free_components(voxel, corner) != all_free) return false;
    }
    return loaded_corners(voxel) == 0;
  }

  /// Solids that the void cuts meet on the lesser of their shares, each with the stress in its material. The
  /// jumps at a laminate are mostly its staircase, and no error.
  FECONV_INLINE void add_face(const Index3& voxel, int axis, int upper, const FaceSide& own,
                              const FaceSide& other, SquareSum& sum) const {
    const ModelView& model = solution.model;
    if (other.shear_modulus > 0 && (own.laminate >= 0 || other.laminate >= 0)) {
      if (own.laminate < 0) add_shift(model, weights, other, own, sum);
      if (other.laminate < 0) add_shift(model, weights, own, other, sum);
      return;
    }
    const Vector3& edges = model.spacing;
    // A jump dies away within about the face's width, which may be less than a long voxel.
    const double reach = sqrt(fmin(1.0, fmax(edges[(axis + 1) % 3], edges[(axis + 2) % 3]) / edges[axis]));
    const bool thinned = own.share < 1 || (other.share > 0 && other.share < 1);
    if (thinned && other.share == 0) return;
    const double own_part = thinned ? fmin(1.0, other.share / own.share) : 1;
    const double other_part = thinned ? fmin(1.0, own.share / other.share) : 1;
    const double factor = thinned ? weights.cut_face * reach : reach;
    const double by_shear = factor / (own_part * own.shear_modulus + other_part * other.shear_modulus);
    const double by_constrained =
        factor / (own_part * own.constrained_modulus + other_part * other.constrained_modulus);
    const std::uint8_t balanced = balanced_components(voxel, axis, upper);
    const auto jump = [&](int k, double own_value, double other_value) {
      return has_component(balanced, (axis + k) % n) ? own_part * own_value - other_part * other_value : 0;
    };
    sum.add(weights.normal_by_shear * by_shear + weights.normal_by_constrained * by_constrained,
            jump(0, own.traction[0], other.traction[0]));
    // Only a fully integrated element's pressure varies in it.
    const bool full = model.materials.element.formulation == Formulation::full;
    for (int k = 1; k < 3; ++k) {
      sum.add(weights.tangential * by_shear, jump(k, own.traction[k], other.traction[k]));
      sum.add(weights.bending / 3 * (full ? by_constrained : by_shear),
              jump(0, own.bending[k - 1], other.bending[k - 1]));
    }
  }

  [[nodiscard]] FECONV_INLINE double hybrid_energy(const Modes<double>& modes,
                                                   const VoxelMaterial& material) const {
    const ModelView& model = solution.model;
    Matrix6 stiffness{};
    FECONV_ROLLED
    for (int column = 0; column < 6; ++column) stiffness[column] = stiffness_column(material, column);
    const ElementFactors<double> factors{model.materials.factors.inverse_spacing, 0};
    return with_element<dofs>(
        {model.materials.element.symmetry, VoxelShape::box, Formulation::hybrid}, [&](auto element) {
          return modal_work(element.forces(modes, element.constants(stiffness, Formulation::hybrid), factors),
                            modes);
        });
  }
};

}  // namespace feconv
