#include "kernels/stencil/cuda/sweep.cuh"

namespace feconv::cuda {
namespace {

template <class T>
constexpr int wide = 16 / sizeof(T);

/// Isotropic floats leave room for a third block, but only just: one more register would spill.
template <class T, class Element, Stored stored>
using WideShape = std::conditional_t<sizeof(T) == 4 && Element::isotropic,
                                     BlockShape<wide<T>, 128, 3, stored, TablePlace::shared>,
                                     BlockShape<wide<T>, 128, 2, stored>>;

/// For arrays that others own, whose rows may start anywhere, and where shared memory is short.
template <class T, class Element>
using NarrowShape = BlockShape<1, sizeof(T) == 4 ? 256 : 128,
                               sizeof(T) == 4 && Element::has_cube_formulas ? 3 : 2, Stored::either>;

template <class T>
bool takes_wide_loads(const Sweep<T>& sweep) {
  const Pass<T, dofs>& pass = sweep.pass;
  const GridMap& voxels = sweep.materials.voxels;
  std::uintptr_t addresses = 0;
  for (const void* array :
       std::initializer_list<const void*>{pass.x.data, pass.rhs.data, pass.other.data, pass.out.data,
                                          pass.diagonal, sweep.materials.phases, sweep.materials.moduli}) {
    addresses |= reinterpret_cast<std::uintptr_t>(array);
  }
  const Index strides = sweep.nodes.row_pitch() | sweep.nodes.plane_pitch() | sweep.nodes.stride() |
                        voxels.row_pitch() | voxels.plane_pitch() | voxels.stride() | pass.out.stride;
  return addresses % 16 == 0 && strides % wide<T> == 0 && sweep.materials.modulus_bytes * wide<T> <= 16;
}

/// A multiprocessor needs a second block to work on while the first waits at its barrier.
constexpr int least_wide_blocks = 2;

template <class T, class Element, Stored stored>
Index launch_for_layout(const Device& device, const Sweep<T>& sweep) {
  using Wide = WideShape<T, Element, stored>;
  using Narrow = NarrowShape<T, Element>;
  const bool table_fits =
      Wide::table != TablePlace::shared ||
      sweep.materials.phase_count * Element::constant_count <= SweepMemory<T, Wide>::table_size;
  if (sweep.shape != StencilShape::narrow && table_fits && takes_wide_loads(sweep)) {
    const int blocks = resident_blocks<T, Element, Wide>();
    if (blocks >= (sweep.shape == StencilShape::wide ? 1 : least_wide_blocks))
      return launch_sweep<T, Element, Wide>(device, sweep, blocks);
  }
  return launch_sweep<T, Element, Narrow>(device, sweep, resident_blocks<T, Element, Narrow>());
}

}  // namespace

template <class T>
Index run_sweep(const Device& device, const Sweep<T>& sweep) {
  return with_fastest_element(sweep.materials.element, [&]<class Element>(Element) {
    return sweep.nodes.groups() == nullptr ? launch_for_layout<T, Element, Stored::all>(device, sweep)
                                           : launch_for_layout<T, Element, Stored::some>(device, sweep);
  });
}

template Index run_sweep(const Device&, const Sweep<float>&);
template Index run_sweep(const Device&, const Sweep<double>&);

}  // namespace feconv::cuda
