#include "solver/discretization/device_load.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/algorithms/sum_each.hpp"

namespace feconv {
namespace {

template <int n>
Buffer<PhaseLoad> phase_loads(Device& device, const ModelView model, const Load& load) {
  Buffer<PhaseLoad> buffer(device, model.materials.phase_count);
  PhaseLoad* loads = buffer.data();
  const ImposedStrain imposed{load.strain, load.temperature_change};
  const Vector3 body_force = load.body_force;
  const Vector3 gravity = load.gravity;
  const double quarter_edge = model.shortest_edge() / 4;
  const double eighth_volume = model.spacing[0] * model.spacing[1] * model.spacing[2] / 8 / model.force_unit;
  for_each(device, buffer.size(), [=] FECONV_HD(Index phase) {
    const PhaseTraits& traits = model.traits[phase];
    const VoxelMaterial material{static_cast<std::uint32_t>(phase), quarter_edge};
    PhaseLoad result{model.stress<n>(imposed.elastic(traits), material), 0, {}};
    const Vector6 uniform = model.stress<n>(imposed.uniform, material);
    for (int k = 0; k < 6; ++k) result.magnitude += fabs(uniform[k]) + fabs(uniform[k] - result.stress[k]);
    for (int c = 0; c < n; ++c) {
      result.weight[c] =
          phase == 0 ? 0 : eighth_volume * (traits.share * body_force[c] + traits.density * gravity[c]);
    }
    loads[phase] = result;
  });
  return buffer;
}

/// Writes each node's force. Its sum is the square of the norm that they would have if nothing cancelled.
template <int n>
struct AssembleVoxelLoads {
  ModelView model;
  const PhaseLoad* loads;
  NodalVector<double, n> forces;

  FECONV_HD Sums operator()(int /*system*/, Index offset) const {
    const Index3 node = model.nodes.point(offset);
    if (!model.nodes.contains(node)) return {};
    NodeValues<double, n> force{};
    double magnitude = 0;
    FECONV_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      const VoxelMaterial material = model.material(model.nodes.voxel_at(node, corner));
      if (material.phase == 0) continue;
      const PhaseLoad& load = loads[material.phase];
      magnitude += material.modulus * load.magnitude;
      const NodeValues<double, n> holding =
          Kinematics<n>::corner_force(load.stress, corner, model.materials.factors.inverse_spacing);
      FECONV_UNROLL
      for (int c = 0; c < n; ++c) force[c] += load.weight[c] - material.modulus * holding[c];
    }
    forces.store(offset, force);
    return {magnitude * magnitude};
  }
};

template <int n>
struct TwiceVoxelEnergy {
  ModelView model;
  ImposedStrain strain;
  NodalVector<const double, n> u;

  FECONV_HD Sums operator()(int /*system*/, Index offset) const {
    const Index3 voxel = model.nodes.point(offset);
    const VoxelMaterial material = model.material(voxel);
    if (material.phase == 0) return {};
    const Modes<double, n> modes = strain.elastic_modes(model, u, voxel, material.phase);
    return Sums{modal_work(model.forces(modes, material), modes)};
  }
};

/// Three components at a time.
struct SumVoxelStress : TwiceVoxelEnergy<dofs> {
  int first;

  FECONV_HD Sums operator()(int /*system*/, Index offset) const {
    const Index3 voxel = model.nodes.point(offset);
    const VoxelMaterial material = model.material(voxel);
    if (material.phase == 0) return {};
    Vector6 mean = strain.elastic(model.traits[material.phase]);
    Elasticity::add_mean_strain(model.nodes.modes<double>(u, voxel),
                                {0.25 / model.spacing[0], 0.25 / model.spacing[1], 0.25 / model.spacing[2]},
                                mean);
    const Vector6 stress = model.stress(mean, material);
    return first == 0 ? Sums{stress[0], stress[1], stress[2]} : Sums{stress[3], stress[4], stress[5]};
  }
};

double* first_value(const Buffer<Vector3>& triples) { return reinterpret_cast<double*>(triples.data()); }

Columns<const double> read_triples(const Buffer<Vector3>& triples, int components) {
  return triple_columns<const double>(first_value(triples), triples.size(), components);
}

/// Adds up the forces that the load lists for each of `nodes`.
Buffer<Vector3> gather_forces(const DeviceModel& model, const Load& load, const std::vector<Index>& nodes) {
  std::vector<std::int32_t> entries(load.forces.size());
  std::vector<Vector3> forces = load.forces;
#pragma omp parallel for
  for (std::size_t k = 0; k < forces.size(); ++k) {
    const auto entry = std::lower_bound(nodes.begin(), nodes.end(), load.loaded_nodes[k]);
    const bool listed = entry != nodes.end() && *entry == load.loaded_nodes[k];
    entries[k] = listed ? static_cast<std::int32_t>(entry - nodes.begin()) : -1;
    for (double& component : forces[k]) component /= model.view().force_unit;
  }
  Device& device = model.device();
  const GatherScatter plan(device, Buffer<std::int32_t>(device, entries), std::ssize(nodes));
  Buffer<Vector3> sums(device, std::ssize(nodes));
  plan.gather(Combine::add, read_triples(Buffer<Vector3>(device, forces), 3),
              triple_columns(first_value(sums), sums.size(), 3));
  return sums;
}

}  // namespace

