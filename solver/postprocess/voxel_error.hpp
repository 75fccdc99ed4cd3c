// The energy that one voxel's size costs a solution: a residual error estimator. docs/method.md explains it.
//
// The exact traction is the same on both sides of a face, so what it jumps by measures the error. An element
// that locks holds some energy besides, which the hybrid element would not.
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
  /// The traction that a cut voxel passes through its own free surface.
  double bridging;
};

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
    /// Of `held`, what the hybrid element would not hold. It is negative where the element is softer.
    double locked = 0;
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
    if (own[0].share < 1) add_bridging(own, gradient, sum);
    const double held = modal_work(forces, modes);
    return {held, model.materials.element.formulation == Formulation::hybrid
                      ? 0
                      : held - hybrid_energy(modes, material)};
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
    FaceSide side{.share = model.traits[material.phase].share};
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

  FECONV_INLINE void add_face(const Index3& voxel, int axis, int upper, const FaceSide& own,
                              const FaceSide& other, SquareSum& sum) const {
    const ModelView& model = solution.model;
    const Vector3& edges = model.spacing;
    // A jump dies away within about the face's width, which may be less than a long voxel.
    const double reach = sqrt(fmin(1.0, fmax(edges[(axis + 1) % 3], edges[(axis + 2) % 3]) / edges[axis]));
    const double by_shear = reach / (own.shear_modulus + other.shear_modulus);
    const double by_constrained = reach / (own.constrained_modulus + other.constrained_modulus);
    const std::uint8_t balanced = balanced_components(voxel, axis, upper);
    const auto jump = [&](int k, double own_value, double other_value) {
      return has_component(balanced, (axis + k) % 3) ? own_value - other_value : 0;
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
      sum.add(weights.bridging * (1 - own[0].share) / own[c].constrained_modulus / square, traction);
    }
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
