#include "solver/analyses/nullspace/rigid_motions.hpp"

#include <algorithm>
#include <numeric>

namespace feconv::analyses {
namespace {

/// The coefficients of {t, w} in one component of w x point.
std::array<Index, 6> rotation_row(const Index3& point, int component) {
  const int next = (component + 1) % 3;
  const int last = (component + 2) % 3;
  std::array<Index, 6> row{};
  row[3 + next] = point[last];
  row[3 + last] = -point[next];
  return row;
}

}  // namespace

MotionSpace::Row MotionSpace::basis_vector(int i) const {
  if (!basis_.empty()) return basis_[i];
  Row unit{};
  unit[i] = 1;
  return unit;
}

bool MotionSpace::hold(const Index3& node, int component) {
  Row row = rotation_row(node, component);
  row[component] = 1;
  return eliminate(row);
}

bool MotionSpace::repeat(const Index3& period) {
  const int before = count_;
  for (int component = 0; component < 3; ++component) eliminate(rotation_row(period, component));
  return count_ < before;
}

// One step of Bareiss's fraction-free elimination. The first basis vector that violates the constraint is the
// pivot: it is combined into the others so that they satisfy it, and is then dropped. Every entry is a minor
// of the constraint matrix, of degree three at most in the node indices, so the division by the last pivot is
// exact.
bool MotionSpace::eliminate(const Row& constraint) {
  Row violation{};
  for (int i = 0; i < count_; ++i) {
    violation[i] =
        std::inner_product(constraint.begin(), constraint.end(), basis_vector(i).begin(), Index{0});
  }
  const Index pivot = std::ranges::find_if(violation, [](Index v) { return v != 0; }) - violation.begin();
  if (pivot == std::ssize(violation)) return false;
  const Row dropped = basis_vector(static_cast<int>(pivot));
  std::vector<Row> kept;
  kept.reserve(count_ - 1);
  for (int i = 0; i < count_; ++i) {
    if (i == pivot) continue;
    Row& row = kept.emplace_back(basis_vector(i));
    for (int k = 0; k < 6; ++k) {
      const __int128_t entry = __int128_t{violation[pivot]} * row[k] - __int128_t{violation[i]} * dropped[k];
      row[k] = static_cast<Index>(entry / last_pivot_);
    }
  }
  basis_ = std::move(kept);
  --count_;
  last_pivot_ = violation[pivot];
  return true;
}

std::vector<RigidMotion> MotionSpace::motions(const Vector3& spacing) const {
  const double volume = spacing[0] * spacing[1] * spacing[2];
  std::vector<RigidMotion> basis(count_);
  for (int i = 0; i < count_; ++i) {
    const Row row = basis_vector(i);
    for (int axis = 0; axis < 3; ++axis) {
      basis[i].translation[axis] = static_cast<double>(row[axis]) / spacing[axis];
      basis[i].rotation[axis] = static_cast<double>(row[3 + axis]) * spacing[axis] / volume;
    }
  }
  return basis;
}

}  // namespace feconv::analyses
