// The virtual work of each material's nodal forces, on the device: its share of the load at a plate, and in
// each layer.
#include <algorithm>

#include "kernels/runtime/for_each.hpp"
#include "kernels/runtime/trace.hpp"
#include "solver/postprocess/solution.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {
namespace {

struct MaterialWork {
  int material = -1;
  /// Of the voxel.
  double share = 0;
  double work = 0;
};

/// A second material has a part in it where the voxel is a laminate.
using WorkByMaterial = std::array<MaterialWork, 2>;
using CornerMotions = std::array<Vector3, 8>;

/// The work of a uniform stress.
FECONV_INLINE MaterialWork work_of_stress(const VoxelState& state, const Vector3& spacing,
                                          const CornerMotions& motions) {
  const Vector3 areas = quarter_faces(spacing);
  double work = 0;
  FECONV_ROLLED
  for (int corner = 0; corner < 8; ++corner) {
    for (int ij = 0; ij < 9; ++ij)
      work += state.stress[voigt(ij / 3, ij % 3)] * corner_sign(corner, ij % 3) * areas[ij % 3] *
              motions[corner][ij / 3];
  }
  return {state.material, state.share, state.share * work};
}

/// The work of a yielded voxel's eigenstresses, in the model's `force_unit`.
FECONV_INLINE double work_of_eigenstress(const SolutionView& solution, const History* histories,
                                         const VoxelMaterial& material, const CornerMotions& motions) {
  const ModelView& model = solution.model;
  const PhaseTraits& traits = model.traits[material.phase];
  const PointTensors<double> strains = solution.plastic.points.strains(modes_of(motions), {});
  double work = 0;
  FECONV_ROLLED
  for (int point = 0; point < 8; ++point) {
    Vector6 eigenstress = histories[0].at(point).eigenstress;
    if (traits.laminate >= 0)
      eigenstress =
          solution.plastic.bond(model, material).mix(eigenstress, histories[1].at(point).eigenstress);
    work += plasticity::work(eigenstress, tensor_at(strains, point));
  }
  return traits.share * model.shortest_edge() * work / 8;
}

FECONV_INLINE WorkByMaterial work_of_voxel(const SolutionView& solution, const Index3& voxel,
                                           const CornerMotions& motions) {
  const ModelView& model = solution.model;
  const VoxelMaterial material = model.material(voxel);
  if (material.phase == 0) {
    const VoxelState fluid = solution.in_fluid(voxel);
    return {fluid.material < 0 ? MaterialWork{} : work_of_stress(fluid, model.spacing, motions),
            MaterialWork{}};
  }
  const PhaseTraits& traits = model.traits[material.phase];
  MaterialWork own{traits.material, traits.share, 0};
  const Modes<double> modes =
      solution.imposed.elastic_modes(model, solution.displacement, voxel, material.phase);
  const auto forces = corners_of(model.forces(modes, material));
  for (int k = 0; k < 8 * dofs; ++k)
    own.work += model.force_unit * forces[k / dofs][k % dofs] * motions[k / dofs][k % dofs];
  if (const History* histories = solution.plastic.histories(model, voxel, material.phase))
    own.work -= model.force_unit * work_of_eigenstress(solution, histories, material, motions);
  if (traits.laminate < 0) return {own, MaterialWork{}};
  const MaterialWork second = work_of_stress(solution.at(voxel, 1), model.spacing, motions);
  return {MaterialWork{own.material, own.share - second.share, own.work - second.work}, second};
}

/// A lane is a thread's share of one layer's voxels. Each has a row of sums of its own, one for each
/// material, so no sum depends on the threads' order.
struct TallyLayers {
  SolutionView solution;
  int axis;
  Vector3 translation;
  Vector3 rotation;
  Index first_layer;
  Index lanes_a_layer;
  Index materials;
  /// A GPU's neighbouring lanes take neighbouring voxels. On the CPU, a lane takes one stretch of them.
  bool interleaved;
  /// [layer][lane][material], with areas in voxels.
  LayerLoad* sums;

