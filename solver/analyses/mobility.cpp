#include "solver/analyses/mobility.hpp"

#include <algorithm>

#include "meshes/node_runs.hpp"
#include "solver/analyses/free_bodies.hpp"
#include "solver/analyses/support_set.hpp"

namespace feconv::analyses {
namespace {

void hold_components(MotionSpace& space, const Index3& node, std::uint8_t components) {
  for (int c = 0; c < 3; ++c) {
    if (has_component(components, c)) space.hold(node, c);
  }
}

/// What the supports and the periodic wrap leave each group free to do.
std::vector<MotionSpace> supported_motions(const VoxelRuns& solid, const Grouping& groups,
                                           const Supports& supports,
                                           const std::vector<NodeContact>& contacts) {
  std::vector<MotionSpace> spaces(groups.count());
  for (Index group = 0; group < groups.count(); ++group) {
    for (const CellShift& period : groups.periods[group])
      spaces[group].repeat(period.moved({}, solid.size()));
  }
  for (const auto& [span, entry] : contacts) {
    MotionSpace& space = spaces[groups.group[span.patch]];
    if (space.empty()) continue;
    const Index3 start = unwrapped_start(solid, groups, span);
    const std::uint8_t* held = &supports.held[entry];
    for (Index i = 0; i < span.length; ++i) {
      const bool implied = i > 0 && i + 1 < span.length && held[i - 1] == held[i] && held[i + 1] == held[i];
      if (!implied) hold_components(space, {start[0] + i, start[1], start[2]}, held[i]);
    }
  }
  return spaces;
}

Grouping join_at_hinges(const Grouping& pieces, const std::vector<Hinge>& hinges) {
  std::vector<Joint> joints;
  for (Index piece = 0; piece < pieces.count(); ++piece) {
    for (const CellShift& period : pieces.periods[piece]) joints.push_back({piece, piece, period});
  }
  for (const auto& [a, b] : hinges) {
    joints.push_back({pieces.group[a.patch], pieces.group[b.patch],
                      shift_in_group(pieces, a) - shift_in_group(pieces, b)});
  }
  Grouping joined = group_members(pieces.count(), joints);
  Grouping bodies{pieces.group, pieces.shift, std::move(joined.periods)};
  for (std::size_t patch = 0; patch < pieces.group.size(); ++patch) {
    const Index piece = pieces.group[patch];
    if (piece < 0) continue;
    bodies.group[patch] = joined.group[piece];
    bodies.shift[patch] = pieces.shift[patch] + joined.shift[piece];
  }
  return bodies;
}

void pin_hinges(const VoxelRuns& solid, const Grouping& pieces, const std::vector<Hinge>& hinges,
                std::vector<MotionSpace>& spaces) {
  for (const auto& [a, b] : hinges) {
    if (pieces.group[a.patch] == pieces.group[b.patch]) {
      const CellShift period = shift_in_group(pieces, a) - shift_in_group(pieces, b);
      spaces[pieces.group[a.patch]].repeat(period.moved({}, solid.size()));
      continue;
    }
    for (const NodeSpan& side : {a, b}) {
      const Index3 start = unwrapped_start(solid, pieces, side);
      for (const Index x : {start[0], start[0] + side.length - 1}) {
        hold_components(spaces[pieces.group[side.patch]], {x, start[1], start[2]}, all_components);
      }
    }
  }
}

}  // namespace

Mobility find_mobility(const Specimen& specimen, const Supports& supports) {
  const VoxelRuns& solid = specimen.solid();
  const std::vector<NodeContact> contacts = find_contacts(solid, supports.nodes);
  Mobility mobility{.piece_motions = supported_motions(solid, specimen.pieces(), supports, contacts)};
  if (std::ranges::all_of(mobility.piece_motions, &MotionSpace::empty)) return {};

  const NodeCover cover = cover_nodes(solid, specimen.pieces());
  pin_hinges(solid, specimen.pieces(), cover.hinges, mobility.piece_motions);
  mobility.bodies = join_at_hinges(specimen.pieces(), cover.hinges);
  mobility.body_motions = supported_motions(solid, mobility.bodies, supports, contacts);
  mobility.free_bodies = describe_free_bodies(specimen, cover, mobility.bodies, mobility.body_motions);
  return mobility;
}

}  // namespace feconv::analyses
