// The small value types that every layer shares.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace feconv {

/// Counts and offsets. 64 bits, because the unknowns pass 2^31 at 894^3 voxels.
using Index = std::int64_t;

/// Triples are [x, y, z].
using Index3 = std::array<Index, 3>;
using Vector3 = std::array<double, 3>;
using Periodic = std::array<bool, 3>;

/// Voigt order xx, yy, zz, yz, xz, xy, with engineering shear strain.
using Vector6 = std::array<double, 6>;
inline constexpr std::array voigt_names{"xx", "yy", "zz", "yz", "xz", "xy"};
using Matrix6 = std::array<Vector6, 6>;
using Matrix3 = std::array<Vector3, 3>;

/// What is solved for. The solver has elasticity's words for both, and docs/conduction.md translates them.
enum class Physics { elasticity, conduction };

/// The unknowns at a node: a displacement, or a temperature.
constexpr int components_of(Physics physics) { return physics == Physics::conduction ? 1 : 3; }

/// What a material is given, and an analysis finds.
constexpr std::string_view property_of(Physics physics) {
  return physics == Physics::conduction ? "conductivity" : "stiffness";
}

/// How a voxel resists the strain that varies across it. docs/method.md compares them.
enum class Formulation {
  /// Exactly integrated, as by 2 x 2 x 2 Gauss points.
  full,
  /// Mean dilatation: only the voxel's mean change of volume costs energy.
  bbar,
  /// Assumed stress, after Pian and Tong: exact in pure bending.
  hybrid,
};

/// As a config spells them, in that order.
inline constexpr std::array<std::string_view, 3> formulation_names{"full", "bbar", "hybrid"};

constexpr std::string_view name_of(Formulation element) {
  return formulation_names[static_cast<int>(element)];
}

constexpr Index product(const Index3& size) { return size[0] * size[1] * size[2]; }

/// The two axes of a plane across `axis`. The first is the faster in memory, and runs to the right in a
/// slice.
constexpr std::array<int, 2> plane_axes(int axis) { return {axis == 0 ? 1 : 0, axis == 2 ? 1 : 2}; }

/// Where a point lies in a dense [z][y][x] array.
constexpr Index flat_index(const Index3& at, const Index3& size) {
  return at[0] + size[0] * (at[1] + size[1] * at[2]);
}

/// The Voigt index of the tensor component (i, j).
constexpr int voigt(int i, int j) { return i == j ? i : 6 - i - j; }

/// Where the derivative of an unknown's component along an axis stands in a six-vector. A temperature's
/// gradient takes the first three places.
constexpr int strain_index(int components, int component, int axis) {
  return components == 1 ? axis : voigt(component, axis);
}

/// Of two rotations: `second` and then, in the same fixed axes, `first`.
constexpr Matrix3 matrix_product(const Matrix3& first, const Matrix3& second) {
  Matrix3 result{};
  for (int k = 0; k < 27; ++k) result[k / 9][k / 3 % 3] += first[k / 9][k % 3] * second[k % 3][k / 3 % 3];
  return result;
}

constexpr Matrix3 transposed(const Matrix3& matrix) {
  Matrix3 result{};
  for (int k = 0; k < 9; ++k) result[k / 3][k % 3] = matrix[k % 3][k / 3];
  return result;
}

/// A periodic axis has one node a voxel; any other has one more.
constexpr Index3 node_counts(const Index3& voxels, const Periodic& periodic) {
  return {voxels[0] + (periodic[0] ? 0 : 1), voxels[1] + (periodic[1] ? 0 : 1),
          voxels[2] + (periodic[2] ? 0 : 1)};
}

}  // namespace feconv
