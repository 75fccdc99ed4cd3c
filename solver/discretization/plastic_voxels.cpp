#include "solver/discretization/plastic_voxels.hpp"

#include <algorithm>

#include "kernels/algorithms/sort_by_key.hpp"
#include "kernels/algorithms/sum_each.hpp"
#include "kernels/errors.hpp"
#include "kernels/runtime/trace.hpp"
#include "solver/discretization/plastic_kernels.hpp"
#include "solver/elasticity.hpp"

namespace feconv {
namespace {

/// Voxels take turns along each axis. Where an odd number of them wraps, the last has a third colour.
constexpr int colour_count = 27;

struct FindGroup {
  ModelView model;
  PlasticView plastic;
  std::uint32_t* keys;

  FECONV_HD void operator()(Index offset) const {
    const Index3 voxel = model.nodes.point(offset);
    const int kind = plastic.kind(model, model.material(voxel).phase);
    int colour = 0;
    for (int axis = 2; axis >= 0; --axis) {
      const bool closes = model.periodic(axis) && voxel[axis] + 1 == model.voxels()[axis];
      colour = 3 * colour + (closes && voxel[axis] % 2 == 0 ? 2 : static_cast<int>(voxel[axis] % 2));
    }
    keys[offset] = kind < 0 ? kind_count * colour_count : kind * colour_count + colour;
  }
};

/// Three components at a time.
struct AddIntegrals {
  const Vector6* integrals;
  int first;

