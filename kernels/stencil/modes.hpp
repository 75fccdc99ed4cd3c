// The trilinear hexahedron's corners and modes, which no material enters.
//
// A box has three mirror symmetries. Take sums and differences of the corners' values along x, y and z (a
// Walsh-Hadamard transform), and its element matrix falls into small blocks. docs/method.md derives this.
#pragma once

#include <array>

#include "kernels/runtime/portable.hpp"

namespace feconv {

/// The components of a displacement. Code that serves either physics takes their number `n` as a parameter.
inline constexpr int dofs = components_of(Physics::elasticity);

template <class T, int n = dofs>
using NodeValues = std::array<T, n>;

/// For sums to start from. Adding to minus zero changes nothing, so the compiler drops the first addition.
template <class T, int n>
FECONV_INLINE NodeValues<T, n> minus_zeros() {
  NodeValues<T, n> values{};
  FECONV_UNROLL
  for (int c = 0; c < n; ++c) values[c] = -T{0};
  return values;
}

/// One value for each axis.
template <class T>
using Triple = std::array<T, 3>;

/// Signed sums over a voxel's corners: `xy` has the sign of the corner's x times that of its y. The plain sum
/// is a translation, which costs no energy, and is left out.
template <class T, int n = dofs>
struct Modes {
  NodeValues<T, n> x, y, z, xy, xz, yz, xyz;

  /// The mode that holds the mean derivative along an axis, times four edges.
  FECONV_INLINE NodeValues<T, n>& along(int axis) { return axis == 0 ? x : (axis == 1 ? y : z); }
  [[nodiscard]] FECONV_INLINE const NodeValues<T, n>& along(int axis) const {
    return axis == 0 ? x : (axis == 1 ? y : z);
  }
  /// The mode of the two other axes.
  [[nodiscard]] FECONV_INLINE const NodeValues<T, n>& across(int axis) const {
    return axis == 0 ? yz : (axis == 1 ? xz : xy);
  }
};

/// A voxel's four corners at one x: their sums (s) and differences (d) along y, then along z. Its modes are
/// the sums and differences of its two ends.
template <class T, int n>
struct VoxelEnd {
  NodeValues<T, n> ss, sd, ds, dd;
};

template <class T, int n>
FECONV_INLINE Modes<T, n> modes_between(const VoxelEnd<T, n>& left, const VoxelEnd<T, n>& right) {
  Modes<T, n> u;
  FECONV_UNROLL
  for (int c = 0; c < n; ++c) {
    u.x[c] = right.ss[c] - left.ss[c];
    u.z[c] = right.sd[c] + left.sd[c];
    u.xz[c] = right.sd[c] - left.sd[c];
    u.y[c] = right.ds[c] + left.ds[c];
    u.xy[c] = right.ds[c] - left.ds[c];
    u.yz[c] = right.dd[c] + left.dd[c];
    u.xyz[c] = right.dd[c] - left.dd[c];
  }
  return u;
}

/// The work that modal forces do on modal displacements.
template <class T, int n>
FECONV_INLINE T modal_work(const Modes<T, n>& f, const Modes<T, n>& u) {
  T sum = 0;
  FECONV_UNROLL
  for (int c = 0; c < n; ++c) {
    sum += f.x[c] * u.x[c] + f.y[c] * u.y[c] + f.z[c] * u.z[c] + f.xy[c] * u.xy[c] + f.xz[c] * u.xz[c] +
           f.yz[c] * u.yz[c] + f.xyz[c] * u.xyz[c];
  }
  return sum;
}

/// Values at a voxel's corners. The corner at (x, y, z) in {0, 1}^3 is x + 2 y + 4 z.
template <class T, int n = dofs>
using Corners = std::array<NodeValues<T, n>, 8>;

constexpr int corner_side(int corner, int axis) { return corner >> axis & 1; }
constexpr int corner_sign(int corner, int axis) { return 2 * corner_side(corner, axis) - 1; }

/// For one voxel alone. The stencils share these sums between neighbours instead.
template <class T, std::size_t components, int n = components>
FECONV_INLINE Modes<T, n> modes_of(std::array<std::array<T, components>, 8> u) {
  FECONV_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const int bit = 1 << axis;
    FECONV_UNROLL
    for (int k = 0; k < 8 * n; ++k) {
      const int corner = k / n;
      if ((corner & bit) != 0) continue;
      const T lower = u[corner][k % n];
      u[corner][k % n] += u[corner + bit][k % n];
      u[corner + bit][k % n] -= lower;
    }
  }
  return {u[1], u[2], u[4], u[3], u[5], u[6], u[7]};
}

/// The transpose of `modes_of`.
template <class T, int n>
FECONV_INLINE Corners<T, n> corners_of(const Modes<T, n>& modes) {
  Corners<T, n> f{NodeValues<T, n>{}, modes.x, modes.y, modes.xy, modes.z, modes.xz, modes.yz, modes.xyz};
  FECONV_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const int bit = 1 << axis;
    FECONV_UNROLL
    for (int k = 0; k < 8 * n; ++k) {
      const int corner = k / n;
      if ((corner & bit) != 0) continue;
      const T sum = f[corner][k % n];
      f[corner][k % n] -= f[corner + bit][k % n];
      f[corner + bit][k % n] += sum;
    }
  }
  return f;
}

}  // namespace feconv
