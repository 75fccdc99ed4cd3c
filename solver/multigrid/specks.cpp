#include "solver/multigrid/specks.hpp"

#include <cmath>

#include "kernels/algorithms/scan.hpp"
#include "kernels/runtime/for_each.hpp"

namespace feconv {
namespace {

/// Tests whether all elements of a node's body have it as a corner.
struct FindCentres {
  NodeElements elements;
  /// The nodes that no other rank has.
  NodeRange interior;
  std::uint8_t* is_centre;

  FECONV_HD void operator()(Index centre) const {
    is_centre[centre] = 0;
    for (Index k = elements.lists.starts[centre]; k < elements.lists.starts[centre + 1]; ++k) {
      for (int corner = 0; corner < 8; ++corner) {
        if (!lies_only_around(elements.nodes(k)[corner], centre)) return;
      }
    }
    is_centre[centre] = 1;
  }

  /// Whether each of the node's elements has the centre as a corner too.
  [[nodiscard]] FECONV_HD bool lies_only_around(Index node, Index centre) const {
    for (Index k = elements.lists.starts[node]; k < elements.lists.starts[node + 1]; ++k) {
      bool has_centre = false;
      for (int corner = 0; corner < 8; ++corner)
        has_centre = has_centre || elements.nodes(k)[corner] == centre;
      if (!has_centre) return false;
    }
    return interior.begin <= node && node < interior.end;
  }
};

/// Numbers the specks in the order of their centres, and lists each one's nodes.
GatherScatter list_speck_nodes(Device& device, const Buffer<std::int32_t>& centre_buffer) {
  const Index nodes = centre_buffer.size();
  const std::int32_t* centres = centre_buffer.data();
  Buffer<Index> number_buffer(device, nodes + 1);
  Index* numbers = number_buffer.data();
  for_each(device, nodes, [=] FECONV_HD(Index node) { numbers[node] = centres[node] == node ? 1 : 0; });
  const Index count = counts_to_starts(device, number_buffer);
  const Buffer<std::int32_t> speck_buffer(device, nodes);
  std::int32_t* specks = speck_buffer.data();
  for_each(device, nodes, [=] FECONV_HD(Index node) {
    specks[node] = centres[node] < 0 ? -1 : static_cast<std::int32_t>(numbers[centres[node]]);
  });
  return {device, speck_buffer, count};
}

/// A node and its speck's centre are corners of one brick.
template <class T>
struct FindArms {
  NodeElements elements;
  const std::int32_t* centres;
  const Brick* bricks;
  Triple<const Index*> bounds;
  Vector3 voxel_edges;
  Triple<T>* arms;

  FECONV_HD void operator()(Index node) const {
    if (centres[node] < 0) return;
    const Index k = elements.lists.starts[node];
    const std::int32_t copy = elements.lists.copies[k];
    int centre = 0;
    while (elements.nodes(k)[centre] != centres[node]) ++centre;
    for (int axis = 0; axis < 3; ++axis) {
      const Index* ends = bounds[axis] + bricks[copy / 8][axis];
      const Index voxels = ends[corner_side(copy % 8, axis)] - ends[corner_side(centre, axis)];
      arms[node][axis] = static_cast<T>(static_cast<double>(voxels) * voxel_edges[axis]);
    }
  }
};

template <class T>
Buffer<Triple<T>> find_arms(Device& device, const CoarseMesh& mesh, const Buffer<std::int32_t>& centres) {
  Triple<Buffer<Index>> bounds;
  double mean_edge = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const std::vector<Index>& along = mesh.grid.bounds[axis];
    bounds[axis] = Buffer<Index>(device, along);
    mean_edge += static_cast<double>(along[1] - along[0]) * mesh.grid.spacing[axis] / 3;
  }
  Vector3 voxel_edges = mesh.grid.spacing;
  for (double& edge : voxel_edges) edge /= mean_edge;
  Buffer<Triple<T>> arms(device, centres.size());
  for_each(device, arms.size(),
           FindArms<T>{mesh.node_elements(),
                       centres.data(),
                       mesh.brick_of_element.data(),
                       {bounds[0].data(), bounds[1].data(), bounds[2].data()},
                       voxel_edges,
                       arms.data()});
  return arms;
}

/// The specks, as a kernel sees them.
template <class T, int n>
struct SpeckBodies {
  CopyLists nodes;
  const Triple<T>* arms;
  const InverseDiagonal* diagonal;
  RigidAmounts<n>* compliances;

