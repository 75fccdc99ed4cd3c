// The cuts through a solution that the report shows.
#include <limits>

#include "kernels/runtime/for_each.hpp"
#include "solver/postprocess/solution.hpp"
#include "solver/postprocess/solved_conduction.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {

namespace {

FECONV_INLINE double shown_value(const VoxelState& state) { return state.von_mises; }
FECONV_INLINE double shown_value(const FluxState& state) { return state.flux_size(); }

template <class View>
std::array<Slice, 3> cut_slices(const DeviceModel& on_device, const View solution) {
  const Model& model = on_device.host();
  std::array<Slice, 3> slices;
  for (int axis = 0; axis < 3; ++axis) {
    Index3 extents = model.slab_size();
    extents[axis] = 1;
    const ContiguousIndex<3> points(extents);
    const Index middle = model.size[axis] / 2;
    const Index in_slab = middle - (axis == 2 ? model.slab().begin : 0);
    std::vector<float> own(axis < 2 || model.slab().holds(middle) ? points.count() : 0);
    const Buffer<float> buffer(on_device.device(), std::ssize(own));
    float* pixels = buffer.data();
    for_each(on_device.device(), std::ssize(own), [=] FECONV_HD(Index pixel) {
      Index3 voxel = points(pixel);
      voxel[axis] = in_slab;
      const auto state = solution.at(voxel);
      pixels[pixel] = state.material < 0 || state.sliver ? std::numeric_limits<float>::quiet_NaN()
                                                         : static_cast<float>(shown_value(state));
    });
    buffer.download(own);
    slices[axis] = {axis, middle, model.size[plane_axes(axis)[0]], model.size[plane_axes(axis)[1]],
                    model.ranks.joined(own)};
  }
  return slices;
}

}  // namespace

std::array<Slice, 3> Solution::slices() const {
  return with_state([](const auto& state) { return cut_slices(state.model, state.view()); });
}

}  // namespace feconv
