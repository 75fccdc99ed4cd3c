#include "meshes/connectivity/pieces.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/runtime/portable.hpp"
#include "meshes/connectivity/parallel_lists.hpp"

namespace feconv {
namespace {

/// Union-find in which each member also knows its shift from its parent. A parent comes before its children.
struct ShiftForest {
  std::vector<Index> parent;
  std::vector<CellShift> shift;

  explicit ShiftForest(Index count) : parent(count), shift(count) {
    std::iota(parent.begin(), parent.end(), 0);
  }

  std::pair<Index, CellShift> root_of(Index member) {
    CellShift total;
    while (parent[member] != member) {
      shift[member] = shift[member] + shift[parent[member]];
      parent[member] = parent[parent[member]];
      total = total + shift[member];
      member = parent[member];
    }
    return {member, total};
  }

  /// Returns the total shift around the cycle that the joint closes, or zero if it closes none.
  CellShift join(const Joint& joint) {
    const auto [root_a, shift_a] = root_of(joint.a);
    const auto [root_b, shift_b] = root_of(joint.b);
    const CellShift between_roots = shift_a + joint.shift - shift_b;
    if (root_a == root_b) return between_roots;
    const Index child = std::max(root_a, root_b);
    parent[child] = std::min(root_a, root_b);
    shift[child] = child == root_b ? between_roots : CellShift{} - between_roots;
    return {};
  }
};

/// Whether a shift leads out of the line or the plane that some periods span.
bool is_independent(const std::vector<CellShift>& periods, const CellShift& shift) {
  if (periods.empty() || periods.size() == 3) return periods.empty();
  const auto steps = [](const CellShift& of) {
    return Vector3{1.0 * of.steps[0], 1.0 * of.steps[1], 1.0 * of.steps[2]};
  };
  const Vector3 normal = cross(steps(periods[0]), steps(shift));
  if (periods.size() == 1) return normal != Vector3{};
  return std::inner_product(normal.begin(), normal.end(), periods[1].steps.begin(), 0.0) != 0;
}

/// Adds the joints from the sections of layer z to those of the next layer, and to each other across the
/// periodic wrap in x and y.
void add_face_joints(const VoxelRuns& voxels, Index z, std::vector<Joint>& joints) {
  const Index3& size = voxels.size();
  const Periodic& periodic = voxels.periodic();
  // Two sections mostly touch in many rows, and one joint says all.
  const Index first_section = voxels.first_section(z);
  std::vector<Joint> latest(voxels.first_section(z + 1) - first_section, Joint{.a = -1});
  const auto joiner = [&](CellShift shift) {
    return [&, shift](const VoxelRun& a, const VoxelRun& b) {
      const Joint joint{a.section, b.section, shift};
      if (std::exchange(latest[a.section - first_section], joint) != joint) joints.push_back(joint);
    };
  };
  const bool last = z + 1 == size[2];
  const Index next = last ? 0 : z + 1;
  for (Index y = 0; y < size[1] && (!last || periodic[2]) && voxels.holds_layer(next); ++y) {
    for_each_overlap(voxels.row(y, z), voxels.row(y, next), joiner({{0, 0, last ? 1 : 0}}));
  }
  if (periodic[1]) for_each_overlap(voxels.row(size[1] - 1, z), voxels.row(0, z), joiner({{0, 1, 0}}));
  for (Index y = 0; y < size[1] && periodic[0]; ++y) {
    const auto row = voxels.row(y, z);
    if (!row.empty() && row.front().begin == 0 && row.back().end == size[0]) {
      joiner({{1, 0, 0}})(row.back(), row.front());
    }
  }
}

}  // namespace

Grouping group_members(Index member_count, const std::vector<Joint>& joints) {
  ShiftForest forest(member_count);
  std::vector<std::pair<Index, CellShift>> loops;
  for (const Joint& joint : joints) {
    const CellShift loop = forest.join(joint);
    if (loop != CellShift{}) loops.emplace_back(joint.a, loop);
  }
  Grouping result{.group = std::move(forest.parent), .shift = std::move(forest.shift)};
  for (Index member = 0; member < member_count; ++member) {
    const Index parent = result.group[member];
    if (parent == member) {
      result.group[member] = result.count();
      result.periods.emplace_back();
    } else {
      result.group[member] = result.group[parent];
      result.shift[member] = result.shift[member] + result.shift[parent];
    }
  }
  for (const auto& [member, loop] : loops) {
    auto& periods = result.periods[result.group[member]];
    if (is_independent(periods, loop)) periods.push_back(loop);
  }
  return result;
}

std::vector<Joint> period_joints(const Grouping& groups) {
  std::vector<Joint> joints;
  for (Index group = 0; group < groups.count(); ++group) {
    for (const CellShift& period : groups.periods[group]) joints.push_back({group, group, period});
  }
  return joints;
}

Grouping regroup(Grouping members, Grouping groups) {
  for (std::size_t member = 0; member < members.group.size(); ++member) {
    const Index group = members.group[member];
    if (group < 0) continue;
    members.group[member] = groups.group[group];
    members.shift[member] = members.shift[member] + groups.shift[group];
  }
  return {std::move(members.group), std::move(members.shift), std::move(groups.periods),
          std::move(groups.shared)};
}

Grouping find_pieces(const VoxelRuns& voxels) {
  const auto joints = collect<Joint>(voxels.size()[2], [&](Index z, std::vector<Joint>& list) {
    if (voxels.holds_layer(z)) add_face_joints(voxels, z, list);
  });
  return join_across_ranks(voxels, group_members(voxels.section_count(), joints));
}

std::vector<Index> count_piece_voxels(const VoxelRuns& voxels, const Grouping& pieces) {
  std::vector<Index> counts(pieces.count());
  for (Index section = voxels.first_section(voxels.slab().begin);
       section < voxels.first_section(voxels.slab().end); ++section) {
    counts[pieces.group[section]] += voxels.section_voxels()[section];
  }
  pieces.shared.add_up(counts, std::plus<>());
  return counts;
}

std::vector<Interval> find_piece_spans(const VoxelRuns& voxels, const Grouping& pieces, int axis) {
  std::vector<Interval> spans(pieces.count());
  for (Index z = voxels.slab().begin; z < voxels.slab().end; ++z) {
    voxels.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      const std::array<Interval, 3> box{{{run.begin, run.end}, {y, y + 1}, {z, z + 1}}};
      Interval& span = spans[pieces.group[run.section]];
      span = spanning(span, box[axis]);
    });
  }
  pieces.shared.add_up(spans, spanning);
  return spans;
}

}  // namespace feconv
