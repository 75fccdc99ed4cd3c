#include "solver/analyses/specimen/voxel_sets.hpp"

#include <numeric>

#include "meshes/connectivity/node_runs.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {

VoxelRuns voxels_with_phase(const Model& model, const std::function<bool(const Phase&)>& wanted) {
  std::vector<std::uint8_t> table(model.phases.size());
  std::ranges::transform(model.phases, table.begin(), wanted);
  // The usual choice needs no table, and is vectorised.
  const bool all_but_void = table[0] == 0 && std::ranges::count(table, 0) == 1;
  const auto filter = [&](Index first_voxel, std::span<std::uint8_t> chosen) {
    std::visit(
        [&](const auto& phases) {
          const std::span row(phases.data() + first_voxel, chosen.size());
          if (all_but_void) {
            std::ranges::transform(row, chosen.begin(), [](auto phase) { return phase != 0; });
          } else {
            std::ranges::transform(row, chosen.begin(), [&](auto phase) { return table[phase]; });
          }
        },
        model.phase_of_voxel);
  };
  return {{model.size, model.ranks}, model.periodic, filter};
}

std::vector<bool> pieces_touching(const ConnectedVoxels& set, std::span<const Index> nodes) {
  std::vector<bool> touching(set.pieces.count());
  find_contacts(set.voxels, nodes).for_each([&](const NodeSpan& span, Index) {
    touching[set.pieces.group[span.section]] = true;
  });
  set.pieces.shared.add_up(touching, std::logical_or<>());
  return touching;
}

bool joins(const ConnectedVoxels& set, std::span<const Index> first, std::span<const Index> second) {
  const std::vector<bool> on_first = pieces_touching(set, first);
  const std::vector<bool> on_second = pieces_touching(set, second);
  return set.voxels.ranks().any(std::inner_product(on_first.begin(), on_first.end(), on_second.begin(), false,
                                                   std::logical_or<>(), std::logical_and<>()));
}

std::vector<bool> are_corners(const VoxelRuns& voxels, std::span<const Index> nodes) {
  std::vector<bool> found(nodes.size());
  find_contacts(voxels, nodes).for_each([&](const NodeSpan& span, Index entry) {
    std::fill_n(found.begin() + entry, span.length, true);
  });
  return found;
}

std::vector<Index> corners_among(const VoxelRuns& voxels, std::span<const Index> nodes) {
  const std::vector<bool> kept = are_corners(voxels, nodes);
  std::vector<Index> corners;
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (kept[i]) corners.push_back(nodes[i]);
  }
  return corners;
}

Index count_voxels(const VoxelRuns& voxels) {
  std::vector<Index> counts(voxels.size()[2]);
  voxels.for_each_layer([&](Index z) {
    Index count = 0;
    voxels.for_each_in_plane(z, [&](const VoxelRun& run, Index) { count += run.length(); });
    counts[z] = count;
  });
  return voxels.ranks().sum(std::reduce(counts.begin(), counts.end()));
}

VoxelBox bounding_box(const VoxelRuns& voxels) {
  const auto merged = [](VoxelBox box, const VoxelBox& other) {
    for (int axis = 0; axis < 3; ++axis) {
      box.begin[axis] = std::min(box.begin[axis], other.begin[axis]);
      box.end[axis] = std::max(box.end[axis], other.end[axis]);
    }
    return box;
  };
  const VoxelBox none{voxels.size(), {}};
  std::vector<VoxelBox> boxes(voxels.size()[2], none);
  voxels.for_each_layer([&](Index z) {
    VoxelBox box = none;
    for (Index y = 0; y < voxels.size()[1]; ++y) {
      const auto row = voxels.row(y, z);
      if (!row.empty()) box = merged(box, {{row.front().begin, y, z}, {row.back().end, y + 1, z + 1}});
    }
    boxes[z] = box;
  });
  const VoxelBox box =
      voxels.ranks().reduce(std::accumulate(boxes.begin(), boxes.end(), none, merged), merged);
  return box.end == Index3{} ? VoxelBox{} : box;
}

Vector3 centroid_of(const VoxelRuns& voxels, const Vector3& spacing) {
  std::vector<Vector3> sums(voxels.size()[2]);
  voxels.for_each_layer([&](Index z) {
    Index3 twice_sum{};
    voxels.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      const Index3 twice_centre{run.begin + run.end, 2 * y + 1, 2 * z + 1};
      for (int axis = 0; axis < 3; ++axis) twice_sum[axis] += run.length() * twice_centre[axis];
    });
    sums[z] = position_of(twice_sum, spacing);
  });
  Vector3 total{};
  for (const Vector3& sum : sums) total = total + sum;
  voxels.ranks().add_up(total);
  return ratio(1, 2 * std::max<Index>(1, count_voxels(voxels))) * total;
}

Index global_key(const Grouping& groups, Index group) {
  const SharedGroups::Entry* shared = groups.shared.find(group);
  return shared ? shared->global_number
                : -1 - group * groups.shared.ranks.count() - groups.shared.ranks.rank();
}

const Phase& phase_at(const Model& model, const Index3& voxel) {
  const auto phase_of = [&](const auto& phases) -> Index { return phases[index_in_slab(model, voxel)]; };
  return model.phases[std::visit(phase_of, model.phase_of_voxel)];
}

double modulus_at(const Model& model, const Index3& voxel) {
  return model.modulus_of_voxel.empty() ? 1 : model.modulus_of_voxel[index_in_slab(model, voxel)];
}

}  // namespace feconv::analyses
