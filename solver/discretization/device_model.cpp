#include "solver/discretization/device_model.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "kernels/algorithms/sum_each.hpp"
#include "kernels/runtime/cpu/pages.hpp"
#include "solver/discretization/voxel_interface.hpp"

namespace feconv {
namespace {

/// Of the slab's solid voxels, each by the largest entry of its stiffness.
ModulusRange slab_modulus_range(const Model& model) {
  std::vector<double> of_phase(model.phases.size());
  double least = std::numeric_limits<double>::max();
  double most = 0;
  for (std::size_t phase = 0; phase < of_phase.size(); ++phase) {
    of_phase[phase] = model.phases[phase].largest_modulus() / model.phases[phase].share;
    if (of_phase[phase] == 0 || !model.modulus_of_voxel.empty()) continue;
    least = std::min(least, of_phase[phase]);
    most = std::max(most, of_phase[phase]);
  }
  if (model.modulus_of_voxel.empty()) return {least, most};
  const auto visit = [&](const auto& phases) {
    const Index count = std::ssize(phases);
#pragma omp parallel for reduction(min : least) reduction(max : most)
    for (Index i = 0; i < count; ++i) {
      if (of_phase[phases[i]] == 0) continue;
      least = std::min(least, of_phase[phases[i]] * model.modulus_of_voxel[i]);
      most = std::max(most, of_phase[phases[i]] * model.modulus_of_voxel[i]);
    }
  };
  std::visit(visit, model.phase_of_voxel);
  return {least, most};
}

ModulusRange modulus_range(const Model& model) {
  const auto [least, most] = slab_modulus_range(model);
  const ModulusRange range{model.ranks.min(least), model.ranks.max(most)};
  return range.most > 0 ? range : ModulusRange{1, 1};
}

constexpr Index phases_worth_a_thread = 512;

std::vector<double> constants_table(const Model& model, const ElementKind& kind, double stress_unit) {
  std::vector<double> table(model.phases.size() * constant_count(kind));
  with_any_element(kind, [&](auto element) {
    const auto fill_rows = [&](Index first, Index end) {
      for (Index phase = first; phase < end; ++phase) {
        std::ranges::transform(element.constants(model.phases[phase].stiffness, kind.formulation),
                               &table[phase * element.constant_count],
                               [&](double constant) { return constant / stress_unit; });
      }
    };
    cpu::run_ranges(std::ssize(model.phases), phases_worth_a_thread, fill_rows);
  });
  return table;
}

constexpr Index upload_bytes = Index{1} << 24;

/// Copies the values of the stored voxels, from the slab's dense array. It goes a few planes at a time, so
/// that neither the host nor the device needs room for a second copy.
template <class T>
Buffer<std::uint8_t> upload_stored(Device& device, std::span<const T> values, const GridMap& voxels) {
  auto stored = Buffer<std::uint8_t>::zeros(device, voxels.stride() * sizeof(T));
  const Index3& size = voxels.size();
  const Index room =
      std::min(voxels.count(), std::max(upload_bytes / Index{sizeof(T)}, voxels.plane_pitch()));
  UnfilledVector<T> part(room);
  for (Index z = 0, end_z = 1; z < size[2]; z = end_z++) {
    while (end_z < size[2] && voxels.planes(z, end_z + 1).count() <= room) ++end_z;
    const NodeRange range = voxels.planes(z, end_z);
    cpu::fill_pages(part.data(), 0, range.count() * sizeof(T));
    const auto copy_rows = [&](Index first, Index end) {
      for (Index row = first; row < end; ++row) {
        const Index3 start{0, row % size[1], z + row / size[1]};
        const T* from = &values[flat_index(start, size)];
        voxels.for_each_stored(voxels.index(start), size[0],
                               [=, to = part.data(), length = size[0]](Index x, Index offset, Index count) {
                                 // A copy of a known length is one instruction, and any other a call.
                                 if (count == quad_width && x + quad_width <= length) {
                                   std::memcpy(to + (offset - range.begin), from + x, quad_width * sizeof(T));
                                 } else {
                                   std::copy_n(from + x, std::min(count, length - x),
                                               to + (offset - range.begin));
                                 }
                               });
      }
    };
    cpu::run_ranges((end_z - z) * size[1], divide_up(voxels_worth_a_thread, size[0]), copy_rows);
    device.copy(stored.data() + range.begin * sizeof(T), part.data(), range.count() * sizeof(T));
  }
  return stored;
}

/// A fluid has no elements, so its voxels become phase 0.
void clear_fluid(Device& device, const FluidView fluid, const VoxelMaterials<double> materials,
                 std::uint8_t* phases) {
  if (fluid.row_starts == nullptr) return;
  for_each(device, fluid.rows * materials.voxels.size()[2], [=] FECONV_HD(Index row) {
    for (Index k = fluid.row_starts[row]; k < fluid.row_starts[row + 1]; ++k) {
      const FluidRun& run = fluid.runs[k];
      const Index first = materials.voxels.offset({run.begin, row % fluid.rows, row / fluid.rows});
      for (Index byte = 0; byte < Index{run.end - run.begin} * materials.phase_bytes; ++byte)
        phases[first * materials.phase_bytes + byte] = 0;
    }
  });
}

/// Assembles the diagonal of K from this rank's elements.
template <int n>
struct FindDiagonal {
  ModelView model;
  /// The elements' diagonals, for a modulus of 1.
  const NodeValues<double, n>* of_phase;
  InverseDiagonal* diagonal;

