// The flux and the temperatures in each material of a conductor.
#include <algorithm>

#include "kernels/runtime/for_each.hpp"
#include "kernels/runtime/trace.hpp"
#include "solver/postprocess/solution.hpp"
#include "solver/postprocess/solved_conduction.hpp"

namespace feconv {
namespace {

/// The most sums that are kept on the device, unless there are more materials.
constexpr Index most_flux_sums = Index{1} << 17;

/// Until the end, the means of both hold their integrals.
FECONV_INLINE void add_flux_sums(FluxStatistics& sum, const FluxStatistics& more) {
  if (more.voxels == 0) return;
  const FluxStatistics& so_far = sum.voxels > 0 ? sum : more;
  sum.least_temperature = fmin(so_far.least_temperature, more.least_temperature);
  sum.greatest_temperature = fmax(so_far.greatest_temperature, more.greatest_temperature);
  sum.voxels += more.voxels;
  sum.volume += more.volume;
  for (int axis = 0; axis < 3; ++axis) {
    sum.mean_gradient[axis] += more.mean_gradient[axis];
    sum.mean_flux[axis] += more.mean_flux[axis];
  }
  sum.largest_flux = fmax(sum.largest_flux, more.largest_flux);
}

/// A lane is a thread's share of the stored voxels. Each has a row of sums of its own, one for each material,
/// so no sum depends on the threads' order.
struct TallyFlux {
  FluxView solution;
  double datum;
  Index first_layer;
  Index lanes;
  Index materials;
  /// A GPU's neighbouring lanes take neighbouring voxels. On the CPU, a lane takes one stretch of them.
  bool interleaved;
  /// [lane][material].
  FluxStatistics* sums;

  [[nodiscard]] FECONV_INLINE std::array<double, 2> temperatures_at(const Index3& voxel) const {
    std::array<double, 2> range{INFINITY, -INFINITY};
    for (int corner = 0; corner < 8; ++corner) {
      const Index3 point{voxel[0] + corner_side(corner, 0), voxel[1] + corner_side(corner, 1),
                         first_layer + voxel[2] + corner_side(corner, 2)};
      const double value =
          datum + solution.total(0, solution.model.nodes.corner_offset(voxel, corner), point);
      range = {fmin(range[0], value), fmax(range[1], value)};
    }
    return range;
  }

  FECONV_HD void operator()(Index lane) const {
    const ModelView& model = solution.model;
    const Index stretch = divide_up(model.nodes.count(), lanes);
    for (Index k = 0; k < stretch; ++k) {
      const Index offset = interleaved ? lane + k * lanes : lane * stretch + k;
      if (offset >= model.nodes.count()) break;
      const Index3 voxel = model.nodes.point(offset);
      const std::uint32_t phase = model.material(voxel).phase;
      if (phase == 0) continue;
      const auto [least, greatest] = temperatures_at(voxel);
      for (int lamina = 0; lamina < (model.traits[phase].laminate < 0 ? 1 : 2); ++lamina) {
        const FluxState state = solution.at(voxel, lamina);
        FluxStatistics own{1,     state.share, {}, {}, state.sliver || lamina == 1 ? 0 : state.flux_size(),
                           least, greatest};
        for (int axis = 0; axis < 3; ++axis) {
          own.mean_gradient[axis] = state.share * state.gradient[axis];
          own.mean_flux[axis] = state.share * state.flux[axis];
        }
        add_flux_sums(sums[lane * materials + state.material], own);
      }
    }
  }
};

}  // namespace

std::vector<FluxStatistics> Solution::flux_statistics() const {
  const Trace trace("statistics");
  Device& device = model().device();
  const Index materials = model().host().material_count;
  const Index lanes = std::clamp<Index>(model().view().nodes.count() / (device.is_cuda() ? 256 : 4096), 1,
                                        std::max<Index>(1, most_flux_sums / materials));
  const auto sums = Buffer<FluxStatistics>::zeros(device, lanes * materials);
  for_each(device, lanes,
           TallyFlux{conduction().view(), conduction().datum, model().host().slab().begin, lanes, materials,
                     device.is_cuda(), sums.data()});

  const auto folded = [materials](std::vector<FluxStatistics> rows) {
    for (Index k = materials; k < std::ssize(rows); ++k) add_flux_sums(rows[k % materials], rows[k]);
    rows.resize(materials);
    return rows;
  };
  std::vector<FluxStatistics> all = folded(model().ranks().joined(folded(sums.download())));
  for (FluxStatistics& material : all) {
    for (int axis = 0; axis < 3 && material.voxels > 0; ++axis) {
      material.mean_gradient[axis] /= material.volume;
      material.mean_flux[axis] /= material.volume;
    }
  }
  return all;
}

}  // namespace feconv
