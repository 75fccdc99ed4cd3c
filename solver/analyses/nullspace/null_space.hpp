// The rigid-body null space of the stiffness matrix: the rigid motions that the supports leave free.
//
// 1. Each piece starts with six rigid motions, and loses those that its Dirichlet conditions and its periods
//    rule out (rigid_motions.hpp). If no piece has any left, nothing more is done.
// 2. Otherwise the pieces that share nodes (hinges) are joined into bodies, whose free motions are found in
//    the same way. Those that change the volume of no sealed pore are orthonormalized for the solver to
//    project out (free_bodies.hpp).
// 3. A piece may also turn about its hinges, alone or in a linkage with others. Such motions are not
//    projected out, but a load is checked against them too (solvability.cpp).
//
// All functions are collective.
#pragma once

#include <vector>

#include "meshes/connectivity/node_runs.hpp"
#include "solver/analyses/nullspace/rigid_motions.hpp"
#include "solver/analyses/specimen/specimen.hpp"
#include "solver/model/loading.hpp"

namespace feconv::analyses {

/// Every list is empty if each piece is held by supports of its own.
struct NullSpace {
  /// The rigid motions of each piece that its own supports and periods leave.
  std::vector<MotionSpace> supported_motions{};
  /// Those between two pieces that cannot move may be missing.
  std::vector<Hinge> hinges{};
  /// The sections, grouped into bodies: pieces that are joined by those hinges.
  Grouping bodies{};
  /// The free rigid motions of each body as a whole, with positions as `bodies` unwraps them.
  std::vector<MotionSpace> body_motions{};
  /// The free rigid motions of each of the specimen's pieces while all other pieces are fixed.
  std::vector<MotionSpace> piece_motions{};
  /// The bodies that can move, with orthonormal bases of their motions.
  std::vector<FreeBody> free_bodies{};
};

bool none_can_move(const Communicator& ranks, const std::vector<MotionSpace>& spaces);

NullSpace find_null_space(const Specimen& specimen, const Supports& supports);

/// Throws InputError if the load does work on a motion that nothing resists.
void require_resisted(const Specimen& specimen, const Supports& supports, const NullSpace& null_space,
                      const Load& load);

}  // namespace feconv::analyses