  FECONV_HD Sums operator()(int /*system*/, Index entry) const {
    return {integrals[entry][first], integrals[entry][first + 1], integrals[entry][first + 2]};
  }
};

Index record_bytes(int kind) {
  return with_point(kind, []<class Point>(const Point&) -> Index { return sizeof(YieldRecord<Point>); });
}

double shortest_edge_of(const ModelView& model) { return std::ranges::min(model.spacing); }

/// Of all ranks' phases, a material's own is the first.
PlasticMaterial describe_material(const Model& model, int material, const Plasticity& law,
                                  double stress_unit) {
  PlasticMaterial described{.law = plasticity::law_position(law.model)};
  const auto phase = std::ranges::find(model.phases, material, &Phase::material);
  if (phase != model.phases.end()) {
    described.constants.bulk = voigt_bulk(phase->stiffness) / stress_unit;
    described.constants.shear = voigt_shear(phase->stiffness) / stress_unit;
  }
  for (int k = 0; k < 2; ++k) {
    described.constants.parameters[k] = law.parameters[k].value / stress_unit;
    described.graded[k] = law.parameters[k].law.has_value();
  }
  described.constants.curve_points = static_cast<int>(law.curve.size());
  return described;
}

}  // namespace

struct PlasticVoxels::Update {
  ImposedStrain strain;
  NodalVector<const double, dofs> u;
  NodalVector<double, dofs> forces{};
  bool commits = false;
};

PlasticVoxels::PlasticVoxels(const DeviceModel& model, Reduction& reduction, bool integrates)
    : model_(model), reduction_(reduction), softening_share_(model.device(), std::array{1.0}) {
  Device& device = model.device();
  view_.points = GaussPoints<double>::of(model.host().formulation, model.host().spacing);
  upload_materials();
  list_voxels();
  records_ = Buffer<std::uint32_t>::zeros(device, model.view().nodes.stride());
  view_.records = records_.data();
  weights_ = Buffer<float>::zeros(device, offsets_.size());
  if (integrates) integrals_ = Buffer<Vector6>::zeros(device, std::max<Index>(1, offsets_.size()));
}

void PlasticVoxels::upload_materials() {
  Device& device = model_.device();
  const PlasticMaterials& plastic = model_.host().plastic;
  const double unit = model_.view().stress_unit;
  std::vector<plasticity::CurvePoint> curves;
  for (const std::optional<Plasticity>& law : plastic.laws) {
    if (!law) continue;
    for (const auto& [strain, stress] : law->curve) curves.push_back({strain, stress / unit});
  }
  curves_ = Buffer<plasticity::CurvePoint>(device, curves);
  std::vector<PlasticMaterial> materials(plastic.laws.size());
  const plasticity::CurvePoint* curve = curves_.data();
  for (int m = 0; m < std::ssize(materials); ++m) {
    const std::optional<Plasticity>& law = plastic.laws[m];
    if (!law) continue;
    materials[m] = describe_material(model_.host(), m, *law, unit);
    materials[m].constants.curve = std::exchange(curve, curve + law->curve.size());
  }
  materials_ = Buffer<PlasticMaterial>(device, materials);
  laminates_ = Buffer<PlasticLaminate>(device, plastic.laminates);
  if (!plastic.parameters_of_voxel.empty()) parameters_ = model_.upload_parameters();
  view_.materials = materials_.data();
  view_.laminates = laminates_.data();
  view_.parameters_of_voxel = reinterpret_cast<const GradedParameters*>(parameters_.data());
}

void PlasticVoxels::list_voxels() {
  Device& device = model_.device();
  const Index stored = model_.view().nodes.count();
  const Buffer<std::uint32_t> room(device, 4 * stored);
  Scratch scratch(device, room.data(), room.size() * sizeof(std::uint32_t));
  const Lease<std::uint32_t> keys(scratch, stored);
  const Lease<std::uint32_t> order(scratch, stored);
  for_each(device, stored, FindGroup{model_.view(), view_, keys.data()});
  constexpr int keys_of_groups = kind_count * colour_count;
  const std::vector<Index> starts =
      sort_by_key(device, scratch, keys.data(), stored, keys_of_groups + 1, order.data());
  offsets_ = Buffer<std::uint32_t>(device, starts[keys_of_groups]);
  if (offsets_.size() > 0)
    device.copy(offsets_.data(), order.data(), offsets_.size() * sizeof(std::uint32_t));

  Index parts = 0;
  for (int key = 0; key < keys_of_groups; ++key) {
    const Index count = starts[key + 1] - starts[key];
    if (count == 0) continue;
    groups_.push_back({key / colour_count, starts[key], count, parts,
                       std::min(divide_up(count, 256), 2 * Reduction::max_parts)});
    parts += groups_.back().parts;
  }
  parts_ = Buffer<Sums>::zeros(device, parts + 1);
  for (int kind = 0; kind < kind_count; ++kind) {
    const auto key = static_cast<std::size_t>(kind) * colour_count;
    pools_.emplace_back(device, record_bytes(kind), starts[key + colour_count] - starts[key]);
    view_.pools[kind] = pools_.back().view();
  }
}

VoxelGroup PlasticVoxels::arrays_of(const Group& group, bool integrates) const {
  return {model_.view().nodes,
          offsets_.data() + group.first,
          weights_.data() + group.first,
          integrates && integrals_.size() > 0 ? integrals_.data() + group.first : nullptr,
          records_.data(),
          view_.pools[group.kind],
          shortest_edge_of(model_.view())};
}

void PlasticVoxels::update(const Update& request) const {
  for (const Group& group : groups_) {
    with_point(group.kind, [&]<class Point>(const Point&) {
      const UpdateVoxels<Point> body{arrays_of(group, true), model_.view(),  view_, request.strain, request.u,
                                     request.forces,         request.commits};
      sum_in_parts(model_.device(), 1, group.count, body, group.parts, parts_.data() + group.first_part);
    });
  }
}

bool PlasticVoxels::make_room() {
  std::size_t bytes = 0;
  for (const RecordPool& pool : pools_) bytes += pool.wanted_bytes();
  const Communicator& ranks = model_.ranks();
  if (!ranks.any(bytes > 0)) return false;
  // What follows from the solution needs some room too.
  constexpr std::size_t reserve = std::size_t{64} << 20;
  if (ranks.any(bytes > 0 && bytes + reserve > model_.device().available_bytes())) {
    for (RecordPool& pool : pools_) pool.refuse();
    throw NoRoomToYield();
  }
  for (RecordPool& pool : pools_) pool.grow();
  return true;
}

EigenstressSums PlasticVoxels::add_forces(const ImposedStrain& strain, ConstVector<double, dofs> u,
                                          NodalVector<double, dofs> forces) {
  const Trace trace("return mapping");
  model_.interface().make_additive(forces);
  update({strain, u, forces});
  model_.interface().accumulate(forces);
  // The forces are right even without a record, but the softening has not been kept.
  if (make_room()) update({strain, u});
  reduction_.finish(parts_.data(), parts_.size(), 1, reduction_.total());
  const double work = reduction_.read_total().front();
  return {work, last_integral()};
}

void PlasticVoxels::commit(const ImposedStrain& strain, ConstVector<double, dofs> u) {
  update({strain, u, {}, true});
}

template <class T>
void PlasticVoxels::soften(const SofteningPass<T>& pass) const {
  const Model& model = model_.host();
  VoigtVector<T> uniform{};
  for (int k = 0; k < 6; ++k)
    uniform[k] = static_cast<T>(pass.uniform_strain[k] * shortest_edge_of(model_.view()));
  if (pass.out.data != nullptr) model_.interface().make_additive(pass.out);
  for (const Group& group : groups_) {
    with_point(group.kind, [&]<class Point>(const Point&) {
      // A pass whose work is wanted is one of CG's, which needs no integral.
      const SoftenVoxels<Point, T> body{arrays_of(group, pass.work == nullptr),
                                        GaussPoints<T>::of(model.formulation, model.spacing), pass,
                                        softening_share_.data(), uniform};
      sum_in_parts<std::is_same_v<T, float> ? Simd::yes : Simd::no>(
          model_.device(), 1, group.count, body, group.parts, parts_.data() + group.first_part);
    });
  }
  if (pass.out.data != nullptr) model_.interface().accumulate(pass.out);
  if (pass.work != nullptr) reduction_.finish(parts_.data(), parts_.size(), 1, pass.work);
}

template void PlasticVoxels::soften(const SofteningPass<float>&) const;
template void PlasticVoxels::soften(const SofteningPass<double>&) const;

Vector6 PlasticVoxels::last_integral() const {
  Vector6 integral{};
  for (int first = 0; first < 6 && integrals_.size() > 0; first += 3) {
    const Sums sums = total_of(reduction_, offsets_.size(), AddIntegrals{integrals_.data(), first});
    std::copy_n(sums.begin(), 3, integral.begin() + first);
  }
  return integral;
}

double PlasticVoxels::bytes_for(const Model& model, double stored_voxels, double voxels, double yielded) {
  Index record = 0;
  for (const std::optional<Plasticity>& law : model.plastic.laws) {
    if (law) record = std::max(record, record_bytes(plasticity::law_position(law->model)));
  }
  const double parameters = model.plastic.parameters_of_voxel.empty() ? 0 : sizeof(GradedParameters);
  return (sizeof(std::uint32_t) + parameters) * stored_voxels +
         (sizeof(std::uint32_t) + sizeof(float)) * voxels + static_cast<double>(record) * yielded +
         static_cast<double>(model.plastic.laminates.size() * sizeof(PlasticLaminate));
}

}  // namespace feconv
