// The energy that one voxel's size costs a solution: a residual error estimator. docs/method.md explains it.
//
// The exact traction is the same on both sides of a face, so what it jumps by measures the error. An element
// that locks holds some energy besides, which the hybrid element would not. A cut voxel adds what it gets
// wrong about the smooth surface within it.
#pragma once

#include "solver/postprocess/solved_state.hpp"

namespace feconv {

/// What each squared jump counts for, over the sum of a modulus on the face's two sides. These were fitted to
/// refinement, for each element.
struct JumpWeights {
  /// The mean traction along the face, over the shear modulus.
  double tangential;
  /// That across it, over the shear modulus and over the constrained one. They differ much only in rubber.
  double normal_by_shear;
  double normal_by_constrained;
  /// The linear part of that across it, which bends a voxel.
  double bending;
};

/// The same for cut voxels. These were fitted to the limits of smooth shapes.
namespace cut_weights {
/// The factor on the jumps at a face of a solid that the void cuts, and at one of a laminate.
inline constexpr double thinned_face = 0.6;
inline constexpr double laminate_face = 0.14;
/// The traction that the first passes through its own free surface.
inline constexpr double bridging = 12;
/// The step in strain between the laminae of the second.
inline constexpr double kink = 0.58;
}  // namespace cut_weights

/// What a voxel, or what lies in its place, shows to its two faces across one axis. Stresses are in the
/// model's unit times the shortest edge, and beyond the pressure in the voids.
struct FaceSide {
  /// Across the face, and then along the next two axes.
  Vector3 traction{};
  /// The slopes of the first along those axes, times half an edge.
  std::array<double, 2> bending{};
  /// Zero without a solid.
  double constrained_modulus = 0;
  double shear_modulus = 0;
  double share = 0;
  bool laminate = false;
};

/// A sum of squares, and a sum of their roots with random signs. The second is linear in the solution, and
/// the mean of its square is the first.
class SquareSum {
 public:
  FECONV_INLINE explicit SquareSum(std::uint64_t random_bits) : bits_(random_bits) {}

  FECONV_INLINE void add(double weight, double value) {
    squares_ += weight * value * value;
    signed_roots_ += ((bits_ & 1) != 0 ? value : -value) * sqrt(weight);
    bits_ >>= 1;
  }
  [[nodiscard]] FECONV_INLINE double squares() const { return squares_; }
  [[nodiscard]] FECONV_INLINE double signed_roots() const { return signed_roots_; }

 private:
  std::uint64_t bits_;
  double squares_ = 0;
  double signed_roots_ = 0;
};

/// Energies are twice the strain energy, in the model's `force_unit`.
struct VoxelError {
  SolutionView solution;
  JumpWeights weights;
  double void_pressure;
  /// A flag for each node on which the user puts a force. Null if there is none.
  const std::uint8_t* loaded;
  /// The sides that the slabs below and above show to this one, [y][x]. Null where there is no such slab.
  Sides<const FaceSide*> neighbours{};

  struct Energies {
    double held = 0;
    /// What `held` is known to be too high by, or too low: that which the hybrid element would not hold, and
    /// that which comes of smearing a flat layer.
    double excess = 0;
  };

  /// Adds a solid voxel's jumps to the sum. Each face belongs to the solid below it, or else to that above.
  [[nodiscard]] FECONV_INLINE Energies add_voxel(const Index3& voxel, const VoxelMaterial& material,
                                                 SquareSum& sum) const {
    const ModelView& model = solution.model;
    const Modes<double> modes =
        solution.imposed.elastic_modes(model, solution.displacement, voxel, material.phase);
    const Modes<double> forces = model.forces(modes, material);
    Vector3 gradient{};
    std::array<FaceSide, 3> own{};
    FECONV_ROLLED
    for (int axis = 0; axis < 3; ++axis) {
      own[axis] = side_of_solid(forces, material, axis);
      FECONV_ROLLED
      for (int upper = 0; upper < 2; ++upper) {
        const FaceSide other = side_beyond(voxel, axis, upper, own[axis].share);
        if (upper == 1 || other.shear_modulus == 0) add_face(voxel, axis, upper, own[axis], other, sum);
        gradient[axis] += (2 * upper - 1) * other.share * model.materials.factors.inverse_spacing[axis];
      }
    }
    if (own[0].share < 1 && is_left_alone(voxel)) add_bridging(own, gradient, sum);
    if (own[0].laminate) add_kink(voxel, material, sum);
    const double held = modal_work(forces, modes);
    const bool hybrid = model.materials.element.formulation == Formulation::hybrid;
    return {held, (hybrid ? 0 : held - hybrid_energy(modes, material)) +
                      smeared_energy(modes, forces, model.traits[material.phase], gradient)};
  }

