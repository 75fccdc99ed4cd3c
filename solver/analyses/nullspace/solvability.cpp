// The solvability condition of a singular system: the load must do no work on any motion in the null space.
//
// Forces and moments are summed on each section, and then on each body and each piece. The work of that
// resultant is tested against every rigid motion that the body or the piece has free. What passes
// is tested against the motions of several pieces together.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "kernels/errors.hpp"
#include "meshes/connectivity/node_runs.hpp"
#include "solver/analyses/nullspace/linkage.hpp"
#include "solver/analyses/specimen/slabs.hpp"

namespace feconv::analyses {
namespace {

struct DrivenMotion {
  RigidMotion motion;
  Resultant load;
};

/// The first free motion on which the load does work, among the groups that this rank owns.
std::optional<DrivenMotion> find_driven_motion(const Model& model, const Grouping& groups,
                                               const std::vector<MotionSpace>& spaces,
                                               const std::vector<Resultant>& on_section) {
  const std::vector<Resultant> on_group = group_loads(model, groups, on_section);
  for (Index group = 0; group < groups.count(); ++group) {
    if (!groups.shared.owns(group)) continue;
    const Resultant& load = on_group[group];
    for (const RigidMotion& motion : spaces[group].motions(model.spacing)) {
      if (load.work(motion, model) != 0) return {{motion, load}};
    }
  }
  return {};
}

int largest_component(const Vector3& v) {
  return static_cast<int>(std::ranges::max_element(v, {}, [](double x) { return std::abs(x); }) - v.begin());
}

std::string describe_piece(Index loaded_node, const Model& model) {
  const Index3 node = point_at(loaded_node, model.nodes());
  return fmt::format("the piece of {} at node [{}, {}, {}]",
                     model.physics == Physics::conduction ? "conductor" : "solid", node[0], node[1], node[2]);
}

std::string describe_motion(const DrivenMotion& driven, const Model& model) {
  const auto& [translation, rotation] = driven.motion;
  const std::string piece = describe_piece(driven.load.node, model);
  if (rotation != Vector3{})
    return fmt::format("turn {} about {}", piece, axis_name(largest_component(rotation)));
  const int axis = largest_component(translation);
  return fmt::format("move {} along {}, with a net force of {:.6g}", piece, axis_name(axis),
                     driven.load.force[axis]);
}

void require_no_piece_driven(const Specimen& specimen, const NullSpace& null_space,
                             const std::vector<Resultant>& on_section) {
  const Model& model = specimen.model();
  if (const auto driven = first_found(
          model.ranks, find_driven_motion(model, null_space.bodies, null_space.body_motions, on_section))) {
    throw InputError(
        fmt::format("Nothing resists the load: it would {}. Add a support that stops this rigid motion, or "
                    "balance the forces.",
                    describe_motion(*driven, model)));
  }
  if (const auto driven = first_found(
          model.ranks, find_driven_motion(model, specimen.pieces(), null_space.piece_motions, on_section))) {
    throw InputError(
        fmt::format("Nothing resists the load: it would {}. That piece hangs on the rest by an edge or a "
                    "corner only, as on a hinge. Support it, or let 'islands: remove' take it out.",
                    describe_motion(*driven, model)));
  }
}

/// Edges and corners conduct, so only whole bodies need a way out for what flows in.
void require_flows_balanced(const Model& model, const NullSpace& null_space,
                            const std::vector<Resultant>& on_section) {
  const auto driven = first_found(
      model.ranks, find_driven_motion(model, null_space.bodies, null_space.body_motions, on_section));
  if (!driven) return;
  throw InputError(
      fmt::format("There is no steady state: a net {:.6g} flows into {}, and no condition gives that piece a "
                  "temperature. Add one, or balance the flows.",
                  driven->load.force[0], describe_piece(driven->load.node, model)));
}

}  // namespace

void require_resisted(const Specimen& specimen, const Supports& supports, const NullSpace& null_space,
                      const Load& load) {
  const Model& model = specimen.model();
  if (none_can_move(model.ranks, null_space.supported_motions)) return;
  const std::vector<Resultant> on_section = section_loads(specimen, load);
  if (model.physics == Physics::conduction) return require_flows_balanced(model, null_space, on_section);
  // A sealed pore may resist what no support does, which only the test for linkages allows for.
  const bool sealed = model.ranks.any(std::ranges::any_of(supports.sealed, std::identity()));
  if (!sealed) require_no_piece_driven(specimen, null_space, on_section);
  const std::optional<Index> node = find_driven_linkage(specimen, supports, null_space, on_section);
  if (!node) return;
  throw InputError(fmt::format(
      "Nothing resists the load: it would move {}, which {}. Support that piece, or join it to the rest by "
      "whole faces.",
      describe_piece(*node, model),
      sealed
          ? "neither its supports, nor its hinges, nor the fluid hold"
          : "is part of a linkage: pieces that share only edges or corners, and turn on them as on hinges"));
}

}  // namespace feconv::analyses