  FECONV_HD void operator()(Index thread) const {
    const Index3 size = solution.model.voxels();
    const Index layer = axis == 0 ? thread % size[0] : thread / lanes_a_layer;
    const Index lane = axis == 0 ? thread / size[0] : thread % lanes_a_layer;
    const int fast = plane_axes(axis)[0];
    const int slow = plane_axes(axis)[1];
    const Index stretch = divide_up(size[fast] * size[slow], lanes_a_layer);
    const Index end =
        interleaved ? size[fast] * size[slow] : std::min((lane + 1) * stretch, size[fast] * size[slow]);
    LayerLoad* const own = sums + (layer * lanes_a_layer + lane) * materials;
    for (Index k = interleaved ? lane : lane * stretch; k < end; k += interleaved ? lanes_a_layer : 1) {
      Index3 voxel{};
      voxel[axis] = layer;
      voxel[fast] = k % size[fast];
      voxel[slow] = k / size[fast];
      if (solution.model.material(voxel).phase == 0 && solution.in_fluid(voxel).material < 0) continue;
      for (const MaterialWork& part : work_of_voxel(solution, voxel, motions_of(voxel))) {
        if (part.material < 0) continue;
        own[part.material].area += part.share;
        own[part.material].load += part.work;
      }
    }
  }

  [[nodiscard]] FECONV_INLINE CornerMotions motions_of(const Index3& voxel) const {
    CornerMotions motions{};
    for (int corner = 0; corner < 8; ++corner) {
      if (corner_side(corner, axis) == 0) continue;
      Vector3 position{};
      for (int a = 0; a < 3; ++a)
        position[a] = static_cast<double>(voxel[a] + corner_side(corner, a) + (a == 2 ? first_layer : 0)) *
                      solution.model.spacing[a];
      const Vector3 turned = cross(rotation, position);
      for (int c = 0; c < 3; ++c) motions[corner][c] = translation[c] + turned[c];
    }
    return motions;
  }
};

}  // namespace

std::vector<double> Solution::work_by_material(std::span<const Index> nodes,
                                               std::span<const Vector3> motion) const {
  Device& device = state().model.device();
  const SolutionView solution = state().view();
  const SlabNodes points(state().model.host());
  const Buffer<Index> node_buffer(device, nodes);
  const Buffer<Vector3> motion_buffer(device, motion);
  const Buffer<WorkByMaterial> work_buffer(device, 8 * node_buffer.size());
  const Index* numbers = node_buffer.data();
  const Vector3* motions = motion_buffer.data();
  WorkByMaterial* works = work_buffer.data();
  for_each(device, work_buffer.size(), [=] FECONV_HD(Index k) {
    const int corner = static_cast<int>(k % 8);
    CornerMotions moved{};
    moved[corner] = motions[k / 8];
    works[k] = work_of_voxel(solution, solution.model.nodes.voxel_at(points(numbers[k / 8]), corner), moved);
  });
  std::vector<double> totals(state().model.host().material_count);
  for (const WorkByMaterial& voxel : work_buffer.download()) {
    for (const MaterialWork& part : voxel) {
      if (part.material >= 0) totals[part.material] += part.work;
    }
  }
  state().model.ranks().add_up(totals);
  return totals;
}

std::vector<LayerLoad> Solution::layer_loads(int axis, const Vector3& translation,
                                             const Vector3& rotation) const {
  const Trace trace("layers");
  Device& device = state().model.device();
  const Model& model = state().model.host();
  const Index3 size = model.slab_size();
  const Index materials = model.material_count;
  const Index layers = size[axis];
  constexpr Index most_sums = Index{1} << 18;
  const Index lanes = std::clamp<Index>(product(size) / layers / (device.is_cuda() ? 32 : 4096), 1,
                                        std::max<Index>(1, most_sums / (layers * materials)));
  const Buffer<LayerLoad> buffer(device, layers * lanes * materials);
  device.fill_bytes(buffer.data(), 0, buffer.size() * sizeof(LayerLoad));
  for_each(device, layers * lanes,
           TallyLayers{state().view(), axis, translation, rotation, model.slab().begin, lanes, materials,
                       device.is_cuda(), buffer.data()});

  std::vector<double> sums(2 * model.size[axis] * materials);
  const std::vector<LayerLoad> of_lanes = buffer.download();
  for (Index k = 0; k < std::ssize(of_lanes); ++k) {
    const Index layer = k / (lanes * materials) + (axis == 2 ? model.slab().begin : 0);
    sums[2 * (layer * materials + k % materials)] += of_lanes[k].area;
    sums[2 * (layer * materials + k % materials) + 1] += of_lanes[k].load;
  }
  model.ranks.add_up(sums);
  std::vector<LayerLoad> loads;
  for (std::size_t k = 0; k < sums.size(); k += 2)
    loads.push_back({sums[k] * 4 * quarter_faces(model.spacing)[axis], sums[k + 1]});
  return loads;
}

}  // namespace feconv
