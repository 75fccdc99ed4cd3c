#include "solver/reference/plastic_laws.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/errors.hpp"
#include "solver/reference/gauss_element.hpp"

namespace feconv {
namespace {

double mises_of(const Eigen::Vector3d& principal) {
  return std::sqrt(1.5) * (principal.array() - principal.mean()).matrix().norm();
}

/// With the same direction of the deviator.
Eigen::Vector3d with_invariants(const Eigen::Vector3d& principal, double mean, double mises) {
  return mean + (principal.array() - principal.mean()) * (mises > 0 ? mises / mises_of(principal) : 0);
}

}  // namespace

ReferenceSolid::ReferenceSolid(const Matrix6& stiffness, double modulus, const std::optional<Plasticity>& law,
                               const GradedParameters& graded)
    : stiffness_(modulus * to_eigen(stiffness)), law_(law ? &*law : nullptr) {
  for (int k = 0; law && k < 2; ++k) {
    parameters_[k] = law->parameters[k].law ? std::max<double>(graded[k], 1e-12 * stiffness_(3, 3))
                                            : law->parameters[k].value;
  }
}

double ReferenceSolid::yield_stress(double accumulated) const {
  const std::vector<std::array<double, 2>>& curve = law_->curve;
  if (curve.empty()) return parameters_[0] + parameters_[1] * accumulated;
  const auto next =
      std::ranges::upper_bound(curve, accumulated, {}, [](const auto& point) { return point[0]; });
  if (next == curve.end()) return curve.back()[1];
  return std::lerp(next[-1][1], next[0][1], (accumulated - next[-1][0]) / (next[0][0] - next[-1][0]));
}

Eigen::Vector3d ReferenceSolid::onto_cylinder(const Eigen::Vector3d& trial, double accumulated) const {
  const double mises = mises_of(trial);
  double low = yield_stress(accumulated);
  double high = mises;
  if (high <= low) return trial;
  for (double middle = (low + high) / 2; low < middle && middle < high; middle = (low + high) / 2)
    (middle > yield_stress(accumulated + (mises - middle) / (3 * stiffness_(3, 3))) ? high : low) = middle;
  return with_invariants(trial, trial.mean(), low);
}

// With the mean stress over the root of the bulk modulus, and von Mises's over that of three shear moduli,
// the energy is the square of a plain distance. The cone is then the line through the two uniaxial strengths.
Eigen::Vector3d ReferenceSolid::onto_cone(const Eigen::Vector3d& trial) const {
  const Eigen::Array2d unit(std::sqrt(stiffness_.topLeftCorner<3, 3>().mean()),
                            std::sqrt(3 * stiffness_(3, 3)));
  const Eigen::Vector2d point = Eigen::Array2d(trial.mean(), mises_of(trial)) / unit;
  const Eigen::Vector2d pulled = Eigen::Array2d(parameters_[0] / 3, parameters_[0]) / unit;
  const Eigen::Vector2d pressed = Eigen::Array2d(-parameters_[1] / 3, parameters_[1]) / unit;
  const Eigen::Vector2d along = (pulled - pressed).normalized();
  if (along.x() * (point - pulled).y() <= along.y() * (point - pulled).x()) return trial;
  Eigen::Vector2d nearest = pulled + along.dot(point - pulled) * along;
  if (nearest.y() < 0) nearest = {pulled.x() - pulled.y() / along.y() * along.x(), 0};
  return with_invariants(trial, nearest.x() * unit.x(), nearest.y() * unit.y());
}

// The stresses ascend, so the nearest point is where one, two or all of these three faces meet.
Eigen::Vector3d ReferenceSolid::onto_pyramid(const Eigen::Vector3d& trial) const {
  const double pull = 1 / parameters_[0];
  const double press = -1 / parameters_[1];
  const Eigen::Matrix3d normals{{press, 0, pull}, {0, press, pull}, {press, pull, 0}};
  const Eigen::Vector3d excess = (normals * trial).array() - 1;
  if (excess.maxCoeff() <= 0) return trial;
  const Eigen::Matrix3d reliefs = stiffness_.topLeftCorner<3, 3>() * normals.transpose();
  const Eigen::Matrix3d coupling = normals * reliefs;
  Eigen::Vector3d best = trial;
  double least_energy = std::numeric_limits<double>::infinity();
  for (int active = 1; active < 8; ++active) {
    const Eigen::Vector3d mask(active & 1, active >> 1 & 1, active >> 2 & 1);
    Eigen::Matrix3d system = mask.asDiagonal() * coupling * mask.asDiagonal();
    system.diagonal() = coupling.diagonal();
    const Eigen::Vector3d flows = system.inverse() * mask.cwiseProduct(excess);
    const Eigen::Vector3d stress = trial - reliefs * flows;
    const double energy = flows.dot(coupling * flows);
    const bool admissible = pull * stress.maxCoeff() + press * stress.minCoeff() <=
                            1 + 1e-12 * (1 + excess.cwiseAbs().maxCoeff());
    if (!stress.allFinite() || !admissible || !(energy < least_energy)) continue;
    least_energy = energy;
    best = stress;
  }
  return best;
}

Voigt6 ReferenceSolid::stress_at(const Voigt6& elastic_strain, double accumulated) const {
  Voigt6 stress = stiffness_ * elastic_strain;
  if (law_ == nullptr) return stress;
  Eigen::Matrix3d tensor;
  for (int k = 0; k < 9; ++k) tensor(k / 3, k % 3) = stress[voigt(k / 3, k % 3)];
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> axes(tensor);
  Eigen::Vector3d principal = axes.eigenvalues();
  if (law_->model == "von_mises") {
    principal = onto_cylinder(principal, accumulated);
  } else if (law_->model == "drucker_prager") {
    principal = onto_cone(principal);
  } else if (law_->model == "mohr_coulomb") {
    principal = onto_pyramid(principal);
  } else {
    throw InputError("`validate: eigen` does not know the plastic model " + law_->model);
  }
  if (principal == axes.eigenvalues()) return stress;
  tensor = axes.eigenvectors() * principal.asDiagonal() * axes.eigenvectors().transpose();
  for (int k = 0; k < 9; ++k) stress[voigt(k / 3, k % 3)] = tensor(k / 3, k % 3);
  return stress;
}

SolidResponse ReferenceSolid::respond(const Voigt6& strain, const PlasticStrain& before) const {
  const Voigt6 elastic = strain - before.tensor;
  SolidResponse response{stress_at(elastic, before.accumulated), stiffness_, before};
  const Voigt6 relief = Voigt6(stiffness_ * elastic) - response.stress;
  if (relief.isZero(0)) return response;

  Voigt6 flow;
  flow << stiffness_.topLeftCorner<3, 3>().inverse() * relief.head<3>(), relief.tail<3>() / stiffness_(3, 3);
  response.after.tensor += flow;
  response.after.accumulated +=
      std::sqrt((2 * flow.head<3>().squaredNorm() + flow.tail<3>().squaredNorm()) / 3);
  const double step = 1e-7 * elastic.norm();
  Stiffness6 differences;
  for (int k = 0; k < 6; ++k) {
    const Voigt6 change = step * Voigt6::Unit(k);
    differences.col(k) =
        (stress_at(elastic + change, before.accumulated) - stress_at(elastic - change, before.accumulated)) /
        (2 * step);
  }
  // A little of the elastic stiffness keeps the matrix definite where a solid does not harden.
  response.tangent = (differences + differences.transpose()) / 2 + 1e-7 * stiffness_;
  return response;
}

}  // namespace feconv
