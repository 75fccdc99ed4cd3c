#include "solver/analyses/mobility.hpp"

#include <algorithm>

#include "meshes/node_runs.hpp"
#include "solver/analyses/support_set.hpp"

namespace feconv::analyses {
namespace {

CellShift shift_in_group(const Grouping& groups, const NodeSpan& span) {
  return groups.shift[span.patch] + span.wrap;
}

/// Where the span's first node lies when its group is laid out in one piece.
Index3 unwrapped_start(const VoxelRuns& solid, const Grouping& groups, const NodeSpan& span) {
  return shift_in_group(groups, span).moved(point_at(span.first_node, solid.nodes()), solid.size());
}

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

/// The sums over a body's nodes that give the inner product of two rigid motions about its centre.
struct NodeMoments {
  Index runs = 0;
  double count = 0;
  Vector3 first{};
  Matrix3 second{};

  [[nodiscard]] Vector3 centre() const { return (1 / count) * first; }

  /// Adds a run of `n` nodes whose middle lies at `middle` from the centre.
  void add_second(double n, const Vector3& middle, double spacing) {
    for (int i = 0; i < 3; ++i) second[i] = second[i] + (n * middle[i]) * middle;
    second[0][0] += spacing * spacing * n * (n * n - 1) / 12;
  }

  [[nodiscard]] double inner(const RigidMotion& a, const RigidMotion& b) const {
    double sum = count * dot(a.translation, b.translation);
    for (int i = 0; i < 3; ++i) {
      sum += second[i][i] * dot(a.rotation, b.rotation) - a.rotation[i] * dot(second[i], b.rotation);
    }
    return sum;
  }
};

std::vector<Vector6> orthonormal_motions(std::vector<RigidMotion> motions, const NodeMoments& moments) {
  std::vector<Vector6> result;
  for (RigidMotion& motion : motions) {
    motion.translation = motion.at(moments.centre());
    for (int pass = 0; pass < 2; ++pass) {  // The second makes up for the rounding of the first.
      for (std::size_t earlier = 0; earlier < result.size(); ++earlier) {
        const double overlap = moments.inner(motion, motions[earlier]);
        motion.translation = motion.translation - overlap * motions[earlier].translation;
        motion.rotation = motion.rotation - overlap * motions[earlier].rotation;
      }
    }
    const double scale = 1 / std::sqrt(moments.inner(motion, motion));
    motion = {scale * motion.translation, scale * motion.rotation};
    const auto& [t, w] = motion;
    result.push_back({t[0], t[1], t[2], w[0], w[1], w[2]});
  }
  return result;
}

std::vector<FreeBody> describe_free_bodies(const Specimen& specimen, const Mobility& mobility,
                                           const NodeCover& cover) {
  const Vector3& spacing = specimen.model().spacing;
  std::vector<FreeBody> bodies(mobility.bodies.count());
  std::vector<NodeMoments> moments(bodies.size());
  const auto for_each_free_span = [&](const auto& visit) {
    for (const auto& plane : cover.planes) {
      for (const NodeSpan& span : plane) {
        const Index body = mobility.bodies.group[span.patch];
        if (!mobility.body_motions[body].empty()) visit(body, span);
      }
    }
  };
  for_each_free_span([&](Index body, const NodeSpan&) { ++moments[body].runs; });
  for (std::size_t body = 0; body < bodies.size(); ++body) bodies[body].runs.reserve(moments[body].runs);
  const auto middle_of = [&](const NodeRun& run) {
    return run.position + 0.5 * position_of({run.length - 1, 0, 0}, spacing);
  };
  for_each_free_span([&](Index body, const NodeSpan& span) {
    const NodeRun run{span.first_node, span.length,
                      position_of(unwrapped_start(specimen.solid(), mobility.bodies, span), spacing)};
    bodies[body].runs.push_back(run);
    moments[body].count += span.length;
    moments[body].first = moments[body].first + span.length * middle_of(run);
  });
  for (std::size_t body = 0; body < bodies.size(); ++body) {
    if (bodies[body].runs.empty()) continue;
    const Vector3 centre = moments[body].centre();
    for (NodeRun& run : bodies[body].runs) {
      run.position = run.position - centre;
      moments[body].add_second(static_cast<double>(run.length), middle_of(run), spacing[0]);
    }
    bodies[body].motions = orthonormal_motions(mobility.body_motions[body].motions(spacing), moments[body]);
  }
  std::erase_if(bodies, [](const FreeBody& body) { return body.runs.empty(); });
  return bodies;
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
  mobility.free_bodies = describe_free_bodies(specimen, mobility, cover);
  return mobility;
}

}  // namespace feconv::analyses