  /// Without `stressed`, a solid shows only that it is one.
  [[nodiscard]] FECONV_INLINE FaceSide side_of(const Index3& voxel, int axis, bool stressed = true) const {
    const ModelView& model = solution.model;
    const VoxelMaterial material = model.material(voxel);
    if (material.phase == 0) {
      const VoxelState fluid = solution.in_fluid(voxel);
      return {.traction = {scaled(fluid.share * (fluid.stress[0] + void_pressure))}};
    }
    if (!stressed) return {.shear_modulus = 1, .share = model.traits[material.phase].share};
    const Modes<double> modes =
        solution.imposed.elastic_modes(model, solution.displacement, voxel, material.phase);
    return side_of_solid(model.forces(modes, material), material, axis);
  }

  [[nodiscard]] FECONV_INLINE double shortest_edge() const {
    return solution.model.spacing[0] * solution.model.materials.factors.inverse_spacing[0];
  }
  [[nodiscard]] FECONV_INLINE double scaled(double stress) const {
    return stress / solution.model.stress_unit * shortest_edge();
  }

 private:
  [[nodiscard]] FECONV_INLINE Vector6 stiffness_column(const VoxelMaterial& material, int column) const {
    Vector6 strain{};
    strain[column] = 1;
    return solution.model.stress(strain, material);
  }

  [[nodiscard]] FECONV_INLINE FaceSide side_of_solid(const Modes<double>& forces,
                                                     const VoxelMaterial& material, int axis) const {
    const ModelView& model = solution.model;
    const double to_stress = 4 / model.materials.factors.inverse_spacing[axis];
    const PhaseTraits& traits = model.traits[material.phase];
    FaceSide side{.share = traits.share, .laminate = traits.laminate >= 0};
    for (int k = 0; k < 3; ++k) {
      const int other = (axis + k) % 3;
      side.traction[k] = to_stress * forces.along(axis)[other];
      const double modulus = stiffness_column(material, voigt(axis, other))[voigt(axis, other)];
      if (k == 0) {
        side.constrained_modulus = modulus;
      } else {
        side.shear_modulus += modulus / 2;
        side.bending[k - 1] = 3 * to_stress * forces.across(3 - axis - other)[axis];
      }
    }
    side.traction[0] += side.share * scaled(void_pressure);
    return side;
  }

  [[nodiscard]] FECONV_INLINE FaceSide side_beyond(Index3 voxel, int axis, int upper,
                                                   double own_share) const {
    const Index3& size = solution.model.voxels();
    voxel[axis] += 2 * upper - 1;
    if (voxel[axis] < 0 || voxel[axis] == size[axis]) {
      if (axis == 2 && neighbours[upper] != nullptr) return neighbours[upper][voxel[0] + size[0] * voxel[1]];
      if (!solution.model.periodic(axis)) return {.traction = {scaled(void_pressure)}, .share = own_share};
      voxel[axis] = wrap(voxel[axis], size[axis]);
    }
    return side_of(voxel, axis, upper == 1);
  }

  /// A face takes any traction in a component that is held at all its corners, or if all are loaded.
  [[nodiscard]] FECONV_INLINE std::uint8_t balanced_components(const Index3& voxel, int axis,
                                                               int upper) const {
    std::uint8_t free = 0;
    bool all_loaded = loaded != nullptr;
    FECONV_ROLLED
    for (int corner = 0; corner < 8; ++corner) {
      if (corner_side(corner, axis) != upper) continue;
      const Index offset = solution.model.nodes.corner_offset(voxel, corner);
      all_loaded = all_loaded && loaded[offset] != 0;
      for (int c = 0; c < dofs; ++c)
        free |= solution.model.diagonal[offset].is_free(c) ? component_bit(c) : 0;
      if (free == all_components && !all_loaded) break;
    }
    return all_loaded ? 0 : free;
  }

  /// Whether no corner is held or loaded.
  [[nodiscard]] FECONV_INLINE bool is_left_alone(const Index3& voxel) const {
    FECONV_ROLLED
    for (int corner = 0; corner < 8; ++corner) {
      const Index offset = solution.model.nodes.corner_offset(voxel, corner);
      if (loaded != nullptr && loaded[offset] != 0) return false;
      for (int c = 0; c < dofs; ++c) {
        if (!solution.model.diagonal[offset].is_free(c)) return false;
      }
    }
    return true;
  }

