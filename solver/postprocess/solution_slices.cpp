// The cuts through a solution that the report shows.
#include <limits>

#include "kernels/runtime/for_each.hpp"
#include "solver/postprocess/solution.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {

std::array<Slice, 3> Solution::slices() const {
  const SolutionView solution = state_.view();
  const Model& model = state_.model.host();
  std::array<Slice, 3> slices;
  for (int axis = 0; axis < 3; ++axis) {
    Index3 extents = model.slab_size();
    extents[axis] = 1;
    const ContiguousIndex<3> points(extents);
    const Index middle = model.size[axis] / 2;
    const Index in_slab = middle - (axis == 2 ? model.slab().begin : 0);
    std::vector<float> own(axis < 2 || model.slab().holds(middle) ? points.count() : 0);
    const Buffer<float> buffer(state_.model.device(), std::ssize(own));
    float* pixels = buffer.data();
    for_each(state_.model.device(), std::ssize(own), [=] FECONV_HD(Index pixel) {
      Index3 voxel = points(pixel);
      voxel[axis] = in_slab;
      const VoxelState state = solution.at(voxel);
      pixels[pixel] = state.material < 0 || state.sliver ? std::numeric_limits<float>::quiet_NaN()
                                                         : static_cast<float>(state.von_mises);
    });
    buffer.download(own);
    slices[axis] = {axis, middle, model.size[plane_axes(axis)[0]], model.size[plane_axes(axis)[1]],
                    model.ranks.joined(own)};
  }
  return slices;
}

}  // namespace feconv
