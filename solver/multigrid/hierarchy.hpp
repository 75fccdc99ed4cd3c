// The coarse levels under the voxels, with the way down to them and back.
#pragma once

#include "solver/multigrid/levels.hpp"
#include "solver/multigrid/transfer.hpp"
#include "solver/multigrid/voxel_galerkin.hpp"

namespace feconv {

template <class T, int n>
class Hierarchy {
 public:
  /// `first` is what coarsen_voxels made of the coarse space. The model must outlast it.
  Hierarchy(const DeviceModel& model, const VectorSpace<n>& space, const CoarseSpace& coarse_space,
            FirstCoarsening first, const NodeSprings<n>& springs = {})
      : device_(model.device()),
        level_(
            make_level<T, n>({space.reduction, space.systems, coarse_space.specks, most_visits(model.host())},
                             std::move(first.mesh),
                             integrate_agglomerates<n>(device_, {model.view(), coarse_space.window, springs},
                                                       first.agglomerates, elements_at_once<n>(space.stride)),
                             0)),
        transfer_(voxel_transfer<T, n>(model, std::move(first.agglomerates), level_->mesh())) {}

  [[nodiscard]] const CoarseMesh& first_mesh() const { return level_->mesh(); }

  void prepare(const CycleEffort& effort) { level_->prepare(effort); }

  /// Finds the coarse correction for a residual, and adds it to x.
  void correct(ConstVector<T, n> residual, NodalVector<T, n> x) {
    transfer_->restrict_to(residual, level_->rhs(x.systems), level_->scratch());
    level_->solve(x.systems);
    transfer_->interpolate(level_->solution(x.systems), x);
  }

  /// Takes the last correction out of x again.
  void retract(NodalVector<T, n> x) {
    const NodalVector<T, n> correction = level_->solution(x.systems);
    copy_scaled(device_, -1, ConstVector<T, n>(correction), correction);
    transfer_->interpolate(correction, x);
  }

 private:
  /// As many as the last level gets if all axes are halved together. Where they take turns, there are more
  /// levels.
  static double most_visits(const Model& model) {
    return static_cast<double>(std::ranges::max(model.size)) / brick_edge;
  }
  Device& device_;
  std::unique_ptr<Level<T, n>> level_;
  std::unique_ptr<Transfer<T, n>> transfer_;
};

}  // namespace feconv