  /// Solids that the void cuts meet on the lesser of their shares, each with the stress in its material.
  FECONV_INLINE void add_face(const Index3& voxel, int axis, int upper, const FaceSide& own,
                              const FaceSide& other, SquareSum& sum) const {
    const ModelView& model = solution.model;
    const Vector3& edges = model.spacing;
    // A jump dies away within about the face's width, which may be less than a long voxel.
    const double reach = sqrt(fmin(1.0, fmax(edges[(axis + 1) % 3], edges[(axis + 2) % 3]) / edges[axis]));
    const bool thinned = own.share < 1 || (other.share > 0 && other.share < 1);
    if (thinned && other.share == 0) return;
    const double own_part = thinned ? fmin(1.0, other.share / own.share) : 1;
    const double other_part = thinned ? fmin(1.0, own.share / other.share) : 1;
    const double factor = reach * (thinned                          ? cut_weights::thinned_face
                                   : own.laminate || other.laminate ? cut_weights::laminate_face
                                                                    : 1);
    const double by_shear = factor / (own_part * own.shear_modulus + other_part * other.shear_modulus);
    const double by_constrained =
        factor / (own_part * own.constrained_modulus + other_part * other.constrained_modulus);
    const std::uint8_t balanced = balanced_components(voxel, axis, upper);
    const auto jump = [&](int k, double own_value, double other_value) {
      return has_component(balanced, (axis + k) % 3) ? own_part * own_value - other_part * other_value : 0;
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

  /// The gradient of the shares is normal to the surface. No traction should cross that, but one does where
  /// cut voxels fill a wedge or a narrow gap.
  FECONV_INLINE void add_bridging(const std::array<FaceSide, 3>& own, const Vector3& gradient,
                                  SquareSum& sum) const {
    const double square = gradient[0] * gradient[0] + gradient[1] * gradient[1] + gradient[2] * gradient[2];
    if (square < least_gradient * least_gradient) return;
    for (int c = 0; c < 3; ++c) {
      double traction = 0;
      for (int axis = 0; axis < 3; ++axis)
        traction += own[axis].traction[(c + 3 - axis) % 3] * gradient[axis];
      sum.add(cut_weights::bridging * (1 - own[0].share) / own[c].constrained_modulus / square, traction);
    }
  }

  /// The displacement has a kink between two laminae. Its neighbours follow that only if it lies along the
  /// grid.
  FECONV_INLINE void add_kink(const Index3& voxel, const VoxelMaterial& material, SquareSum& sum) const {
    const ModelView& model = solution.model;
    const Laminate& laminate = model.laminates[model.traits[material.phase].laminate];
    if (!laminate.oblique) return;
    Vector6 strain = solution.imposed.uniform;
    Elasticity::add_mean_strain(model.nodes.modes<double>(solution.displacement, voxel),
                                solution.quarter_over_spacing, strain);
    const Vector6 beyond = laminate.strain_beyond(strain, solution.imposed.temperature_change, 0);
    double compliance = 0;
    FECONV_ROLLED
    for (const Lamina& lamina : laminate.laminae) {
      const Vector6 shear =
          model.stress({0, 0, 0, 1, 1, 1}, {lamina.phase, material.modulus * lamina.modulus});
      compliance += 3 / (shear[3] + shear[4] + shear[5]);
    }
    const double weight =
        cut_weights::kink * laminate.laminae[0].share / laminate.laminae[1].share / compliance;
    for (int i = 0; i < 6; ++i) sum.add((i < 3 ? 2 : 1) * weight, beyond[i] * shortest_edge());
  }

  /// A flat layer of solid is spread over its whole voxel. It lies too far out then, and is too deep, so it
  /// bends too little. The rest of the solid is up the `gradient` of the shares.
  [[nodiscard]] FECONV_INLINE static double smeared_energy(const Modes<double>& modes,
                                                           const Modes<double>& forces,
                                                           const PhaseTraits& layer,
                                                           const Vector3& gradient) {
    const int normal = layer.flat_axis;
    if (normal < 0) return 0;
    const double outward = gradient[normal] == 0 ? 0 : gradient[normal] < 0 ? 1 : -1;
    double energy = 0;
    for (int k = 1; k < 3; ++k) {
      const int axis = (normal + k) % 3;
      const int third = 3 - normal - axis;
      for (int c = 0; c < 3; ++c) {
        energy += modes.across(third)[c] * (2 * (1 - layer.share) * outward * forces.along(axis)[c] +
                                            (1 - layer.share * layer.share) * forces.across(third)[c]);
      }
    }
    return energy;
  }

  [[nodiscard]] FECONV_INLINE double hybrid_energy(const Modes<double>& modes,
                                                   const VoxelMaterial& material) const {
    const ModelView& model = solution.model;
    Matrix6 stiffness{};
    FECONV_ROLLED
    for (int column = 0; column < 6; ++column) stiffness[column] = stiffness_column(material, column);
    const ElementFactors<double> factors{model.materials.factors.inverse_spacing, 0};
    return with_element(
        {model.materials.element.symmetry, VoxelShape::box, Formulation::hybrid}, [&](auto element) {
          return modal_work(element.forces(modes, element.constants(stiffness, Formulation::hybrid), factors),
                            modes);
        });
  }

  /// Under this, the shares around a voxel do not tell where its surface lies.
  static constexpr double least_gradient = 0.05;
};

}  // namespace feconv
