#include "solver/analyses/nullspace/null_space.hpp"

#include <algorithm>

#include "meshes/connectivity/node_runs.hpp"
#include "solver/analyses/nullspace/free_bodies.hpp"
#include "solver/analyses/nullspace/resultants.hpp"

namespace feconv::analyses {
namespace {

/// Applies constraints to the groups' spaces of rigid motions. For a group that ranks share, it records those
/// that removed a motion, six at most, and `agree_with_other_ranks` applies them on the other ranks too.
class GroupConstraints {
 public:
  GroupConstraints(const Grouping& groups, std::vector<MotionSpace>& spaces)
      : shared_(&groups.shared), spaces_(&spaces) {}

  void hold(Index group, const Index3& node, std::uint8_t components) {
    for (int c = 0; c < 3; ++c) {
      if (has_component(components, c)) impose(group, {node, c});
    }
  }

  void repeat(Index group, const Index3& period) { impose(group, {period, Constraint::repeats}); }

  void agree_with_other_ranks() {
    for (const auto& [group, constraint] : shared_->all_gather(std::move(for_other_ranks_)))
      constraint.narrow((*spaces_)[group]);
  }

 private:
  struct Constraint {
    /// A value of `component` that marks a periodicity constraint, whose `point` is the period.
    static constexpr int repeats = -1;
    Index3 point{};
    int component = 0;

    bool narrow(MotionSpace& space) const {
      return component == repeats ? space.repeat(point) : space.hold(point, component);
    }
  };

  void impose(Index group, const Constraint& constraint) {
    if (constraint.narrow((*spaces_)[group]) && shared_->find(group))
      for_other_ranks_.push_back({group, constraint});
  }

