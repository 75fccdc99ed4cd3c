#include "solver/analyses/specimen/voxel_labels.hpp"

#include <string_view>

#include "solver/analyses/specimen/voxel_sets.hpp"

namespace feconv::analyses {
namespace {

/// A rank's share of a voxel's label. The shares of all ranks add up to it.
Index share_of_label(const Model& model, Index3 at, LabelBy by) {
  for (int axis = 0; axis < 3; ++axis) {
    const Index count = model.size[axis];
    if (at[axis] >= 0 && at[axis] < count) continue;
    if (!model.periodic[axis]) return model.ranks.first() ? outside_box : 0;
    at[axis] = (at[axis] % count + count) % count;
  }
  if (!model.slab().holds(at[2])) return 0;
  const Phase& phase = phase_at(model, at);
  if (phase.young <= 0) return no_solid;
  if (by == LabelBy::material) return phase.material;
  // Each rank numbers its phases in its own way, so a grain is known by its stiffness.
  const std::string_view bytes(reinterpret_cast<const char*>(&phase.stiffness), sizeof(Matrix6));
  return static_cast<Index>(std::hash<std::string_view>{}(bytes) / 2);
}

}  // namespace

std::vector<Index> labels_at(const Model& model, const std::vector<Index3>& voxels, LabelBy by) {
  std::vector<Index> labels(voxels.size());
#pragma omp parallel for
  for (std::size_t k = 0; k < voxels.size(); ++k) labels[k] = share_of_label(model, voxels[k], by);
  model.ranks.add_up(labels);
  return labels;
}

}  // namespace feconv::analyses
