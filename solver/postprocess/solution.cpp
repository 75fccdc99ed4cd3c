// A solution's unknowns and nodal forces.
#include "solver/postprocess/solution.hpp"

#include "solver/postprocess/solved_state.hpp"

namespace feconv {
namespace {

std::vector<Vector3> packed_values(Device& device, const PackList& nodes, ConstVector<double, dofs> vector) {
  const Buffer<Vector3> packed(device, nodes.size());
  nodes.pack(vector.columns(), triple_columns(reinterpret_cast<double*>(packed.data()), packed.size()));
  return packed.download();
}

}  // namespace

Buffer<double> pore_pressures(const DeviceModel& model, const Load& load, const DeviceLoad& on_device,
                              ConstVector<double, dofs> u) {
  std::vector<double> pressures = model.pores().pressures(on_device.strain().on_pores(), u);
  if (pressures.empty()) return {};
  for (std::size_t pore = 0; pore < load.pore_pressures.size(); ++pore)
    pressures[pore] += load.pore_pressures[pore];
  return {model.device(), pressures};
}

std::vector<double> Solution::saved() const {
  std::vector<double> values(state_.displacement.size());
  state_.model.device().copy(values.data(), state_.displacement.data, values.size() * sizeof(double));
  return values;
}

std::vector<double> Solution::unknowns() const {
  const std::vector<double> stored = saved();
  const NodalVector<const double, dofs> vector{stored.data(), state_.displacement.stride};
  const NodeMap& nodes = state_.model.host_nodes();
  const ContiguousIndex<3> points(nodes.size());
  std::vector<double> values(dofs * points.count());
  for (Index node = 0; node < points.count(); ++node)
    std::ranges::copy(vector.at(nodes.offset(points(node))), &values[dofs * node]);
  return values;
}

std::vector<Vector3> Solution::unknowns_at(std::span<const Index> nodes) const {
  return packed_values(state_.model.device(), state_.model.pack_list(nodes), state_.displacement);
}

double Solution::void_pressure() const { return state_.void_pressure; }

double Solution::twice_energy() const {
  return state_.model.view().force_unit * state_.load.twice_energy(state_.displacement);
}

// K u - b at the held unknowns.
std::vector<Vector3> SolvedState::reactions() const {
  const PackList& supported = model.support_list();
  if (model.ranks().all(supported.size() == 0)) return {};
  const LeasedVector<double, dofs> nodal(scratch, displacement.stride);
  std::ignore = load.assemble(nodal);
  if (plastic != nullptr) plastic->add_forces(load.strain(), displacement, nodal);
  const std::vector<Vector3> loads = packed_values(model.device(), supported, nodal);
  stiffness.apply({.x = displacement, .out = nodal});
  std::vector<Vector3> forces = packed_values(model.device(), supported, nodal);
  for (std::size_t k = 0; k < forces.size(); ++k) {
    for (int c = 0; c < dofs; ++c) {
      const bool held = has_component(model.supports().held[k], c);
      forces[k][c] = held ? (forces[k][c] - loads[k][c]) * model.view().force_unit : 0;
    }
  }
  return forces;
}

std::vector<Vector3> Solution::reactions() const {
  std::vector<Vector3> forces = state_.reactions();
  const Model& model = state_.model.host();
  const ContiguousIndex<3> points(model.nodes());
  for (std::size_t k = 0; k < forces.size(); ++k) {
    if (!model.owns_plane(points(state_.model.supports().nodes[k])[2])) forces[k] = {};
  }
  return forces;
}

}  // namespace feconv
