// The voxels that a StiffnessWindow leaves an element, on the host.
#pragma once

#include <algorithm>

#include "solver/model/model.hpp"

namespace feconv {

class HostWindow {
 public:
  /// `least` is a modulus in the user's units. The model must outlast it.
  HostWindow(const Model& model, double least) : model_(model), least_(least), moduli_(model.phases.size()) {
    std::ranges::transform(model.phases, moduli_.begin(), &Phase::largest_modulus);
  }

  /// By the voxel's index in the slab.
  [[nodiscard]] bool has(Index voxel) const {
    const auto phase = [&](const auto& phases) -> std::size_t { return phases[voxel]; };
    const double factor = model_.modulus_of_voxel.empty() ? 1 : model_.modulus_of_voxel[voxel];
    const double modulus = factor * moduli_[std::visit(phase, model_.phase_of_voxel)];
    return modulus > 0 && modulus >= least_;
  }

 private:
  const Model& model_;
  double least_;
  std::vector<double> moduli_;
};

}  // namespace feconv