template <int n>
DeviceLoad<n>::DeviceLoad(Reduction& reduction, const DeviceModel& model, NullSpaceProjector& projector,
                          const Load& load)
    : reduction_(reduction),
      model_(model),
      projector_(projector),
      strain_{load.strain, load.temperature_change},
      has_held_values_(model.ranks().any(!load.displacements.empty())) {
  const bool weighs = load.body_force != Vector3{} || load.gravity != Vector3{};
  external_ = weighs || model.ranks().any(!load.loaded_nodes.empty());
  if (weighs || load.strain != Vector6{} || load.temperature_change != 0) {
    phase_loads_ = phase_loads<n>(model.device(), model.view(), load);
  }
  if (!load.displacements.empty()) held_values_ = Buffer<Vector3>(model.device(), load.displacements);
  if (load.loaded_nodes.empty()) return;
  std::vector<Index> nodes = load.loaded_nodes;
  if (!std::ranges::is_sorted(nodes)) std::sort(nodes.begin(), nodes.end());
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  // A force in the void acts on nothing.
  const SlabNodes points(model.host());
  std::erase_if(nodes, [&](Index node) { return !model.host_nodes().stores(points(node)); });
  loaded_nodes_ = model.pack_list(nodes);
  nodal_forces_ = gather_forces(model, load, nodes);
}

template <int n>
double DeviceLoad<n>::assemble(NodalVector<double, n> forces) const {
  forces.zero(model_.device());
  double magnitude = 0;
  if (phase_loads_.size() > 0) {
    const AssembleVoxelLoads<n> assembly{model_.view(), phase_loads_.data(), forces};
    magnitude = std::sqrt(total_of(reduction_, model_.view().nodes.count(), assembly).front());
  }
  if (loaded_nodes_) loaded_nodes_->unpack(Combine::add, read_triples(nodal_forces_, n), forces.columns());
  model_.interface().accumulate(forces);
  if constexpr (n == dofs) {
    if (phase_loads_.size() > 0) model_.pores().add_forces(strain_.on_pores(), forces);
  }
  // Stresses balance by themselves; outside forces do so only to the digits that the user gave.
  if (external_) projector_.remove_from(forces);
  return magnitude;
}

template <int n>
void DeviceLoad<n>::add_held_values(NodalVector<double, n> u) const {
  if (held_values_.size() > 0)
    model_.support_list().unpack(Combine::add, read_triples(held_values_, n), u.columns());
}

template <int n>
double DeviceLoad<n>::twice_energy(ConstVector<double, n> u) const {
  const ModelView& view = model_.view();
  double sum = total_of(reduction_, view.nodes.count(), TwiceVoxelEnergy<n>{view, strain_, u}).front();
  if constexpr (n == dofs) sum += model_.pores().twice_energy(strain_.on_pores(), u);
  return sum;
}

template <>
Vector6 DeviceLoad<dofs>::stress_integral(ConstVector<double, dofs> u) const {
  const ModelView& view = model_.view();
  const double volume =
      view.spacing[0] * view.spacing[1] * view.spacing[2] * view.stress_unit / view.force_unit;
  const double of_pores = model_.host().pressure_integral(model_.pores().pressures(strain_.on_pores(), u));
  Vector6 integral{};
  for (int first = 0; first < 6; first += 3) {
    const Sums sums = total_of(reduction_, view.nodes.count(), SumVoxelStress{{view, strain_, u}, first});
    for (int k = 0; k < 3; ++k)
      integral[first + k] = volume * sums[k] - (first == 0 ? of_pores / view.force_unit : 0);
  }
  return integral;
}

FECONV_INSTANTIATE_CLASS(DeviceLoad);

}  // namespace feconv
