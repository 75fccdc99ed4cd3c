// At a high contrast, the voxels fall into a stiff set and a soft one, which get a hierarchy each.
#pragma once

#include "solver/multigrid/agglomerates.hpp"
#include "solver/multigrid/voxel_galerkin.hpp"

namespace feconv {

/// The voxels that are at least so stiff, over the stiffest, as to lie in the upper half of the contrast.
inline double stiff_threshold(const DeviceModel& model) { return 1 / std::sqrt(model.contrast()); }

/// Whether no piece of the stiff set has half of its voxels. It then consists of grains in a soft matrix,
/// and otherwise it is a frame with soft pores. All ranks call it.
bool stiff_set_is_dispersed(const DeviceModel& on_device);

/// The nodes that touch a stiff voxel, and what the soft voxels do to them. All ranks call its members.
template <int n>
class StiffNodes {
 public:
  static constexpr double bytes_a_node = n * sizeof(float) + 1;

  explicit StiffNodes(const DeviceModel& model);

  /// How the soft voxels resist a translation of the stiff nodes, if their own nodes stay in place.
  [[nodiscard]] NodeSprings<n> springs() const { return springs_; }

  /// Takes the stiff nodes from the agglomerates that own them, so that no correction reaches them.
  void disown(Buffer<Agglomerate>& agglomerates) const;

 private:
  const DeviceModel& model_;
  OwnedVector<float, n> springs_;
  /// By the nodes' offsets.
  Buffer<std::uint8_t> is_stiff_;
};

/// Counts the nodes at which stiff voxels meet that no face there joins. All ranks call it.
double hinges_a_stiff_voxel(Reduction& reduction, const DeviceModel& model);

/// Over the stiffest voxel. All ranks call it.
double mean_soft_stiffness(Reduction& reduction, const DeviceModel& model);

}  // namespace feconv
