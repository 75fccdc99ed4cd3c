// Coarse shape functions are trilinear, so P^T K P is the exact integral of B^T C B over an agglomerate.
// Along each axis the integrand is a quadratic, so 27 moments of each material constant give the whole
// matrix. They are taken against Bernstein's polynomials, which are positive: even a sliver's moments suffer
// no cancellation. A support breaks the trilinearity, so the few voxels that touch one are added one by one.
#include "solver/multigrid/voxel_galerkin.hpp"

#include "kernels/runtime/for_each.hpp"

namespace feconv {
namespace {

/// [p + 3 q + 9 r], for the polynomials p along x, q along y and r along z.
using Moments = std::array<double, 27>;

/// The integrals of (1 - t)^2, t (1 - t) and t^2 over one of a brick's voxels, in voxel edges.
FECONV_INLINE Vector3 bernstein_integrals(int voxel, int size) {
  const double before = voxel;
  const double after = size - 1 - voxel;
  const double scale = size == 4 ? 1.0 / 16 : 1.0 / (size * size);
  return {scale * (after * (after + 1) + 1.0 / 3), scale * (before * after + (before + after) / 2 + 1.0 / 6),
          scale * (before * (before + 1) + 1.0 / 3)};
}

/// Those of an agglomerate's voxels that have a held unknown.
template <int n>
FECONV_HD std::uint64_t supported_voxels(const ModelView& model, const Agglomerate& agglomerate) {
  std::uint64_t supported = 0;
  for (int z = 0; z <= agglomerate.size[2]; ++z) {
    for (int y = 0; y <= agglomerate.size[1]; ++y) {
      for (int x = 0; x <= agglomerate.size[0]; ++x) {
        const Index3 at = agglomerate.at(x, y, z);
        const InverseDiagonal node = model.diagonal[model.nodes.offset(model.nodes.wrapped(at))];
        if (node.all_free(n)) continue;
        supported |= voxels_around({x, y, z});
      }
    }
  }
  return supported & agglomerate.voxels;
}

struct AgglomerateChunk {
  ModelView model;
  StiffnessWindow window;
  const Agglomerate* agglomerates;
  const std::uint64_t* supported;
  /// How many a coarse element takes.
  int constants;
  /// [agglomerate][constant].
  Moments* moments;
};

/// A thread finds the moments of one constant over one agglomerate, an axis at a time.
struct TakeMoments : AgglomerateChunk {
  FECONV_HD void operator()(Index thread) const {
    const Index element = thread / constants;
    Agglomerate agglomerate = agglomerates[element];
    agglomerate.voxels &= ~supported[element];
    const double* table = model.materials.table + thread % constants;
    Moments result{};
    for (int z = 0; z < agglomerate.size[2]; ++z) {
      std::array<double, 9> plane{};
      for (int y = 0; y < agglomerate.size[1]; ++y) {
        Vector3 row{};
        for (int x = 0; x < agglomerate.size[0]; ++x) {
          if (!agglomerate.has_voxel(x, y, z)) continue;
          const VoxelMaterial material = window.material(model, agglomerate.at(x, y, z));
          const double value = material.modulus * table[Index{material.phase} * model.row_length];
          const Vector3 along_x = bernstein_integrals(x, agglomerate.size[0]);
          for (int k = 0; k < 3; ++k) row[k] += value * along_x[k];
        }
        const Vector3 along_y = bernstein_integrals(y, agglomerate.size[1]);
        FECONV_UNROLL
        for (int k = 0; k < 9; ++k) plane[k] += row[k % 3] * along_y[k / 3];
      }
      const Vector3 along_z = bernstein_integrals(z, agglomerate.size[2]);
      FECONV_UNROLL
      for (int k = 0; k < 27; ++k) result[k] += plane[k % 9] * along_z[k / 9];
    }
    moments[thread] = result;
  }
};

/// The integral of a constant times the derivatives of corner a's function along j and corner b's along l,
/// but for their signs and scales. 1 is (1 - t)^2 + 2 t (1 - t) + t^2, and each linear function is two terms.
FECONV_INLINE double product_integral(const Moments& moments, int a, int b, int j, int l) {
  constexpr Triple<int> steps{1, 3, 9};
  int first = 0;
  for (int axis = 0; axis < 3; ++axis) {
    first += steps[axis] * ((axis == j ? 0 : corner_side(a, axis)) + (axis == l ? 0 : corner_side(b, axis)));
  }
  return moments[first] + moments[first + steps[j]] + moments[first + steps[l]] +
         moments[first + steps[j] + steps[l]];
}

/// A thread finds one block of an element matrix.
template <int n>
struct CombineMoments : AgglomerateChunk {
  CoarseElement<n>* elements;

