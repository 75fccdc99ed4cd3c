// The specks of a coarse mesh, and their motions as rigid bodies.
#pragma once

#include "solver/linear/vector_space.hpp"
#include "solver/multigrid/coarse_mesh.hpp"

namespace feconv {

/// For each node, the node in which the elements of its speck meet, or -1 if it is in none. A body that
/// reaches another rank is no speck.
Buffer<std::int32_t> find_speck_centres(Device& device, const CoarseMesh& mesh);

/// Translations along the axes, and then turns about them. A temperature can only rise as a whole.
template <int n>
inline constexpr int rigid_motion_count = n*(n + 1) / 2;
template <int n>
using RigidAmounts = std::array<double, rigid_motion_count<n>>;

/// A stiff speck on soft springs moves as a whole, which a smoother cannot find. This solves for that motion.
template <class T, int n>
class RigidSpecks {
 public:
  /// The mesh must still have its bricks.
  RigidSpecks(const CoarseMesh& mesh, const Buffer<std::int32_t>& centres, const LinearOperator<T, n>& matrix,
              const VectorSpace<n>& space);

  /// Adds to x the rigid motions that balance the residual on each speck.
  void correct(ConstVector<T, n> residual, NodalVector<T, n> x) const;

 private:
  Device& device_;
  const InverseDiagonal* diagonal_;
  /// Each speck's nodes.
  GatherScatter nodes_;
  /// From its speck's centre to each node, in units of a brick's mean edge.
  Buffer<Triple<T>> arms_;
  /// [speck][row]: the inverse of the speck's stiffness against rigid motions.
  Buffer<RigidAmounts<n>> compliances_;
};

}  // namespace feconv
