#include "solver/analyses/nullspace/resultants.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "meshes/connectivity/node_runs.hpp"

namespace feconv::analyses {
namespace {

/// Work below this share of the most that the forces could do, if all were aligned with the motion, is
/// rounding.
constexpr double rounding_in_work = 1e-9;

void add_nodal_forces(const Specimen& specimen, const Load& load, std::vector<Resultant>& on_section) {
  std::vector<Index> nodes = load.loaded_nodes;
  std::sort(nodes.begin(), nodes.end());
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  std::vector<Vector3> forces(nodes.size());
  for (std::size_t i = 0; i < load.forces.size(); ++i) {
    Vector3& sum = forces[std::ranges::lower_bound(nodes, load.loaded_nodes[i]) - nodes.begin()];
    sum = sum + load.forces[i];
  }
  const Model& model = specimen.model();
  std::vector<NodeContact> contacts;
  find_contacts(specimen.solid(), nodes).for_each([&](const NodeSpan& span, Index entry) {
    contacts.push_back({span, entry});
  });
  std::ranges::stable_sort(contacts, {}, [](const NodeContact& contact) { return contact.span.section; });
  for (const auto& [span, entry] : contacts) {
    for (Index i = entry; i < entry + span.length; ++i) {
      const Index3 node = point_at(nodes[i], model.nodes());
      // The first section that touches a node takes all of its force.
      on_section[span.section].add(std::exchange(forces[i], {}),
                                   position_of(span.wrap.moved(node, model.size), model.spacing), nodes[i]);
    }
  }
}

void add_volume_forces(const Specimen& specimen, const Load& load, std::vector<Resultant>& on_section) {
  const Vector3& spacing = specimen.model().spacing;
  const double volume = spacing[0] * spacing[1] * spacing[2];
  const Index3 nodes = specimen.model().nodes();
  specimen.solid().for_each_layer([&](Index z) {  // A section lies in one plane.
    specimen.solid().for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      for (Index3 voxel{run.begin, y, z}; voxel[0] < run.end; ++voxel[0]) {
        const Phase& phase = phase_at(specimen.model(), voxel);
        const Vector3 force = volume * (phase.share * load.body_force + phase.density * load.gravity);
        on_section[run.section].add(force, position_of(voxel, spacing) + 0.5 * spacing,
                                    flat_index(voxel, nodes));
      }
    });
  });
}

/// Moves a section's resultant to where its group unwraps it.
Resultant unwrapped(const Resultant& part, const Model& model, const Grouping& groups, Index section) {
  const Vector3 offset = position_of(groups.shift[section].moved({}, model.size), model.spacing);
  return part + Resultant{.moment = cross(offset, part.force)};
}

}  // namespace

double Resultant::work(const RigidMotion& motion, const Model& model) const {
  const double sum = dot(force, motion.translation) + dot(moment, motion.rotation);
  const double diagonal = norm(position_of(model.size, model.spacing));
  const double reach = norm(motion.translation) + diagonal * norm(motion.rotation);
  return std::abs(sum) > rounding_in_work * magnitudes * reach ? sum : 0;
}

std::vector<Resultant> section_loads(const Specimen& specimen, const Load& load) {
  std::vector<Resultant> on_section(specimen.solid().section_count());
  add_nodal_forces(specimen, load, on_section);
  if (load.body_force != Vector3{} || load.gravity != Vector3{})
    add_volume_forces(specimen, load, on_section);
  return on_section;
}

std::vector<Resultant> group_loads(const Model& model, const Grouping& groups,
                                   const std::vector<Resultant>& on_section) {
  std::vector<Resultant> on_group(groups.count());
  for (Index section = 0; section < std::ssize(on_section); ++section) {
    if (on_section[section].magnitudes == 0) continue;
    Resultant& sum = on_group[groups.group[section]];
    sum = sum + unwrapped(on_section[section], model, groups, section);
  }
  groups.shared.add_up(on_group, [](const Resultant& a, const Resultant& b) { return a + b; });
  return on_group;
}

PoreResultants pore_resultants(const Specimen& specimen, const Supports& supports, const Grouping& groups,
                               const std::vector<MotionSpace>& spaces) {
  const std::optional<Fluid>& fluid = specimen.fluid();
  if (!fluid) return {};
  const Model& model = specimen.model();
  std::map<std::array<Index, 2>, Resultant> sums;
  for (const WallLoad& wall : fluid->wall_loads) {
    const Index group = groups.group[wall.section];
    if (!supports.sealed[wall.pore] || spaces[group].empty()) continue;
    const Index pore = wall.pore < model.pores.shared
                           ? wall.pore
                           : -1 - wall.pore * model.ranks.count() - model.ranks.rank();
    Resultant& sum = sums[{global_key(groups, group), pore}];
    sum = sum + unwrapped({wall.force, wall.moment, wall.magnitudes}, model, groups, wall.section);
  }
  struct Entry {
    std::array<Index, 2> key;
    Resultant load;
  };
  std::vector<Entry> own;
  own.reserve(sums.size());
  for (const auto& [key, load] : std::exchange(sums, {})) own.push_back({key, load});
  for (const Entry& entry : model.ranks.joined(own)) sums[entry.key] = sums[entry.key] + entry.load;
  PoreResultants by_group;
  for (const auto& [key, load] : sums) by_group[key[0]].push_back({key[1], load});
  return by_group;
}

}  // namespace feconv::analyses