  const SharedGroups* shared_;
  std::vector<MotionSpace>* spaces_;
  std::vector<GroupValue<Constraint>> for_other_ranks_;
};

/// The rigid motions of each group that its Dirichlet conditions and its periods leave free.
std::vector<MotionSpace> supported_motions(const Specimen& specimen, const Grouping& groups,
                                           const Supports& supports, const Contacts& contacts) {
  const VoxelRuns& solid = specimen.solid();
  std::vector<MotionSpace> spaces(groups.count(), MotionSpace(specimen.model().physics));
  for (Index group = 0; group < groups.count(); ++group) {
    for (const CellShift& period : groups.periods[group])
      spaces[group].repeat(period.moved({}, solid.size()));
  }
  GroupConstraints constraints(groups, spaces);
  contacts.for_each([&](const NodeSpan& span, Index entry) {
    const Index group = groups.group[span.section];
    if (spaces[group].empty()) return;
    const Index3 start = unwrapped_start(solid, groups, span);
    const std::uint8_t* held = &supports.held[entry];
    for (Index i = 0; i < span.length; ++i) {
      // A rigid motion is linear along the span, so a node between two with the same constraints adds none.
      const bool implied = i > 0 && i + 1 < span.length && held[i - 1] == held[i] && held[i + 1] == held[i];
      if (!implied) constraints.hold(group, {start[0] + i, start[1], start[2]}, held[i]);
    }
  });
  constraints.agree_with_other_ranks();
  return spaces;
}

/// Groups the sections into bodies.
Grouping join_at_hinges(const VoxelRuns& solid, const Grouping& pieces, const std::vector<Hinge>& hinges) {
  std::vector<Joint> joints = period_joints(pieces);
  for (const auto& [a, b] : hinges) {
    joints.push_back({pieces.group[a.section], pieces.group[b.section],
                      shift_in_group(pieces, a) - shift_in_group(pieces, b)});
  }
  return join_across_ranks(solid,
                           regroup({pieces.group, pieces.shift}, group_members(pieces.count(), joints)));
}

/// Constrains each piece as if all other pieces were fixed, by holding both ends of each of its hinges.
void pin_hinges(const VoxelRuns& solid, const Grouping& pieces, const std::vector<Hinge>& hinges,
                std::vector<MotionSpace>& spaces) {
  GroupConstraints constraints(pieces, spaces);
  for (const auto& [a, b] : hinges) {
    if (pieces.group[a.section] == pieces.group[b.section]) {
      const CellShift period = shift_in_group(pieces, a) - shift_in_group(pieces, b);
      constraints.repeat(pieces.group[a.section], period.moved({}, solid.size()));
      continue;
    }
    for (const NodeSpan& side : {a, b}) {
      const Index3 start = unwrapped_start(solid, pieces, side);
      for (const Index x : {start[0], start[0] + side.length - 1}) {
        constraints.hold(pieces.group[side.section], {x, start[1], start[2]}, all_components);
      }
    }
  }
  constraints.agree_with_other_ranks();
}

/// Reduces a basis of motions to those on which `load` does no work, by one step of Gaussian elimination.
void eliminate_work(std::vector<RigidMotion>& motions, const Resultant& load, const Model& model) {
  const double diagonal = norm(position_of(model.size, model.spacing));
  const auto pivot = std::ranges::max_element(motions, {}, [&](const RigidMotion& motion) {
    return std::abs(load.work(motion, model)) / (norm(motion.translation) + diagonal * norm(motion.rotation));
  });
  if (pivot == motions.end() || load.work(*pivot, model) == 0) return;
  const RigidMotion unit = 1 / load.work(*pivot, model) * *pivot;
  motions.erase(pivot);
  for (RigidMotion& motion : motions) motion = motion + -load.work(motion, model) * unit;
}

/// For each body, its free motions that change the volume of no sealed pore.
std::vector<std::vector<RigidMotion>> unresisted_motions(const Specimen& specimen, const Supports& supports,
                                                         const NullSpace& null_space) {
  const PoreResultants pores =
      pore_resultants(specimen, supports, null_space.bodies, null_space.body_motions);
  std::vector<std::vector<RigidMotion>> motions(null_space.bodies.count());
  for (Index body = 0; body < null_space.bodies.count(); ++body) {
    motions[body] = null_space.body_motions[body].motions(specimen.model().spacing);
    const auto found = pores.find(global_key(null_space.bodies, body));
    if (found == pores.end()) continue;
    for (const PoreResultant& pore : found->second)
      eliminate_work(motions[body], pore.load, specimen.model());
  }
  return motions;
}

}  // namespace

bool none_can_move(const Communicator& ranks, const std::vector<MotionSpace>& spaces) {
  return ranks.all(std::ranges::all_of(spaces, &MotionSpace::empty));
}

NullSpace find_null_space(const Specimen& specimen, const Supports& supports) {
  const VoxelRuns& solid = specimen.solid();
  const Contacts contacts = find_contacts(solid, supports.nodes);
  NullSpace null_space{.supported_motions =
                           supported_motions(specimen, specimen.pieces(), supports, contacts)};
  if (none_can_move(specimen.ranks(), null_space.supported_motions)) return {};

  // A piece that cannot move holds its whole body still, so a hinge between two such pieces changes nothing.
  std::vector<bool> movable;
  for (const MotionSpace& space : null_space.supported_motions) movable.push_back(!space.empty());
  const NodeCover cover = cover_nodes(solid, specimen.pieces(), movable);
  null_space.hinges = cover.hinges;
  null_space.piece_motions = null_space.supported_motions;
  pin_hinges(solid, specimen.pieces(), cover.hinges, null_space.piece_motions);
  null_space.bodies = join_at_hinges(solid, specimen.pieces(), cover.hinges);
  null_space.body_motions = supported_motions(specimen, null_space.bodies, supports, contacts);
  null_space.free_bodies = describe_free_bodies(specimen, cover, null_space.bodies,
                                                unresisted_motions(specimen, supports, null_space));
  return null_space;
}

}  // namespace feconv::analyses
