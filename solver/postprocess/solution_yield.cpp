// How much of a solid has yielded, and how far it has turned, on the device.
#include "kernels/algorithms/sum_each.hpp"
#include "solver/postprocess/solution.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {
namespace {

struct MeasureYield {
  enum Slot { volume, yielded };

  SolutionView solution;

  FECONV_HD Sums operator()(int /*system*/, Index offset) const {
    const ModelView& model = solution.model;
    const Index3 voxel = model.nodes.point(offset);
    const std::uint32_t phase = model.material(voxel).phase;
    if (phase == 0) return {};
    const PhaseTraits& traits = model.traits[phase];
    Sums sums{traits.share};
    const History* histories = solution.plastic.histories(model, voxel, phase);
    for (int k = 0; histories != nullptr && k < (traits.laminate < 0 ? 1 : 2); ++k) {
      const double share =
          traits.laminate < 0 ? traits.share : model.laminates[traits.laminate].laminae[k].share;
      for (const double strain : histories[k].accumulated) sums[yielded] += strain > 0 ? share / 8 : 0;
    }
    return sums;
  }
};

struct MeasureRotation {
  enum Slot { turned, first_order, second_order };

  SolutionView solution;

  FECONV_HD Sums operator()(int /*system*/, Index offset) const {
    const ModelView& model = solution.model;
    const Index3 voxel = model.nodes.point(offset);
    if (model.material(voxel).phase == 0) return {};
    const VoxelState state = solution.at(voxel);
    const Vector3 turn = Elasticity::rotation(
        model.nodes.modes<double>(solution.displacement, voxel),
        {1 / (8 * model.spacing[0]), 1 / (8 * model.spacing[1]), 1 / (8 * model.spacing[2])});
    const double square = turn[0] * turn[0] + turn[1] * turn[1] + turn[2] * turn[2];
    // A fibre that turns by the angle a draws its ends together by a^2 / 2, unless it lies along the axis.
    const Vector6 shortening{square - turn[0] * turn[0], square - turn[1] * turn[1],
                             square - turn[2] * turn[2], -2 * turn[1] * turn[2],
                             -2 * turn[0] * turn[2],     -2 * turn[0] * turn[1]};
    constexpr double limit = YieldMeasures::large_rotation;
    return {square > limit * limit ? state.share : 0,
            state.share * plasticity::work(state.stress, state.strain),
            -state.share * plasticity::work(state.stress, shortening)};
  }
};

}  // namespace

YieldMeasures Solution::yield_measures() const {
  Reduction reduction(state().model.device(), 1, state().model.ranks());
  const Index stored = state().model.view().nodes.count();
  const Sums yield = total_of(reduction, stored, MeasureYield{state().view()});
  const Sums rotation = total_of(reduction, stored, MeasureRotation{state().view()});
  const double volume = yield[MeasureYield::volume];
  const double work = rotation[MeasureRotation::first_order];
  if (volume == 0) return {};
  return {yield[MeasureYield::yielded] / volume, rotation[MeasureRotation::turned] / volume,
          work > 0 ? rotation[MeasureRotation::second_order] / work : 0};
}

}  // namespace feconv
