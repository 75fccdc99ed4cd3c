#include "solver/analyses/boundary/pressures.hpp"

#include <fmt/format.h>

#include "kernels/errors.hpp"
#include "meshes/connectivity/node_runs.hpp"
#include "meshes/connectivity/parallel_lists.hpp"
#include "solver/analyses/specimen/node_labels.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

/// For each axis, the solid's faces at a node that are pressed along it, less those pressed against it.
template <class Presses>
Index3 pressed_faces(const NodeLabels& labels, const Presses& presses) {
  Index3 faces{};
  for (int corner = 0; corner < 8; ++corner) {
    for (int axis = 0; axis < 3 && labels[corner].kind == VoxelLabel::solid; ++axis) {
      if (presses(labels[corner ^ 1 << axis])) faces[axis] += (corner >> axis & 1) != 0 ? -1 : 1;
    }
  }
  return faces;
}

/// The void in a cut voxel presses outwards on the voxel's faces. That takes its part back from a face on the
/// void, and passes it on to the solid behind any other. Nothing presses on the box's own faces.
void add_void_of_cut_voxel(const Model& model, const Index3& voxel, double pressure, Load& load) {
  const double void_share = 1 - phase_at(model, voxel).share;
  if (void_share == 0) return;
  const Vector3 forces = void_share * pressure * quarter_faces(model.spacing);
  const Index3 nodes = model.nodes();
  for (int corner = 0; corner < 8; ++corner) {
    Index3 node = voxel;
    Vector3& force = load.forces.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      const int upper = corner >> axis & 1;
      node[axis] = (voxel[axis] + upper) % nodes[axis];
      const bool on_box = !model.periodic[axis] && node[axis] % model.size[axis] == 0;
      if (!on_box) force[axis] = (2 * upper - 1) * forces[axis];
    }
    load.loaded_nodes.push_back(flat_index(node, nodes));
  }
}

void add_void_of_cut_voxels(const Specimen& specimen, double pressure, Load& load) {
  const Model& model = specimen.model();
  if (!model.has_cut_voxels()) return;
  for (Index z = model.slab().begin; z < model.slab().end; ++z) {
    specimen.solid().for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      for (Index x = run.begin; x < run.end; ++x) add_void_of_cut_voxel(model, {x, y, z}, pressure, load);
    });
  }
}

/// For each pore, the weighted mean of some values, and whether those are all equal.
class PoreMeans {
 public:
  explicit PoreMeans(const Model& model) : model_(model), sums_(width * model.pores.list.size()) {}

  void add(Index pore, double value, double weight) {
    sums_[width * pore] += weight;
    sums_[width * pore + 1] += weight * value;
    sums_[width * pore + 2] += weight * value * value;
  }
  void add_other_ranks() { add_up_pores(model_, sums_, width); }

  [[nodiscard]] double mean(Index pore) const { return sums_[width * pore + 1] / sums_[width * pore]; }
  [[nodiscard]] bool is_uniform(Index pore) const {
    return sums_[width * pore + 2] / sums_[width * pore] <= (1 + 1e-9) * mean(pore) * mean(pore);
  }

 private:
  static constexpr Index width = 3;
  const Model& model_;
  std::vector<double> sums_;
};

/// In a fluid at rest, the pressure is a constant plus the *head*: its weight for each volume, times the
/// position.
struct PoreHeads {
  PoreHeads(const Model& of, const Supports& supports, const Load& under)
      : model(of), load(under), densities(of), over_volume(of), at_open_mouths(of) {
    const Pores& pores = model.pores;
    for (Index row = 0; row + 1 < std::ssize(pores.row_starts); ++row) {
      for (Index k = pores.row_starts[row]; k < pores.row_starts[row + 1]; ++k) add_run(pores.runs[k], row);
    }
    densities.add_other_ranks();
    over_volume.add_other_ranks();
    for_each_wall(model, supports, [&](const WallNode& wall, std::uint8_t held) {
      if ((wall.mouths & ~held) != 0) at_open_mouths.add(wall.pore, at(wall), 1);
    });
    at_open_mouths.add_other_ranks();
  }

  [[nodiscard]] Vector3 weight(Index pore) const {
    return load.body_force + densities.mean(pore) * load.gravity;
  }
  [[nodiscard]] double at(const WallNode& wall) const {
    return dot(weight(wall.pore), position_of(point_at(wall.node, model.nodes()), model.spacing));
  }

  void add_run(const FluidRun& run, Index row) {
    const double density = load.gravity == Vector3{} ? 0 : model.phases[run.phase].density;
    const Index3 twice_centre{run.begin + run.end, 2 * (row % model.size[1]) + 1,
                              2 * (model.slab().begin + row / model.size[1]) + 1};
    const double head =
        dot(load.body_force + density * load.gravity, position_of(twice_centre, model.spacing)) / 2;
    densities.add(run.pore, density, run.end - run.begin);
    over_volume.add(run.pore, head, (run.end - run.begin) / run.bulk);
  }

  const Model& model;
  const Load& load;
  PoreMeans densities;
  /// The heads, weighted by the fluid's compliance.
  PoreMeans over_volume;
  PoreMeans at_open_mouths;
};