  FECONV_HD void operator()(Index thread) const {
    const Index element = thread / CoarseElement<n>::pairs;
    const int pair = static_cast<int>(thread % CoarseElement<n>::pairs);
    const int a = CoarseElement<n>::corners_of_pair(pair)[0];
    const int b = CoarseElement<n>::corners_of_pair(pair)[1];
    const Moments* own = moments + element * constants;
    Vector3 scale{};
    for (int axis = 0; axis < 3; ++axis)
      scale[axis] = model.materials.factors.inverse_spacing[axis] / agglomerates[element].size[axis];
    Block<n> block{};
    with_material_law<n>(model.materials.element, [&](auto policy) {
      FECONV_UNROLL
      for (int jl = 0; jl < 9; ++jl) {
        const int j = jl / 3;
        const int l = jl % 3;
        const auto integral = [&](int constant) { return product_integral(own[constant], a, b, j, l); };
        policy.add_coarse_term(j, l, corner_sign(a, j) * corner_sign(b, l) * scale[j] * scale[l], integral,
                               block);
      }
    });
    elements[element].blocks[pair] = block;
  }
};

/// Adds the voxels that have a held unknown. A thread finds one column of an agglomerate's matrix.
template <int n>
struct AddSupportedVoxels : AgglomerateChunk {
  static constexpr int element_dofs = 8 * n;

  CoarseElement<n>* elements;

  FECONV_HD void operator()(Index thread) const {
    const Index element = thread / element_dofs;
    if (supported[element] == 0) return;
    const int b = static_cast<int>(thread % element_dofs / n);
    const int component = static_cast<int>(thread % n);
    Corners<double, n> column{};
    for (int bit = 0; bit < 64; ++bit) {
      if ((supported[element] >> bit & 1) != 0)
        add_voxel(agglomerates[element], {bit % 4, bit / 4 % 4, bit / 16}, b, component, column);
    }
    for (int a = 0; a <= b; ++a) {
      for (int c = 0; c < n; ++c)
        elements[element].blocks[CoarseElement<n>::pair(a, b)][n * c + component] += column[a][c];
    }
  }

  FECONV_HD void add_voxel(const Agglomerate& agglomerate, const Triple<int>& local, int b, int component,
                           Corners<double, n>& column) const {
    const Index3 voxel = agglomerate.at(local[0], local[1], local[2]);
    const auto point = [&](int corner) {
      Vector3 at{};
      for (int axis = 0; axis < 3; ++axis)
        at[axis] = 1.0 * (local[axis] + corner_side(corner, axis)) / agglomerate.size[axis];
      return at;
    };
    Corners<double, n> motion{};
    for (int corner = 0; corner < 8; ++corner) {
      if (model.diagonal[model.nodes.corner_offset(voxel, corner)].is_free(component)) {
        motion[corner][component] = corner_weight(b, point(corner));
      }
    }
    const Corners<double, n> forces =
        corners_of(model.forces(modes_of(motion), window.material(model, voxel)));
    for (int corner = 0; corner < 8; ++corner) {
      const InverseDiagonal node = model.diagonal[model.nodes.corner_offset(voxel, corner)];
      if (node.bits == 0) continue;
      const Vector3 at = point(corner);
      for (int a = 0; a <= b; ++a) {
        const double weight = corner_weight(a, at);
        for (int c = 0; c < n; ++c) column[a][c] += node.is_free(c) ? weight * forces[corner][c] : 0;
      }
    }
  }
};

/// Adds the springs at the nodes that an agglomerate owns. A thread takes one component.
template <int n>
struct AddSprings : AgglomerateChunk {
  NodeSprings<n> springs;
  CoarseElement<n>* elements;