  FECONV_HD void operator()(Index offset) const {
    const Index3 node = model.nodes.point(offset);
    if (model.nodes.contains(node)) diagonal[offset] = InverseDiagonal::from(entries(node));
  }

  [[nodiscard]] FECONV_INLINE NodeValues<double, n> entries(const Index3& node) const {
    NodeValues<double, n> sum{};
    FECONV_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      const VoxelMaterial material = model.material(model.nodes.voxel_at(node, corner));
      if (material.phase == 0) continue;
      for (int c = 0; c < n; ++c) sum[c] += material.modulus * of_phase[material.phase][c];
    }
    return sum;
  }
};

/// Finds the diagonal again on the slab's two faces, where a node may have elements on two ranks.
template <int n>
void accumulate_diagonal(Device& device, const Interface& interface, const FindDiagonal<n> own) {
  if (interface.ranks().alone()) return;
  const NodeMap nodes = own.model.nodes;
  Sides<OwnedVector<double, n>> storage;
  for (int side = 0; side < 2; ++side) {
    const NodeRange face = interface.nodes_on(side);
    storage[side] = {device, face.count()};
    const NodalVector<double, n> sums = storage[side];
    for_each(device, face.count(), [=] FECONV_HD(Index k) {
      const Index3 node = nodes.point(face.begin + k);
      if (nodes.contains(node)) sums.store(k, own.entries(node));
    });
  }
  const Sides<Columns<double>> columns{storage[0].columns(), storage[1].columns()};
  interface.start_accumulating(columns);
  interface.finish_accumulating(columns);
  for (int side = 0; side < 2; ++side) {
    const NodalVector<double, n> sums = storage[side];
    InverseDiagonal* diagonal = own.diagonal + interface.nodes_on(side).begin;
    for_each(device, sums.stride,
             [=] FECONV_HD(Index k) { diagonal[k] = InverseDiagonal::from(sums.at(k)); });
  }
}

template <int n>
Buffer<InverseDiagonal> inverse_diagonal(Device& device, const ModelView model, const Interface& interface,
                                         const PackList& supported,
                                         std::span<const std::uint8_t> held_components) {
  const Buffer<NodeValues<double, n>> phase_buffer(device, model.materials.phase_count);
  NodeValues<double, n>* of_phase = phase_buffer.data();
  for_each(device, phase_buffer.size(), [=] FECONV_HD(Index phase) {
    of_phase[phase] = model.element_diagonal<n>({static_cast<std::uint32_t>(phase), 1});
  });
  auto buffer = Buffer<InverseDiagonal>::zeros(device, model.nodes.stride());
  InverseDiagonal* diagonal = buffer.data();
  const FindDiagonal<n> find{model, of_phase, diagonal};
  for_each(device, model.nodes.count(), find);
  accumulate_diagonal(device, interface, find);

  const Buffer<std::uint8_t> held_buffer(device, held_components);
  const std::uint8_t* held = held_buffer.data();
  const Index* offsets = supported.items();
  for_each(device, supported.size(), [=] FECONV_HD(Index k) {
    for (int c = 0; c < n; ++c) {
      if (has_component(held[k], c)) diagonal[offsets[k]].hold(c);
    }
  });
  return buffer;
}

struct CountSolid {
  ModelView model;

  FECONV_HD Sums operator()(int /*system*/, Index offset) const {
    return {model.material(model.nodes.point(offset)).phase != 0 ? 1.0 : 0.0};
  }
};

/// The view's sizes and units. Its arrays come later.
ModelView measure(const Model& model, const NodeMap& nodes, double stress_unit) {
  ModelView view{};
  view.nodes = nodes;
  view.materials.voxels = nodes.cropped(model.slab_size());
  view.materials.element = element_kind(model);
  view.row_length = constant_count(view.materials.element);
  view.spacing = model.spacing;
  view.materials.factors = ElementFactors<double>::of(model.formulation, model.spacing);
  view.stress_unit = stress_unit;
  view.force_unit = element_force_unit(stress_unit, model.spacing);
  return view;
}

}  // namespace