  /// How far an unknown moves in each rigid motion.
  [[nodiscard]] FECONV_INLINE RigidAmounts<n> motions(Index node, int c) const {
    RigidAmounts<n> row{};
    if (!diagonal[node].is_free(c)) return row;
    row[c] = 1;
    if constexpr (n == dofs) {
      row[3 + (c + 1) % 3] = arms[node][(c + 2) % 3];
      row[3 + (c + 2) % 3] = -arms[node][(c + 1) % 3];
    }
    return row;
  }

  /// The force and the moment on a speck.
  [[nodiscard]] FECONV_INLINE RigidAmounts<n> resultant(Index speck, ConstVector<T, n> forces) const {
    RigidAmounts<n> sum{};
    for (Index k = nodes.starts[speck]; k < nodes.starts[speck + 1]; ++k) {
      FECONV_UNROLL
      for (int c = 0; c < n; ++c) {
        const RigidAmounts<n> row = motions(nodes.copies[k], c);
        for (int m = 0; m < rigid_motion_count<n>; ++m) sum[m] += row[m] * forces(c, nodes.copies[k]);
      }
    }
    return sum;
  }

  FECONV_INLINE void move(Index speck, const RigidAmounts<n>& amounts, const NodalVector<T, n>& x) const {
    for (Index k = nodes.starts[speck]; k < nodes.starts[speck + 1]; ++k) {
      FECONV_UNROLL
      for (int c = 0; c < n; ++c) {
        const RigidAmounts<n> row = motions(nodes.copies[k], c);
        double step = 0;
        for (int m = 0; m < rigid_motion_count<n>; ++m) step += row[m] * amounts[m];
        x(c, nodes.copies[k]) += static_cast<T>(step);
      }
    }
  }
};

template <class T, int n>
struct MoveSpecks : SpeckBodies<T, n> {
  int motion;
  NodalVector<T, n> x;

  FECONV_HD void operator()(Index speck) const {
    RigidAmounts<n> amounts{};
    amounts[motion] = 1;
    this->move(speck, amounts, x);
  }
};

/// Takes one row of each speck's stiffness from the forces of a rigid motion x. A spring of the size of the
/// matrix's rounding is added, so that a speck which nothing holds does not move without bound.
template <class T, int n>
struct TakeStiffnessRow : SpeckBodies<T, n> {
  int motion;
  NodalVector<const T, n> x;
  NodalVector<const T, n> forces;

  FECONV_HD void operator()(Index speck) const {
    RigidAmounts<n> row = this->resultant(speck, forces);
    for (Index k = this->nodes.starts[speck]; k < this->nodes.starts[speck + 1]; ++k) {
      const Index node = this->nodes.copies[k];
      for (int c = 0; c < n; ++c) {
        if (this->diagonal[node].is_free(c))
          row[motion] +=
              std::numeric_limits<T>::epsilon() * x(c, node) * x(c, node) / this->diagonal[node][c];
      }
    }
    this->compliances[rigid_motion_count<n> * speck + motion] = row;
  }
};

/// In place, by Gauss-Jordan elimination. A motion without a positive pivot gets zeros.
template <int n>
struct InvertStiffness {
  RigidAmounts<n>* matrices;