  FECONV_HD void operator()(Index thread) const {
    const Agglomerate& agglomerate = agglomerates[thread / n];
    const int c = static_cast<int>(thread % n);
    // Along an axis, the product of two corners' weights is (1 - t)^2, t (1 - t) or t^2.
    Moments sums{};
    agglomerate.for_each_node([&](int x, int y, int z) {
      const Index offset = model.nodes.offset(model.nodes.wrapped(agglomerate.at(x, y, z)));
      if (springs(c, offset) == 0 || !model.diagonal[offset].is_free(c)) return;
      const Triple<int> node{x, y, z};
      Triple<Vector3> products{};
      for (int axis = 0; axis < 3; ++axis) {
        const double t = 1.0 * node[axis] / agglomerate.size[axis];
        products[axis] = {(1 - t) * (1 - t), t * (1 - t), t * t};
      }
      FECONV_UNROLL
      for (int k = 0; k < 27; ++k)
        sums[k] += springs(c, offset) * products[0][k % 3] * products[1][k / 3 % 3] * products[2][k / 9];
    });
    for (int pair = 0; pair < CoarseElement<n>::pairs; ++pair) {
      const auto [a, b] = CoarseElement<n>::corners_of_pair(pair);
      int k = 0;
      for (int axis = 2; axis >= 0; --axis) k = 3 * k + corner_side(a, axis) + corner_side(b, axis);
      elements[thread / n].blocks[pair][std::size_t{n + 1} * c] += sums[k];
    }
  }
};

template <int n>
void integrate(Device& device, const FineMatrix<n>& matrix, const Agglomerate* all, Index size,
               CoarseElement<n>* elements) {
  const ModelView model = matrix.model;
  const Buffer<std::uint64_t> supported_buffer(device, size);
  std::uint64_t* supported = supported_buffer.data();
  for_each(device, size, [=] FECONV_HD(Index agglomerate) {
    supported[agglomerate] = supported_voxels<n>(model, all[agglomerate]);
  });

  // Moments are made a chunk at a time, which stays in the cache.
  const int constants =
      with_material_law<n>(model.materials.element, [](auto policy) { return policy.coarse_constant_count; });

  const Index chunk = std::min(size, (Index{1} << 17) / constants);
  const Buffer<Moments> moments(device, chunk * constants);

  for (Index first = 0; first < size; first += chunk) {
    const Index count = std::min(chunk, size - first);
    const AgglomerateChunk part{model,     matrix.window, all + first, supported + first,
                                constants, moments.data()};
    for_each(device, count * constants, TakeMoments{part});
    for_each(device, count * CoarseElement<n>::pairs, CombineMoments<n>{part, elements + first});
  }
  const AgglomerateChunk whole{model, matrix.window, all, supported, constants, nullptr};
  for_each(device, size * 8 * n, AddSupportedVoxels<n>{whole, elements});
  if (matrix.springs.data != nullptr)
    for_each(device, size * n, AddSprings<n>{whole, matrix.springs, elements});
}

}  // namespace

template <int n>
ElementMatrices<n> integrate_agglomerates(Device& device, const FineMatrix<n>& matrix,
                                          const Buffer<Agglomerate>& agglomerates, Index most_at_once) {
  return {device, agglomerates.size(), most_at_once,
          [&device, matrix, all = agglomerates.data()](const ElementPart<n>& part) {
            integrate(device, matrix, all + part.first, part.end - part.first, part.matrices);
          }};
}

FECONV_INSTANTIATE(integrate_agglomerates);

}  // namespace feconv
