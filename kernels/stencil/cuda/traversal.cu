#include "kernels/stencil/cuda/traversal.cuh"

namespace feconv::cuda {
namespace {

template <class T>
constexpr int wide = 16 / sizeof(T);

/// One component leaves room for larger tiles, of which the halo is a smaller share.
template <class Element>
constexpr int wide_threads = Element::components == 1 ? 256 : 128;

/// Isotropic floats leave room for a third block, but only just: one more register would spill.
template <class T, class Element, Stored stored>
using WideShape =
    std::conditional_t<sizeof(T) == 4 && Element::isotropic,
                       BlockShape<wide<T>, wide_threads<Element>, 3, stored, TablePlace::shared>,
                       BlockShape<wide<T>, wide_threads<Element>, 2, stored>>;

/// For arrays that others own, whose rows may start anywhere, and where shared memory is short.
template <class T, class Element>
using NarrowShape = BlockShape<1, sizeof(T) == 4 ? 256 : 128,
                               sizeof(T) == 4 && Element::has_cube_formulas ? 3 : 2, Stored::either>;

template <class T, int n>
bool takes_wide_loads(const Traversal<T, n>& traversal) {
  const Pass<T, n>& pass = traversal.pass;
  const GridMap& voxels = traversal.materials.voxels;
  std::uintptr_t addresses = 0;
  for (const void* array : std::initializer_list<const void*>{
           pass.x.data, pass.rhs.data, pass.other.data, pass.out.data, pass.diagonal,
           traversal.materials.phases, traversal.materials.moduli}) {
    addresses |= reinterpret_cast<std::uintptr_t>(array);
  }
  const Index strides = traversal.nodes.row_pitch() | traversal.nodes.plane_pitch() |
                        traversal.nodes.stride() | voxels.row_pitch() | voxels.plane_pitch() |
                        voxels.stride() | pass.out.stride;
  return addresses % 16 == 0 && strides % wide<T> == 0 && traversal.materials.modulus_bytes * wide<T> <= 16;
}

/// A multiprocessor needs a second block to work on while the first waits at its barrier.
constexpr int least_wide_blocks = 2;

template <class T, class Element, Stored stored, int n>
Index launch_for_layout(const Device& device, const Traversal<T, n>& traversal) {
  using Wide = WideShape<T, Element, stored>;
  using Narrow = NarrowShape<T, Element>;
  const bool table_fits =
      Wide::table != TablePlace::shared ||
      traversal.materials.phase_count * Element::constant_count <= TraversalMemory<T, n, Wide>::table_size;
  if (traversal.shape != StencilShape::narrow && table_fits && takes_wide_loads(traversal)) {
    const int blocks = resident_blocks<T, Element, Wide>();
    if (blocks >= (traversal.shape == StencilShape::wide ? 1 : least_wide_blocks))
      return launch_traversal<T, Element, Wide>(device, traversal, blocks);
  }
  return launch_traversal<T, Element, Narrow>(device, traversal, resident_blocks<T, Element, Narrow>());
}

}  // namespace

template <class T, int n>
Index run_traversal(const Device& device, const Traversal<T, n>& traversal) {
  return with_fastest_element<n>(traversal.materials.element, [&]<class Element>(Element) {
    return traversal.nodes.groups() == nullptr
               ? launch_for_layout<T, Element, Stored::all>(device, traversal)
               : launch_for_layout<T, Element, Stored::some>(device, traversal);
  });
}

FECONV_INSTANTIATE(run_traversal, float);
FECONV_INSTANTIATE(run_traversal, double);

}  // namespace feconv::cuda
