// What a cut voxel gets wrong about the smooth surface within it. docs/method.md lists the terms.
#pragma once

#include "solver/postprocess/error_terms.hpp"
#include "solver/postprocess/solved_system.hpp"

namespace feconv {

/// A laminate whose laminae grip counts as its stiffer one beside a void.
template <int n>
struct CutVoxelError {
  const SystemView<n>& solution;
  const ErrorWeights& weights;
  Index3 voxel;
  VoxelMaterial material;
  /// Each is the stiffness of the next voxel less that of the one before, over the shortest edge.
  Vector3 differences;

  const PhaseTraits& traits = solution.model.traits[material.phase];
  const Laminate* laminate = traits.laminate < 0 ? nullptr : &solution.model.laminates[traits.laminate];
  double share = laminate == nullptr ? traits.share : laminate->firm_share;

  /// No traction should cross the surface, but one does where cut voxels fill a wedge.
  FECONV_INLINE void add_bridging(const std::array<FaceSide, 3>& own, SquareSum& sum) const {
    const Vector3 normal = outward();
    for (int c = 0; c < n; ++c) {
      double traction = 0;
      for (int axis = 0; axis < 3; ++axis) traction += own[axis].traction[(c + 3 - axis) % n] * normal[axis];
      sum.add(weights.bridging * (1 - share) / own[c].constrained_modulus, traction);
    }
  }

  /// A wall that is thinner than a voxel shows only as a dip in the conductivity. It should turn the flow
  /// aside, as far as to the next wall, but lets it through. `beside` is the conductivity of the two
  /// neighbours along each axis.
  FECONV_INLINE void add_leak(const std::array<FaceSide, 3>& own, const std::array<Sides<double>, 3>& beside,
                              SquareSum& sum) const {
    const double here = own[0].stiffness;
    double least = here;
    Vector3 dips{};
    for (int axis = 0; axis < 3; ++axis) {
      const auto [lower, upper] = beside[axis];
      least = fmin(least, fmin(lower, upper));
      if (fmin(lower, upper) >= here) dips[axis] = lower + upper - 2 * here;
    }
    const double all_dips = dips[0] + dips[1] + dips[2];
    // Along the surface of a thick body there are dips too, but it falls further across that.
    if (fmax(dips[0], fmax(dips[1], dips[2])) <= 2 * (here - least)) return;
    const double weight = weights.leak * (laminate == nullptr ? 1 : laminate->grip) * least / here;
    for (int axis = 0; axis < 3; ++axis)
      sum.add(weight * dips[axis] / all_dips / own[axis].constrained_modulus, own[axis].traction[0]);
  }

  /// The displacement has a kink between two laminae. Its neighbours follow that only if it lies along the
  /// grid.
  FECONV_INLINE void add_kink(SquareSum& sum) const {
    if (laminate == nullptr || (traits.flat_axis >= 0 && laminate->slip == 0)) return;
    const ModelView& model = solution.model;
    const Vector6 strain = solution.mean_strain(voxel);
    const Vector6 beyond = laminate->strain_beyond(strain, solution.imposed.temperature_change, 0);
    double compliance = 0;
    FECONV_ROLLED
    for (const Lamina& lamina : laminate->laminae) {
      compliance += 1 / mean_shear_modulus({lamina.phase, material.modulus * lamina.modulus});
    }
    const double weight = weights.kink * laminate->laminae[0].share / laminate->laminae[1].share / compliance;
    for (int i = 0; i < Kinematics<n>::strain_components; ++i)
      sum.add((i < 3 ? 2 : 1) * weight, beyond[i] * model.shortest_edge());
  }

  /// The solid is spread over its whole voxel. It lies too far out then, and is too deep, so it bends too
  /// little.
  [[nodiscard]] FECONV_INLINE double smeared_energy(const Modes<double, n>& modes,
                                                    const Modes<double, n>& forces) const {
    const Vector3 normal = outward();
    const double square = normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2];
    double energy = 0;
    for (int across = 0; across < 3; ++across) {
      // As far as the normal is unknown, each axis is as likely.
      const double depth = traits.flat_axis < 0 ? normal[across] * normal[across] + (1 - square) / 3
                                                : static_cast<double>(across == traits.flat_axis);
      for (int k = 1; k < 3; ++k) {
        const int along = (across + k) % 3;
        const int third = 3 - across - along;
        for (int c = 0; c < n; ++c) {
          energy += modes.across(third)[c] * (2 * (1 - share) * normal[across] * forces.along(along)[c] +
                                              (1 - share * share) * depth * forces.across(third)[c]);
        }
      }
    }
    return energy;
  }

 private:
  /// In conduction, the mean conductivity.
  [[nodiscard]] FECONV_INLINE double mean_shear_modulus(const VoxelMaterial& of) const {
    const ModelView& model = solution.model;
    if constexpr (n == 1) {
      return of.modulus * model.traits[of.phase].young / model.stress_unit;
    } else {
      const Vector6 shear = model.stress({0, 0, 0, 1, 1, 1}, of);
      return (shear[3] + shear[4] + shear[5]) / 3;
    }
  }

  /// The surface's normal. It is shorter than 1 where the neighbours hardly tell it, as in a thin wall.
  [[nodiscard]] FECONV_INLINE Vector3 outward() const {
    Vector3 normal{};
    if (const int axis = traits.flat_axis; axis >= 0) {
      normal[axis] = differences[axis] == 0 ? 0 : -copysign(1.0, differences[axis]);
      return normal;
    }
    const double length = sqrt(differences[0] * differences[0] + differences[1] * differences[1] +
                               differences[2] * differences[2]);
    const double whole = solution.model.stiffness(material) / share;
    for (int axis = 0; axis < 3; ++axis) normal[axis] = -differences[axis] / fmax(length, whole);
    return normal;
  }
};

/// Laminae that grip move the surface about half a voxel into the softer solid, and those that slip into the
/// stiffer one. This adds the energy that the `whole` voxel beside the `cut` one has there.
FECONV_INLINE void add_shift(const ModelView& model, const ErrorWeights& weights, const FaceSide& cut,
                             const FaceSide& whole, SquareSum& sum) {
  const Laminate& laminate = model.laminates[cut.laminate];
  const bool softer = whole.shear_modulus < cut.shear_modulus;
  const double degree = softer ? laminate.grip : laminate.slip;
  // Laminae that slip still pass on a pressure as they should.
  for (int k = softer ? 0 : 1; k < 3; ++k)
    sum.add(weights.shift * degree / (k == 0 ? whole.constrained_modulus : whole.shear_modulus),
            whole.traction[k]);
}

}  // namespace feconv
