// The rigid motions of one body that a set of constraints leaves free.
#pragma once

#include <array>
#include <vector>

#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {

/// The displacement `translation` + `rotation` x position.
struct RigidMotion {
  Vector3 translation{};
  Vector3 rotation{};

  [[nodiscard]] Vector3 at(const Vector3& position) const { return translation + cross(rotation, position); }

  friend RigidMotion operator+(const RigidMotion& a, const RigidMotion& b) {
    return {a.translation + b.translation, a.rotation + b.rotation};
  }
  friend RigidMotion operator*(double factor, const RigidMotion& motion) {
    return {factor * motion.translation, factor * motion.rotation};
  }
};

/// A subspace of the six rigid motions, as an integer basis that each constraint reduces by fraction-free
/// elimination. Which motions are free does not depend on the voxels' size, so positions are node indices and
/// the arithmetic is exact: no tolerance decides whether three supports are collinear.
class MotionSpace {
 public:
  /// All six, or for a temperature only the first: the translation of its one component.
  explicit MotionSpace(Physics physics = Physics::elasticity)
      : count_(physics == Physics::conduction ? 1 : 6) {}

  [[nodiscard]] bool empty() const { return count_ == 0; }

  /// Imposes a Dirichlet condition on one component of a node. Returns whether that removed a motion.
  bool hold(const Index3& node, int component);

  /// Imposes equal displacements at points `period` apart, which leaves only the rotation about that
  /// direction and the translations. Returns whether that removed a motion.
  bool repeat(const Index3& period);

  /// A basis in physical units, with the pure translations along the axes first.
  [[nodiscard]] std::vector<RigidMotion> motions(const Vector3& spacing) const;

 private:
  using Row = std::array<Index, 6>;
  bool eliminate(const Row& constraint);
  [[nodiscard]] Row basis_vector(int i) const;

  /// Empty until a constraint removes a motion, so that a loose piece takes no room for its six.
  std::vector<Row> basis_;
  int count_;
  Index last_pivot_ = 1;
};

}  // namespace feconv::analyses
