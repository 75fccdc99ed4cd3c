#include "solver/discretization/batch_products.hpp"

#include <algorithm>

#include "kernels/runtime/caching_device.hpp"
#include "kernels/runtime/for_each.hpp"
#include "kernels/stencil/factored.hpp"
#include "solver/elasticity.hpp"

namespace feconv {
namespace {

/// The stencil's partial sums grow with its systems, so a larger batch is applied in parts.
constexpr int systems_at_once = 512;
constexpr std::size_t streams_remembered = 16;

/// Its memory outlives the call, which therefore neither allocates nor waits for the GPU.
Device& lasting_device(const ImageBatch& batch) {
  thread_local std::map<std::pair<std::optional<int>, Stream>, CachingDevice> devices;
  const std::pair key{batch.gpu, batch.stream};
  if (devices.size() == streams_remembered && !devices.contains(key)) devices.clear();
  return devices.try_emplace(key, device_of(batch)).first->second;
}

/// The element of a unit Young's modulus, with forces in the user's units.
template <class T>
struct UnitElement {
  using Box = IsotropicElement<dofs, VoxelShape::box>;

  Box::Constants<T> constants{};
  ElementFactors<T> factors;

  explicit UnitElement(const ImageBatch& batch)
      : factors(ElementFactors<T>::of(batch.element, batch.spacing)) {
    const double scale = element_force_unit(1, batch.spacing);
    std::ranges::transform(Box::constants(stiffness_from_young(1, batch.poisson), batch.element),
                           constants.begin(),
                           [&](double constant) { return static_cast<T>(scale * constant); });
  }
};

/// A kernel's arguments travel with its launch, whereas a copy to the GPU would wait for the stream.
template <class T>
struct WriteTable {
  UnitElement<T> element;
  T* table;
  FECONV_HD void operator()(Index k) const { table[k] = element.constants[k]; }
};

/// v . K u in each voxel, for a unit modulus, summed over the image's cases.
template <class T, VoxelShape shape>
struct VoxelWork {
  UnitElement<T> element;
  /// [x, y, z, image].
  ContiguousIndex<4> voxels;
  NodeMap nodes;
  int cases;
  NodalVector<const T, dofs> u;
  NodalVector<const T, dofs> v;
  T* out;

  FECONV_HD void operator()(Index number) const {
    const auto [x, y, z, image] = voxels(number);
    T sum = 0;
    for (Index system = image * cases; system < (image + 1) * cases; ++system) {
      const Modes<T> forces = IsotropicElement<dofs, shape>::forces(
          nodes.modes<T>(u.system(system), {x, y, z}), element.constants, element.factors);
      sum += modal_work(forces, nodes.modes<T>(v.system(system), {x, y, z}));
    }
    out[number] = sum;
  }
};

}  // namespace

std::unique_ptr<Device> device_of(const ImageBatch& batch) {
  return batch.gpu ? Device::cuda(*batch.gpu, batch.stream) : Device::cpu();
}

template <class T>
void multiply_batch(const ImageBatch& batch, int cases, const T* u, T* out) {
  Device& device = lasting_device(batch);
  const UnitElement<T> element(batch);
  const Buffer<T> table(device, std::ssize(element.constants));
  for_each(device, table.size(), WriteTable<T>{element, table.data()});

  Reduction reduction(device, 1);
  const NodeMap nodes(GridMap::dense(batch.nodes()));
  VoxelMaterials<T> materials{.voxels = GridMap::dense(batch.voxels),
                              .element = {Symmetry::isotropic, shape_of(batch.spacing), batch.element},
                              .factors = element.factors,
                              .table = table.data()};
  const Index part = std::max(1, systems_at_once / cases);
  for (Index first = 0; first < batch.images; first += part) {
    const auto images = static_cast<int>(std::min(part, batch.images - first));
    std::visit(
        [&](const auto* young) {
          materials.moduli = young + first * materials.voxels.stride();
          materials.modulus_bytes = sizeof(*young);
        },
        batch.young);
    FactoredStencil<T, dofs>(reduction, nodes, materials, images, cases)
        .apply({.x = ConstVector<T, dofs>{u, nodes.stride()}.system(first * cases, images * cases),
                .out = NodalVector<T, dofs>{out, nodes.stride()}.system(first * cases, images * cases)});
  }
}

template <class T>
void find_voxel_work(const ImageBatch& batch, int cases, const T* u, const T* v, T* out) {
  const ContiguousIndex<4> voxels({batch.voxels[0], batch.voxels[1], batch.voxels[2], batch.images});
  const NodeMap nodes(GridMap::dense(batch.nodes()));
  const auto run = [&]<VoxelShape shape>() {
    for_each(*device_of(batch), voxels.count(),
             VoxelWork<T, shape>{
                 UnitElement<T>(batch), voxels, nodes, cases, {u, nodes.stride()}, {v, nodes.stride()}, out});
  };
  if (shape_of(batch.spacing) == VoxelShape::cube) return run.template operator()<VoxelShape::cube>();
  run.template operator()<VoxelShape::box>();
}

template void multiply_batch(const ImageBatch&, int, const float*, float*);
template void multiply_batch(const ImageBatch&, int, const double*, double*);
template void find_voxel_work(const ImageBatch&, int, const float*, const float*, float*);
template void find_voxel_work(const ImageBatch&, int, const double*, const double*, double*);

}  // namespace feconv
