#include "solver/drivers/releases.hpp"

#include <algorithm>
#include <cmath>

namespace feconv {
namespace {

/// Inverts the rows and columns that are `used`, by the sweep operator. One whose pivot is at most `least`
/// is no longer used. The others' entries come back as zeros.
Matrix6 invert_used(Matrix6 matrix, double least, std::array<bool, 6>& used) {
  for (int k = 0; k < 6; ++k) {
    const Vector6 row = matrix[k];
    used[k] = used[k] && row[k] > least;
    if (!used[k]) continue;
    for (int ij = 0; ij < 36; ++ij) matrix[ij / 6][ij % 6] -= row[ij / 6] * row[ij % 6] / row[k];
    for (int i = 0; i < 6; ++i) matrix[i][k] = matrix[k][i] = (i == k ? -1 : row[i]) / row[k];
  }
  for (int ij = 0; ij < 36; ++ij) matrix[ij / 6][ij % 6] *= used[ij / 6] && used[ij % 6] ? -1 : 0;
  return matrix;
}

}  // namespace

Releases::Releases(TangentSystem& system, const SteppedLoad& load)
    : system_(system),
      space_(system.space()),
      load_(load),
      shapes_(space_.device(), space_.stride, static_cast<int>(load.releases.size())) {}

void Releases::set_elastic_stiffness(const Matrix6& stiffness) {
  stiffness_ = stiffness;
  std::fill_n(resisted_.begin(), count(), true);
  compliance_ = invert_used(stiffness, load_.least_stiffness / system_.model().view().force_unit, resisted_);
}

Vector6 Releases::forces(ConstVector<double, dofs> residual, const Vector6& stress) const {
  Vector6 found{};
  // At the supports, the residual is the opposite of their forces.
  for (int k = 0; k < count(); ++k)
    found[k] =
        plasticity::work(stress, load_.releases[k].unit.strain) - dot(space_, shape(k).read_only(), residual);
  return found;
}

Vector6 Releases::unbalance(double factor, const Vector6& forces) const {
  Vector6 lacking{};
  for (int k = 0; k < count(); ++k)
    lacking[k] = factor * load_.releases[k].force / system_.model().view().force_unit - forces[k];
  return lacking;
}

double Releases::energy_of(const Vector6& unbalance) const {
  return std::abs(plasticity::work(unbalance, plasticity::times(compliance_, unbalance)));
}

// The tangent's columns are what the softening makes of the shapes, and so the opposites of B's.
double Releases::condense(const Vector6& unbalance, const Vector& residual) {
  if (count() == 0) return 0;
  const NodalVector<float, dofs> columns = system_.tangent.columns();
  columns.zero(space_.device());
  Matrix6 block = stiffness_;
  for (int k = 0; k < count(); ++k) {
    system_.plastic.soften<float>(
        {.x = shape(k), .uniform_strain = load_.releases[k].unit.strain, .out = columns.system(k)});
    const Vector6 relief = system_.plastic.last_integral();
    for (int j = 0; j <= k; ++j) {
      block[k][j] -= plasticity::work(relief, load_.releases[j].unit.strain) +
                     dot(space_, shape(j).read_only(), columns.system(k).read_only());
      block[j][k] = block[k][j];
    }
  }
  std::array<bool, 6> used = resisted_;
  tangent_compliance_ = invert_used(block, 0, used);
  system_.tangent.set_compliance(tangent_compliance_);

  const Vector6 alone = plasticity::times(tangent_compliance_, unbalance);
  for (int k = 0; k < count(); ++k)
    add_scaled(space_.device(), alone[k], columns.system(k).read_only(), residual);
  keep_free(space_, residual);
  return plasticity::work(unbalance, alone);
}

Vector6 Releases::expand(const Vector6& unbalance, ConstVector<double, dofs> correction) const {
  Vector6 left = unbalance;
  for (int k = 0; k < count(); ++k)
    left[k] += dot(space_, system_.tangent.columns().system(k).read_only(), correction);
  return plasticity::times(tangent_compliance_, left);
}

void Releases::move(const Vector6& amounts, const Vector& u) const {
  for (int k = 0; k < count(); ++k) add_scaled(space_.device(), amounts[k], shape(k).read_only(), u);
}

}  // namespace feconv