/// Empty, or why a pore's fluid would flow.
std::string cause_of_flow(const Model& model, const PoreHeads& heads, Index pore, bool sealed) {
  for (int axis = 0; axis < 3; ++axis) {
    if (model.periodic[axis] && heads.weight(pore)[axis] != 0) return "its weight acts along a periodic axis";
  }
  if (!heads.densities.is_uniform(pore)) return "fluids of different densities share a pore";
  if (!sealed && !heads.at_open_mouths.is_uniform(pore))
    return "it is open, to the void or at a face of the box, at more than one level";
  return {};
}

}  // namespace

void add_pore_pressure(const Specimen& specimen, const Supports& supports, double pressure, Load& load) {
  if (pressure == 0) return;
  const Model& model = specimen.model();
  const Fluid* fluid = specimen.fluid() ? &*specimen.fluid() : nullptr;
  const auto presses = [&](const VoxelLabel& label) {
    return label.kind == VoxelLabel::empty ||
           (label.kind == VoxelLabel::fluid && !supports.sealed[fluid->pore_of_section[label.section]]);
  };
  using NodalForce = std::pair<Index, Vector3>;
  const auto planes = fill_lists<NodalForce>(model.nodes()[2], [&](Index z, std::vector<NodalForce>& forces) {
    if (!model.owns_plane(z)) return;
    const auto add = [&](const Index3& node, const NodeLabels& labels) {
      const Index3 faces = pressed_faces(labels, presses);
      if (faces == Index3{}) return;
      forces.emplace_back(flat_index(node, model.nodes()),
                          pressure * position_of(faces, quarter_faces(model.spacing)));
    };
    for_each_surface_node(specimen.solid(), fluid ? &fluid->voxels : nullptr, z, add);
  });
  for (const std::vector<NodalForce>& forces : planes) {
    for (const auto& [node, force] : forces) {
      load.loaded_nodes.push_back(node);
      load.forces.push_back(force);
    }
  }
  add_void_of_cut_voxels(specimen, pressure, load);
  load.void_pressure += pressure;
  load.pore_pressures.resize(supports.sealed.size());
  for (std::size_t pore = 0; pore < supports.sealed.size(); ++pore)
    load.pore_pressures[pore] += supports.sealed[pore] ? 0 : pressure;
}

void add_fluid_weight(const Specimen& specimen, const Supports& supports, Load& load) {
  if (!specimen.fluid() || (load.gravity == Vector3{} && load.body_force == Vector3{})) return;
  const Model& model = specimen.model();
  const PoreHeads heads(model, supports, load);
  load.pore_pressures.resize(supports.sealed.size());
  // The head at which the pressure is zero: at a free surface, or else where the fluid keeps its volume.
  std::vector<double> levels(supports.sealed.size());
  std::string cause;
  for (Index pore = 0; pore < std::ssize(levels); ++pore) {
    if (cause.empty()) cause = cause_of_flow(model, heads, pore, supports.sealed[pore]);
    levels[pore] = (supports.sealed[pore] ? heads.over_volume : heads.at_open_mouths).mean(pore);
    load.pore_pressures[pore] += heads.over_volume.mean(pore) - levels[pore];
  }
  if (cause = first_text(model.ranks, cause); !cause.empty()) {
    throw InputError(
        fmt::format("The fluid cannot rest under its weight, because {}. Hold the faces that it would flow "
                    "through, or make it void.",
                    cause));
  }
  for (const WallNode& wall : model.pores.walls) {
    if (!owns_node(model, wall.node)) continue;
    load.loaded_nodes.push_back(wall.node);
    load.forces.push_back((heads.at(wall) - levels[wall.pore]) * volume_gradient(wall, model.spacing));
  }
}

void bulge_open_mouths(const Model& model, const Supports& supports,
                       const std::function<Vector3&(Index)>& unknowns_at) {
  const auto for_each_unknown = [&](const auto& visit) {
    for_each_wall(model, supports, [&](const WallNode& wall, std::uint8_t held) {
      const Vector3 gradient = volume_gradient(wall, model.spacing);
      for (int c = 0; c < 3 && !supports.sealed[wall.pore]; ++c) {
        const bool bulges = !wall.on_solid && gradient[c] != 0 && !has_component(held, c);
        visit(wall, gradient[c], bulges, unknowns_at(wall.node)[c]);
      }
    });
  };
  // For each pore, the volume that it has gained, and the area of its free mouths.
  std::vector<double> sums(2 * supports.sealed.size());
  for_each_unknown([&](const WallNode& wall, double gradient, bool bulges, double value) {
    if (!owns_node(model, wall.node)) return;
    sums[Index{2} * wall.pore] += gradient * value;
    sums[Index{2} * wall.pore + 1] += bulges ? std::abs(gradient) : 0;
  });
  add_up_pores(model, sums, 2);
  for_each_unknown([&](const WallNode& wall, double gradient, bool bulges, double& value) {
    if (bulges)
      value -= std::copysign(1.0, gradient) * sums[Index{2} * wall.pore] / sums[Index{2} * wall.pore + 1];
  });
}

}  // namespace feconv::analyses