ElementKind element_kind(const Model& model) {
  const auto isotropic = [&](const Phase& phase) { return phase.has_isotropic_moduli(model.physics); };
  const bool all_isotropic = std::all_of(model.phases.begin() + 1, model.phases.end(), isotropic);
  return {all_isotropic ? Symmetry::isotropic : Symmetry::anisotropic, shape_of(model.spacing),
          model.formulation, model.physics};
}

Index first_solid_phase(const Model& model) {
  const auto solid = std::ranges::find_if(model.phases, &Phase::is_solid);
  return solid == model.phases.end() ? 0 : solid - model.phases.begin();
}

DeviceModel::DeviceModel(Device& device, const Model& model, const Supports& supports)
    : device_(device),
      model_(model),
      supports_(supports),
      moduli_range_(modulus_range(model)),
      stored_(device, model, supports.nodes),
      view_(measure(model, stored_.on_device(), moduli_range_.most)),
      interface_(voxel_interface(device, model, host_nodes())),
      support_list_(pack_list(supports.nodes)),
      pores_(device, model, supports, host_nodes(), interface_, view_.force_unit) {
  upload_phases();
  upload_voxels();
  diagonal_ = with_components(model.physics, [&]<int n>() {
    return inverse_diagonal<n>(device, view_, interface_, support_list_, supports.held);
  });
  view_.diagonal = diagonal_.data();
}

void DeviceModel::upload_phases() {
  const std::vector<double> table = constants_table(model_, view_.materials.element, view_.stress_unit);
  table_ = Buffer<double>(device_, table);
  float_table_ = Buffer<float>(device_, std::vector<float>(table.begin(), table.end()));
  std::vector<PhaseTraits> traits;
  traits.reserve(model_.phases.size());
  for (const Phase& phase : model_.phases) {
    traits.push_back({phase.expansion, phase.density, phase.young,
                      phase.largest_modulus() / view_.stress_unit, phase.share, phase.material,
                      phase.laminate, phase.flat_axis, phase.sliver});
  }
  traits_ = Buffer<PhaseTraits>(device_, traits);
  view_.traits = traits_.data();
  laminates_ = Buffer<Laminate>(device_, model_.laminates);
  view_.laminates = laminates_.data();
  view_.materials.table = table_.data();
  view_.materials.phase_count = traits_.size();
}

void DeviceModel::upload_voxels() {
  VoxelMaterials<double>& materials = view_.materials;
  const GridMap voxels = host_nodes().cropped(model_.slab_size());
  std::visit(
      [&](const auto& phases) {
        phases_ = upload_stored(device_, std::span(phases), voxels);
        materials.phase_bytes = sizeof(phases[0]);
      },
      model_.phase_of_voxel);
  materials.phases = phases_.data();
  clear_fluid(device_, pores_.fluid(), materials, phases_.data());
  if (model_.modulus_of_voxel.empty()) return;
  moduli_ = upload_stored(device_, std::span(model_.modulus_of_voxel), voxels);
  materials.moduli = moduli_.data();
  materials.modulus_bytes = sizeof(float);
}

Buffer<std::uint8_t> DeviceModel::upload_parameters() const {
  return upload_stored(device_, std::span(model_.plastic.parameters_of_voxel),
                       host_nodes().cropped(model_.slab_size()));
}

template <>
VoxelMaterials<double> DeviceModel::materials() const {
  return view_.materials;
}

template <>
VoxelMaterials<float> DeviceModel::materials() const {
  const VoxelMaterials<double>& m = view_.materials;
  const auto factors = ElementFactors<float>::of(model_.formulation, model_.spacing);
  return {m.voxels, m.element,     factors,  float_table_.data(), m.phase_count,
          m.phases, m.phase_bytes, m.moduli, m.modulus_bytes};
}

bool DeviceModel::fills_box(Reduction& reduction) const {
  return total_of(reduction, view_.nodes.count(), CountSolid{view_}).front() ==
         static_cast<double>(product(model_.size));
}

PackList DeviceModel::pack_list(std::span<const Index> nodes) const {
  std::vector<Index> offsets(nodes.size());
  const SlabNodes points(model_);
  std::transform(nodes.begin(), nodes.end(), offsets.begin(),
                 [&](Index number) { return host_nodes().offset(points(number)); });
  return {device_, offsets};
}

}  // namespace feconv