  FECONV_HD void operator()(Index speck) const {
    RigidAmounts<n>* rows = matrices + rigid_motion_count<n> * speck;
    for (int k = 0; k < rigid_motion_count<n>; ++k) {
      const double inverse = rows[k][k] > 0 ? 1 / rows[k][k] : 0;
      rows[k][k] = 1;
      for (double& entry : rows[k]) entry *= inverse;
      for (int i = 0; i < rigid_motion_count<n>; ++i) {
        if (i == k) continue;
        const double factor = rows[i][k];
        rows[i][k] = 0;
        for (int j = 0; j < rigid_motion_count<n>; ++j) rows[i][j] -= factor * rows[k][j];
      }
    }
  }
};

template <class T, int n>
struct BalanceSpecks : SpeckBodies<T, n> {
  NodalVector<const T, n> residual;
  NodalVector<T, n> x;

  FECONV_HD void operator()(int system, Index speck) const {
    const RigidAmounts<n> load = this->resultant(speck, residual.system(system));
    RigidAmounts<n> amounts{};
    for (int i = 0; i < rigid_motion_count<n>; ++i) {
      for (int j = 0; j < rigid_motion_count<n>; ++j)
        amounts[i] += this->compliances[rigid_motion_count<n> * speck + i][j] * load[j];
    }
    this->move(speck, amounts, x.system(system));
  }
};

}  // namespace

Buffer<std::int32_t> find_speck_centres(Device& device, const CoarseMesh& mesh) {
  const NodeElements elements = mesh.node_elements();
  const Buffer<std::uint8_t> flag_buffer(device, mesh.node_count());
  std::uint8_t* is_centre = flag_buffer.data();
  for_each(device, mesh.node_count(), FindCentres{elements, mesh.interface.interior(), is_centre});
  Buffer<std::int32_t> centre_buffer(device, mesh.node_count());
  std::int32_t* centres = centre_buffer.data();
  // A speck may have several centres. Each of its elements has them all, and so finds the same least one.
  for_each(device, mesh.node_count(), [=] FECONV_HD(Index node) {
    std::int32_t least = -1;
    for (int corner = 0; corner < 8; ++corner) {
      const std::int32_t other = elements.nodes(elements.lists.starts[node])[corner];
      if (is_centre[other] != 0 && (least < 0 || other < least)) least = other;
    }
    centres[node] = least;
  });
  return centre_buffer;
}

template <class T, int n>
RigidSpecks<T, n>::RigidSpecks(const CoarseMesh& mesh, const Buffer<std::int32_t>& centres,
                               const LinearOperator<T, n>& matrix, const VectorSpace<n>& space)
    : device_(space.device()),
      diagonal_(space.diagonal),
      nodes_(list_speck_nodes(device_, centres)),
      arms_(find_arms<T>(device_, mesh, centres)),
      compliances_(device_, rigid_motion_count<n> * nodes_.unknown_count()) {
  const SpeckBodies<T, n> bodies{nodes_.lists(), arms_.data(), diagonal_, compliances_.data()};
  const Index count = nodes_.unknown_count();
  const OwnedVector<T, n> x(device_, space.stride);
  const OwnedVector<T, n> forces(device_, space.stride);
  // No two specks share a node, so one product serves them all.
  for (int motion = 0; motion < rigid_motion_count<n>; ++motion) {
    x.zero(device_);
    for_each(device_, count, MoveSpecks<T, n>{bodies, motion, x});
    matrix.apply({.x = x, .out = forces});
    for_each(device_, count, TakeStiffnessRow<T, n>{bodies, motion, x, forces});
  }
  for_each(device_, count, InvertStiffness<n>{compliances_.data()});
}

template <class T, int n>
void RigidSpecks<T, n>::correct(ConstVector<T, n> residual, NodalVector<T, n> x) const {
  for_each_in_batch<Simd::no>(
      device_, x.systems, nodes_.unknown_count(),
      BalanceSpecks<T, n>{{nodes_.lists(), arms_.data(), diagonal_, compliances_.data()}, residual, x});
}

FECONV_INSTANTIATE_CLASS(RigidSpecks, float);
FECONV_INSTANTIATE_CLASS(RigidSpecks, double);

}  // namespace feconv
