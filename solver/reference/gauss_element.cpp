#include "solver/reference/gauss_element.hpp"

#include <Eigen/Cholesky>
#include <numbers>

namespace feconv {
namespace {

double side_of(int corner, int axis) { return (corner >> axis & 1) == 0 ? -1.0 : 1.0; }

/// From -1 to 1 across the voxel.
double coordinate(int point, int axis) { return side_of(point, axis) * std::numbers::inv_sqrt3; }

/// The 24 strain fields of Simo and Rifai's enhanced element, at a Gauss point. They are all that the
/// stresses of Pian and Tong's do no work on, so in a box the two elements are the same.
Eigen::MatrixXd enhanced_strains(int point) {
  Eigen::MatrixXd fields = Eigen::MatrixXd::Zero(6, 24);
  int column = 0;
  for (int axis = 0; axis < 3; ++axis) {
    for (int other = 0; other < 3; ++other) fields(voigt(axis, other), column++) = coordinate(point, axis);
    for (int component = 0; component < 6; ++component) {
      if (component != axis)
        fields(component, column++) = coordinate(point, (axis + 1) % 3) * coordinate(point, (axis + 2) % 3);
    }
  }
  return fields;
}

}  // namespace

GaussElement::GaussElement(const Matrix6& stiffness, const Vector3& spacing, Formulation formulation,
                           int components)
    : stiffness_(to_eigen(stiffness)), weight_(spacing[0] * spacing[1] * spacing[2] / 8) {
  for (int point = 0; point < 8; ++point) {
    strains_[point].setZero();
    for (int corner = 0; corner < 8; ++corner) {
      const auto shape = [&](int axis) { return (1 + side_of(corner, axis) * coordinate(point, axis)) / 2; };
      for (int axis = 0; axis < 3; ++axis) {
        const double slope =
            side_of(corner, axis) / spacing[axis] * shape((axis + 1) % 3) * shape((axis + 2) % 3);
        for (int c = 0; c < components; ++c)
          strains_[point](strain_index(components, c, axis), components * corner + c) = slope;
      }
    }
  }
  if (formulation == Formulation::bbar) take_mean_dilatation();
  if (formulation == Formulation::hybrid) enhance_strains();
}

// Hughes's B-bar.
void GaussElement::take_mean_dilatation() {
  const ElementVector mean = volume_gradient() / (8 * weight_);
  for (auto& strain : strains_) {
    for (int k = 0; k < 24; ++k) {
      const double change = (mean[k] - strain(0, k) - strain(1, k) - strain(2, k)) / 3;
      for (int i = 0; i < 3; ++i) strain(i, k) += change;
    }
  }
}

// Static condensation: under any displacement, the enhanced strains take the amounts of least energy.
void GaussElement::enhance_strains() {
  Eigen::MatrixXd own = Eigen::MatrixXd::Zero(24, 24);
  Eigen::MatrixXd coupling = own;
  for (int point = 0; point < 8; ++point) {
    const Eigen::MatrixXd fields = enhanced_strains(point);
    const Eigen::MatrixXd stresses = stiffness_.lazyProduct(fields).transpose();
    own += stresses.lazyProduct(fields);
    coupling += stresses.lazyProduct(strains_[point]);
  }
  // A stiffness may be only semidefinite.
  own.diagonal().array() += 1e-15 * own.diagonal().maxCoeff();
  const Eigen::LDLT<Eigen::MatrixXd> factors(own);
  for (int k = 0; k < 24; ++k) {
    const Eigen::VectorXd column = coupling.col(k);
    coupling.col(k) = factors.solve(column).eval();
  }
  for (int point = 0; point < 8; ++point) strains_[point] -= enhanced_strains(point).lazyProduct(coupling);
}

ElementVector GaussElement::forces(const ElementVector& u, const Vector6& uniform) const {
  ElementVector sum = ElementVector::Zero();
  for (const auto& matrix : strains_) {
    const Strain strain = matrix.lazyProduct(u) + Strain(uniform.data());
    const Strain stress = stiffness_.lazyProduct(strain);
    sum += matrix.transpose().lazyProduct(stress);
  }
  return weight_ * sum;
}

double GaussElement::twice_energy(const ElementVector& u, const Vector6& uniform) const {
  double sum = 0;
  for (const auto& matrix : strains_) {
    const Strain strain = matrix.lazyProduct(u) + Strain(uniform.data());
    sum += strain.dot(stiffness_.lazyProduct(strain));
  }
  return weight_ * sum;
}

ElementMatrix GaussElement::matrix() const {
  ElementMatrix entries;
  for (int column = 0; column < 24; ++column) {
    const ElementVector held = forces(ElementVector::Unit(column), {});
    for (int row = column; row < 24; ++row) entries(row, column) = entries(column, row) = held[row];
  }
  return entries;
}

ElementVector GaussElement::volume_gradient() const {
  ElementVector sum = ElementVector::Zero();
  for (const auto& strain : strains_) {
    for (int k = 0; k < 24; ++k) sum[k] += weight_ * (strain(0, k) + strain(1, k) + strain(2, k));
  }
  return sum;
}

}  // namespace feconv
