// A solution's unknowns and nodal forces.
#include "solver/postprocess/solution.hpp"

#include "solver/postprocess/solved_conduction.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {
namespace {

template <class T, int n>
std::vector<Vector3> packed_values(Device& device, const PackList& nodes, const NodalVector<T, n>& vector) {
  const auto packed = Buffer<Vector3>::zeros(device, nodes.size());
  nodes.pack(vector.read_only().columns(),
             triple_columns(reinterpret_cast<double*>(packed.data()), packed.size(), n));
  return packed.download();
}

template <int n>
std::vector<double> whole_box(const SolvedSystem<n>& system, const std::vector<double>& stored) {
  const NodalVector<const double, n> vector{stored.data(), system.displacement.stride};
  const NodeMap& nodes = system.model.host_nodes();
  const ContiguousIndex<3> points(nodes.size());
  std::vector<double> values(n * points.count());
  for (Index node = 0; node < points.count(); ++node)
    std::ranges::copy(vector.at(nodes.offset(points(node))), &values[n * node]);
  return values;
}

/// K u - b at the held unknowns. `plastic` may be null.
template <int n>
std::vector<Vector3> held_forces(const SolvedSystem<n>& system, PlasticVoxels* plastic) {
  const DeviceModel& model = system.model;
  const PackList& supported = model.support_list();
  if (model.ranks().all(supported.size() == 0)) return {};
  const LeasedVector<double, n> nodal(system.scratch, system.displacement.stride);
  std::ignore = system.load.assemble(nodal);
  if constexpr (n == dofs) {
    if (plastic != nullptr) plastic->add_forces(system.load.strain(), system.displacement, nodal);
  }
  const std::vector<Vector3> loads = packed_values(model.device(), supported, nodal);
  system.stiffness.apply({.x = system.displacement, .out = nodal});
  std::vector<Vector3> forces = packed_values(model.device(), supported, nodal);
  for (std::size_t k = 0; k < forces.size(); ++k) {
    for (int c = 0; c < n; ++c) {
      const bool held = has_component(model.supports().held[k], c);
      forces[k][c] = held ? (forces[k][c] - loads[k][c]) * model.view().force_unit : 0;
    }
  }
  return forces;
}

}  // namespace

SolvedState solved_state(const SolvedSystem<dofs>& system, const Load& load) {
  std::vector<double> pressures =
      system.model.pores().pressures(system.load.strain().on_pores(), system.displacement);
  for (std::size_t pore = 0; pore < load.pore_pressures.size(); ++pore)
    pressures[pore] += load.pore_pressures[pore];
  return {system, load.forced_nodes(), load.void_pressure,
          pressures.empty() ? Buffer<double>() : Buffer<double>(system.model.device(), pressures)};
}

const DeviceModel& Solution::model() const {
  return *with_state([](const auto& state) { return &state.model; });
}

std::vector<double> Solution::saved() const {
  return with_state([](const auto& state) {
    std::vector<double> values(state.displacement.size());
    state.model.device().copy(values.data(), state.displacement.data, values.size() * sizeof(double));
    return values;
  });
}

std::vector<double> Solution::unknowns() const {
  return with_state([&](const auto& state) { return whole_box(state, saved()); });
}

std::vector<Vector3> Solution::unknowns_at(std::span<const Index> nodes) const {
  return with_state([&](const auto& state) {
    return packed_values(state.model.device(), state.model.pack_list(nodes), state.displacement);
  });
}

double Solution::void_pressure() const { return state().void_pressure; }

double Solution::twice_energy() const {
  return model().view().force_unit *
         with_state([](const auto& state) { return state.load.twice_energy(state.displacement); });
}

std::vector<Vector3> Solution::consistent_reactions() const {
  if (model().host().physics == Physics::conduction) return held_forces(conduction(), nullptr);
  return held_forces(state(), state().plastic);
}

std::vector<Vector3> Solution::reactions() const {
  std::vector<Vector3> forces = consistent_reactions();
  const Model& host = model().host();
  const ContiguousIndex<3> points(host.nodes());
  for (std::size_t k = 0; k < forces.size(); ++k) {
    if (!host.owns_plane(points(model().supports().nodes[k])[2])) forces[k] = {};
  }
  return forces;
}

}  // namespace feconv
