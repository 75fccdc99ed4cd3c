#include "solver/analyses/free_bodies.hpp"

#include <algorithm>
#include <unordered_map>

#include "meshes/parallel_lists.hpp"

namespace feconv::analyses {
namespace {

/// The sums over a set of nodes that give the inner product of two rigid motions about their centre.
struct NodeMoments {
  double count = 0;
  Vector3 centre{};
  /// Of the positions from the centre.
  Matrix3 second{};

  /// By the parallel-axis theorem, which loses no digits in a small body far from the origin.
  void add(const NodeMoments& other) {
    const Vector3 apart = other.centre - centre;
    const double share = other.count / (count + other.count);
    for (int i = 0; i < 3; ++i) second[i] = second[i] + other.second[i] + (count * share * apart[i]) * apart;
    centre = centre + share * apart;
    count += other.count;
  }

  [[nodiscard]] double inner(const RigidMotion& a, const RigidMotion& b) const {
    double sum = count * dot(a.translation, b.translation);
    for (int i = 0; i < 3; ++i) {
      sum += second[i][i] * dot(a.rotation, b.rotation) - a.rotation[i] * dot(second[i], b.rotation);
    }
    return sum;
  }
};

NodeMoments moments_of_run(const Vector3& start, double n, double spacing) {
  return {n, start + Vector3{spacing * (n - 1) / 2, 0, 0}, {{{spacing * spacing * n * (n * n - 1) / 12}}}};
}

std::vector<Vector6> orthonormal_motions(std::vector<RigidMotion> motions, const NodeMoments& moments) {
  std::vector<Vector6> result;
  for (RigidMotion& motion : motions) {
    motion.translation = motion.at(moments.centre);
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

/// A body's nodes in one plane.
struct BodySection {
  NodeMoments moments{};
  Index runs = 0;
  /// Where its next run goes among the body's.
  Index next_run = 0;
};

}  // namespace

std::vector<FreeBody> describe_free_bodies(const Specimen& specimen, const NodeCover& cover,
                                           const Grouping& bodies, const std::vector<MotionSpace>& spaces) {
  const Vector3& spacing = specimen.model().spacing;
  std::vector<std::unordered_map<Index, BodySection>> sections(cover.planes.size());
  const auto for_each_free_span = [&](const auto& visit) {
    run_tasks(std::ssize(cover.planes), [&](Index z) {
      for (const NodeSpan& span : cover.planes[z]) {
        const Index body = bodies.group[span.patch];
        if (spaces[body].empty()) continue;
        visit(body, sections[z][body], span,
              position_of(unwrapped_start(specimen.solid(), bodies, span), spacing));
      }
    });
  };
  for_each_free_span([&](Index, BodySection& section, const NodeSpan& span, const Vector3& start) {
    section.moments.add(moments_of_run(start, span.length, spacing[0]));
    ++section.runs;
  });

  std::vector<BodySection> wholes(bodies.count());
  for (auto& plane : sections) {
    for (auto& [body, section] : plane) {
      wholes[body].moments.add(section.moments);
      section.next_run = wholes[body].runs;
      wholes[body].runs += section.runs;
    }
  }
  std::vector<FreeBody> described(wholes.size());
  for (std::size_t body = 0; body < wholes.size(); ++body) {
    described[body].runs.resize(wholes[body].runs);
    described[body].motions = orthonormal_motions(spaces[body].motions(spacing), wholes[body].moments);
  }
  for_each_free_span([&](Index body, BodySection& section, const NodeSpan& span, const Vector3& start) {
    described[body].runs[section.next_run++] = {span.first_node, span.length,
                                                start - wholes[body].moments.centre};
  });
  std::erase_if(described, [](const FreeBody& body) { return body.motions.empty(); });
  return described;
}

}  // namespace feconv::analyses
