// A solution's unknowns and nodal forces.
#include "solver/postprocess/solution.hpp"

#include "kernels/runtime/for_each.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {
namespace {

/// A second material has a part in it where the voxel is a laminate.
struct CornerWork {
  double work = 0;
  int material = -1;
  double second_work = 0;
  int second_material = -1;
};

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

std::vector<double> Solution::work_by_material(std::span<const Index> nodes,
                                               std::span<const Vector3> motion) const {
  Device& device = state_.model.device();
  const SolutionView solution = state_.view();
  const SlabNodes points(state_.model.host());
  const Buffer<Index> node_buffer(device, nodes);
  const Buffer<Vector3> motion_buffer(device, motion);
  const Buffer<CornerWork> work_buffer(device, 8 * node_buffer.size());
  const Index* numbers = node_buffer.data();
  const Vector3* motions = motion_buffer.data();
  CornerWork* works = work_buffer.data();
  const Vector3 areas = quarter_faces(solution.model.spacing);
  for_each(device, work_buffer.size(), [=] FECONV_HD(Index k) {
    const ModelView& model = solution.model;
    const int corner = static_cast<int>(k % 8);
    const Index3 voxel = model.nodes.voxel_at(points(numbers[k / 8]), corner);
    const VoxelMaterial material = model.material(voxel);
    const auto work_of_stress = [&](const VoxelState& state) {
      double work = 0;
      for (int ij = 0; ij < 9; ++ij)
        work += state.stress[voigt(ij / 3, ij % 3)] * corner_sign(corner, ij % 3) * areas[ij % 3] *
                motions[k / 8][ij / 3];
      return state.share * work;
    };
    if (material.phase == 0) {
      const VoxelState fluid = solution.in_fluid(voxel);
      works[k] = {work_of_stress(fluid), fluid.material};
      return;
    }
    CornerWork own{0, model.traits[material.phase].material};
    const Modes<double> modes =
        solution.imposed.elastic_modes(model, solution.displacement, voxel, material.phase);
    const NodeValues<double> force = corners_of(model.forces(modes, material))[corner];
    for (int c = 0; c < dofs; ++c) own.work += model.force_unit * force[c] * motions[k / 8][c];
    if (model.traits[material.phase].laminate >= 0) {
      const VoxelState second = solution.at(voxel, 1);
      const double its_work = work_of_stress(second);
      own = {own.work - its_work, own.material, its_work, second.material};
    }
    works[k] = own;
  });
  std::vector<double> totals(state_.model.host().material_count);
  for (const CornerWork& part : work_buffer.download()) {
    if (part.material >= 0) totals[part.material] += part.work;
    if (part.second_material >= 0) totals[part.second_material] += part.second_work;
  }
  state_.model.ranks().add_up(totals);
  return totals;
}

}  // namespace feconv
