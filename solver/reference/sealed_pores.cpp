#include "solver/reference/sealed_pores.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "solver/reference/assembly.hpp"

namespace feconv {
namespace {

/// The voxel behind a face, or none outside the box.
std::optional<Index> voxel_behind(const Model& model, Index voxel, int axis, int side) {
  const Index3& size = model.size;
  Index3 at{voxel % size[0], voxel / size[0] % size[1], voxel / (size[0] * size[1])};
  at[axis] += 2 * side - 1;
  if (!model.periodic[axis] && (at[axis] < 0 || at[axis] == size[axis])) return {};
  at[axis] = (at[axis] + size[axis]) % size[axis];
  return flat_index(at, size);
}

bool face_is_held(const Model& model, const Supports& supports, Index voxel, int axis, int side) {
  const std::array<Index, 8> nodes = voxel_nodes(model, voxel);
  for (int corner = 0; corner < 8; ++corner) {
    if ((corner >> axis & 1) != side) continue;
    const auto entry = std::ranges::lower_bound(supports.nodes, nodes[corner]);
    if (entry == supports.nodes.end() || *entry != nodes[corner] ||
        !has_component(supports.held[entry - supports.nodes.begin()], axis))
      return false;
  }
  return true;
}

/// Floods the pore that holds the voxel `seed`. Returns its voxels, or none if the fluid can leave it.
std::vector<Index> flood_pore(const Model& model, const Supports& supports, Index seed,
                              std::vector<bool>& reached) {
  std::vector<Index> voxels{seed};
  reached[seed] = true;
  bool sealed = true;
  for (std::size_t next = 0; next < voxels.size(); ++next) {
    for (int face = 0; face < 6; ++face) {
      const std::optional<Index> behind = voxel_behind(model, voxels[next], face / 2, face % 2);
      if (behind && voxel_phase(model, *behind).is_fluid()) {
        if (!reached[*behind]) voxels.push_back(*behind);
        reached[*behind] = true;
      } else if (!behind || !voxel_phase(model, *behind).is_solid()) {
        sealed = sealed && face_is_held(model, supports, voxels[next], face / 2, face % 2);
      }
    }
  }
  return sealed ? voxels : std::vector<Index>{};
}

}  // namespace

SealedPores::SealedPores(const Model& model, const Supports& supports) {
  std::vector<std::vector<Index>> pores;
  std::vector<bool> reached(product(model.size));
  for (Index voxel = 0; voxel < product(model.size); ++voxel) {
    if (reached[voxel] || !voxel_phase(model, voxel).is_fluid()) continue;
    pores.push_back(flood_pore(model, supports, voxel, reached));
    if (pores.back().empty()) pores.pop_back();
  }

  const double volume = model.spacing[0] * model.spacing[1] * model.spacing[2];
  const ElementVector gradient = GaussElement({}, model.spacing, Formulation::full).volume_gradient();
  const double rounding = 1e-9 * gradient.cwiseAbs().minCoeff();
  gradients_.resize(model.components() * product(model.nodes()), std::ssize(pores));
  compliances_ = volumes_ = expansions_ = Eigen::VectorXd::Zero(std::ssize(pores));
  for (Index pore = 0; pore < std::ssize(pores); ++pore) {
    std::map<Index, double> column;
    for (const Index voxel : pores[pore]) {
      const Phase& phase = voxel_phase(model, voxel);
      volumes_[pore] += volume;
      compliances_[pore] += volume / phase.stiffness[0][0];
      expansions_[pore] += volume * (phase.expansion[0] + phase.expansion[1] + phase.expansion[2]);
      const std::array<Index, 8> nodes = voxel_nodes(model, voxel);
      for (int k = 0; k < 24; ++k) column[3 * nodes[k / 3] + k % 3] += gradient[k];
    }
    gradients_.startVec(pore);
    for (const auto& [unknown, value] : column) {
      if (std::abs(value) > rounding) gradients_.insertBack(unknown, pore) = value;
    }
  }
  gradients_.finalize();
}

Eigen::VectorXd SealedPores::pressures(const Vector6& strain, double temperature_change,
                                       const Eigen::VectorXd& unknowns) const {
  const Eigen::VectorXd gained = gradients_.transpose() * unknowns;
  return (temperature_change * expansions_ - (strain[0] + strain[1] + strain[2]) * volumes_ - gained)
      .cwiseQuotient(compliances_);
}

Eigen::VectorXd SealedPores::forces(const Load& load, const Eigen::VectorXd& unknowns) const {
  return gradients_ * pressures(load.strain, load.temperature_change, unknowns);
}

double SealedPores::twice_energy(const Vector6& strain, double temperature_change,
                                 const Eigen::VectorXd& unknowns) const {
  return pressures(strain, temperature_change, unknowns).cwiseAbs2().dot(compliances_);
}

}  // namespace feconv
