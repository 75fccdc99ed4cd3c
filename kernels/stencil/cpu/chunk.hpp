// The factored stencil on a chunk: a few voxels that lie side by side along x.
//
// Each loop here runs over a chunk's voxels, and the compiler turns it into whole vectors of any width.
#pragma once

#include "kernels/stencil/element.hpp"

// GCC would unroll a short loop first, and then fail to vectorise it.
#ifdef __clang__
#define FECONV_VECTOR_LOOP FECONV_INDEPENDENT
#else
#define FECONV_VECTOR_LOOP FECONV_INDEPENDENT _Pragma("GCC unroll 1")
#endif

// Clang's `flatten` goes only one call deep. GCC's needs no help, and an unoptimised build is faster without.
#ifdef __clang__
#define FECONV_FLAT FECONV_INLINE
#else
#define FECONV_FLAT inline
#endif

namespace feconv::cpu {

/// A chunk is as wide as a vector of floats, or at least 8 voxels. A wider one would take in more of the
/// void.
inline constexpr int widest_chunk = 16;
/// The most nodes along a tile, counting the chunk before it.
inline constexpr int tile_width = 288;

template <class T, std::size_t width>
using Lanes = std::array<T, width>;

/// One of a tile's rows with every point in its place, the void too. The tile begins at the entry
/// `widest_chunk`.
/// The chunk before it lies in front, and the node that follows it behind.
template <class T>
using FullRow = std::array<T, tile_width + widest_chunk>;

/// A face of a chunk, normal to y, as the first of width + 1 nodes in each of its two planes.
template <class T>
struct FaceNodes {
  const T* lower;
  const T* upper;
  Index stride;
};

/// Sums (s) and differences (d) over a face, along z and then x: [ss, sd, ds, dd][component].
template <class T, int n, std::size_t width>
using FaceModes = std::array<NodeValues<Lanes<T, width>, n>, 4>;
/// The same over an edge along x: [s, d][component].
template <class T, int n, std::size_t width>
using EdgeModes = std::array<NodeValues<Lanes<T, width>, n>, 2>;

/// What a chunk leaves for the one in the next row.
template <class T, int n, std::size_t width>
struct FarFace {
  FaceModes<T, n, width> displacements;
  FaceModes<T, n, width> forces;
};

/// Where a chunk finds the forces of the row before and of the layer below, and where it leaves its own.
template <class T, int n, std::size_t width>
struct ChunkLinks {
  const FaceModes<T, n, width>* before;
  const EdgeModes<T, n, width>* below;
  FarFace<T, n, width>* far;
  EdgeModes<T, n, width>* above;
  /// The whole force on each voxel's left node and on its right one, in rows: [side][component][tile_width].
  T* sides;
};

template <class T>
FECONV_FLAT std::array<T, 4> face_modes(const FaceNodes<T>& face, int c, int k) {
  const T* lower = face.lower + c * face.stride + k;
  const T* upper = face.upper + c * face.stride + k;
  const T left_s = upper[0] + lower[0];
  const T left_d = upper[0] - lower[0];
  const T right_s = upper[1] + lower[1];
  const T right_d = upper[1] - lower[1];
  return {right_s + left_s, right_s - left_s, right_d + left_d, right_d - left_d};
}

template <int n, class T, std::size_t width>
FECONV_FLAT void read_face(const FaceNodes<T> face, FaceModes<T, n, width>& to) {
  for (int c = 0; c < n; ++c) {
    FECONV_VECTOR_LOOP
    for (int k = 0; k < int{width}; ++k) {
      const std::array<T, 4> modes = face_modes(face, c, k);
      FECONV_UNROLL
      for (int i = 0; i < 4; ++i) to[i][c][k] = modes[i];
    }
  }
}

/// A voxel's modes, from those of its near face, which the far one then replaces.
template <int n, class T, std::size_t width>
FECONV_FLAT Modes<T, n> step_to(const FaceNodes<T>& far, FaceModes<T, n, width>& near, int k) {
  Modes<T, n> u;
  FECONV_UNROLL
  for (int c = 0; c < n; ++c) {
    const auto [ss, sd, ds, dd] = face_modes(far, c, k);
    u.y[c] = ss - near[0][c][k];
    u.x[c] = sd + near[1][c][k];
    u.xy[c] = sd - near[1][c][k];
    u.z[c] = ds + near[2][c][k];
    u.yz[c] = ds - near[2][c][k];
    u.xz[c] = dd + near[3][c][k];
    u.xyz[c] = dd - near[3][c][k];
    near[0][c][k] = ss;
    near[1][c][k] = sd;
    near[2][c][k] = ds;
    near[3][c][k] = dd;
  }
  return u;
}

/// From a voxel's modes back to its nodes, which completes those of its lower, near edge.
template <class T, int n, std::size_t width>
FECONV_FLAT void spread(const Modes<T, n>& f, const ChunkLinks<T, n, width>& links, int k) {
  const FaceModes<T, n, width>& before = *links.before;
  const EdgeModes<T, n, width>& below = *links.below;
  FaceModes<T, n, width>& far = links.far->forces;
  FECONV_UNROLL
  for (int c = 0; c < n; ++c) {
    const T ss = before[0][c][k] - f.y[c];
    const T sd = before[1][c][k] + (f.x[c] - f.xy[c]);
    const T ds = before[2][c][k] + (f.z[c] - f.yz[c]);
    const T dd = before[3][c][k] + (f.xz[c] - f.xyz[c]);
    const T sum = below[0][c][k] + (ss - ds);
    const T difference = below[1][c][k] + (sd - dd);
    far[0][c][k] = f.y[c];
    far[1][c][k] = f.x[c] + f.xy[c];
    far[2][c][k] = f.z[c] + f.yz[c];
    far[3][c][k] = f.xz[c] + f.xyz[c];
    (*links.above)[0][c][k] = ss + ds;
    (*links.above)[1][c][k] = sd + dd;
    links.sides[c * tile_width + k] = sum - difference;
    links.sides[(n + c) * tile_width + k] = sum + difference;
  }
}

template <class Element, class T, int n, std::size_t width>
FECONV_FLAT void cross_solid(const FaceNodes<T> far, const Lanes<T, width>* constants,
                             const ElementFactors<T> factors, const ChunkLinks<T, n, width> links) {
  FECONV_VECTOR_LOOP
  for (int k = 0; k < int{width}; ++k) {
    constexpr int count = Element::constant_count;
    typename Element::template Constants<T> own;
    FECONV_UNROLL
    for (int i = 0; i < count; ++i) own[i] = constants[i][k];
    spread(Element::forces(step_to<n>(far, links.far->displacements, k), own, factors), links, k);
  }
}

/// A void chunk only passes on the forces of its neighbours.
template <class T, int n, std::size_t width>
FECONV_FLAT void cross_void(const ChunkLinks<T, n, width> links) {
  FECONV_VECTOR_LOOP
  for (int k = 0; k < int{width}; ++k) spread(Modes<T, n>{}, links, k);
}

}  // namespace feconv::cpu
