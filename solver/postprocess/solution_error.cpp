// The error that the voxels' size leaves in a solution's energy, from a sample of the voxels.
#include <algorithm>
#include <functional>

#include "kernels/algorithms/sum_each.hpp"
#include "kernels/runtime/trace.hpp"
#include "solver/model/interface_nodes.hpp"
#include "solver/postprocess/solution.hpp"
#include "solver/postprocess/voxel_error.hpp"

namespace feconv {
namespace {

/// An image with up to twice so many voxels of matter has all of them sampled.
constexpr Index least_samples = 16384;
constexpr Index longest_stride = 64;
constexpr Index sketch_length = 2048;
/// The samples are taken in rounds that fit in the idle vector, or else in rounds of so many.
constexpr Index least_round = 16 * sketch_length;
/// An energy under this share of what the displacements and strains could hold is the solver's error: the
/// body has moved or grown freely.
constexpr double unstrained_energy = 1e-9;

ErrorWeights error_weights(const Model& model, Index matter_voxels) {
  if (model.physics == Physics::conduction) {
    const double between_walls =
        static_cast<double>(matter_voxels) / static_cast<double>(std::max<Index>(1, model.cut_voxels));
    return {.normal_by_shear = 0.185,
            .bending = 0.77,
            .bridging = 3,
            .kink = 0.28,
            .shift = 0,
            .leak = 2.5 * between_walls};
  }
  if (model.formulation == Formulation::full) return {0.21, 0.034, 0.245, 0.36};
  return model.formulation == Formulation::hybrid ? ErrorWeights{0.195, 0.038, 0.42, 0.097}
                                                  : ErrorWeights{0.22, 0.041, 0.31, 0.17};
}

/// The finalizer of SplitMix64.
FECONV_INLINE std::uint64_t scrambled(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

enum ErrorSum { error_energy, held_energy, possible_energy };

/// The sample k is a random one of the whole image's voxels from k * stride on, so the ranks do not change
/// it.
template <int n>
struct SampleErrors {
  VoxelError<n> estimator;
  ContiguousIndex<3> voxels;
  /// The slab's first voxel and its first sample, in the whole image.
  Index first_voxel;
  Index first_sample;
  Index stride;
  /// The box's longest edge.
  double extent;
  float* signed_roots;

  FECONV_HD Sums operator()(int /*system*/, Index k) const {
    const SystemView<n>& solution = estimator.solution;
    const std::uint64_t bits = scrambled(first_sample + k + 1);
    const Index number =
        (first_sample + k) * stride + static_cast<Index>((bits >> 48) * stride >> 16) - first_voxel;
    signed_roots[k] = 0;
    if (number < 0 || number >= voxels.count()) return {};
    const Index3 voxel = voxels(number);
    const VoxelMaterial material = solution.model.material(voxel);
    const double edge = solution.model.shortest_edge();
    if (material.phase == 0) return {0, estimator.fluid_energy(voxel)};

    SquareSum jumps(bits);
    const auto [held, excess] = estimator.add_voxel(voxel, material, jumps);
    signed_roots[k] = static_cast<float>(jumps.signed_roots() / edge);
    double squares = 0;
    for (const double strain : solution.imposed.elastic(solution.model.traits[material.phase]))
      squares += strain * strain;
    for (const double moved : solution.displacement.at(solution.model.nodes.offset(voxel)))
      squares += moved / extent * (moved / extent);
    return {jumps.squares() + excess, held, squares * edge * edge};
  }
};

/// Sends the sides of the slab's outermost layers to the ranks beside it, and returns theirs.
template <int n>
Sides<Buffer<FaceSide>> exchange_sides(const DeviceModel& model, const VoxelError<n> estimator) {
  if (model.ranks().alone()) return {};
  const Index3 size = model.view().voxels();
  Sides<std::vector<FaceSide>> own;
  for (int upper = 0; upper < 2; ++upper) {
    const Buffer<FaceSide> layer(model.device(), size[0] * size[1]);
    FaceSide* sides = layer.data();
    const Index z = upper * (size[2] - 1);
    for_each(model.device(), layer.size(), [=] FECONV_HD(Index k) {
      sides[k] = estimator.side_of({k % size[0], k / size[0], z}, 2);
    });
    own[upper] = layer.download();
  }
  const Sides<std::vector<FaceSide>> theirs = model.ranks().exchange(model.host().periodic[2], own);
  return {Buffer<FaceSide>(model.device(), theirs[0]), Buffer<FaceSide>(model.device(), theirs[1])};
}

void flag_nodes(const DeviceModel& model, std::span<const Index> nodes, std::uint8_t* flags) {
  const PackList list = model.pack_list(nodes);
  const Index* offsets = list.items();
  const Index stored = model.view().nodes.count();
  model.device().fill_bytes(flags, 0, stored);
  for_each(model.device(), list.size(), [=] FECONV_HD(Index k) {
    if (offsets[k] < stored) flags[offsets[k]] = 1;
  });
}

/// Adds up the samples whose numbers leave the same remainder: a count sketch.
void fold(Device& device, const float* values, Index first, Index count, double* sketch) {
  for_each(device, sketch_length, [=] FECONV_HD(Index start) {
    double sum = 0;
    for (Index k = start; k < count; k += sketch_length) sum += values[k];
    sketch[(first + start) % sketch_length] += sum;
  });
}

template <int n>
ErrorEstimate estimate_error(const SolvedSystem<n>& system, VoxelError<n> estimator,
                             std::span<const Index> forced_nodes, Index matter_voxels) {
  const Trace trace("resolution error");
  const DeviceModel& on_device = system.model;
  const Model& model = on_device.host();
  const std::vector<Index> forced = with_interface_nodes(model, {forced_nodes.begin(), forced_nodes.end()});
  const bool has_forces = !forced.empty();
  const Lease<std::uint8_t> loaded(system.scratch, has_forces ? on_device.view().nodes.count() : 0);
  if (has_forces) flag_nodes(on_device, forced, loaded.data());
  estimator.loaded = has_forces ? loaded.data() : nullptr;
  const Sides<Buffer<FaceSide>> beside = exchange_sides(on_device, estimator);
  for (int upper = 0; upper < 2; ++upper)
    estimator.neighbours[upper] = beside[upper].size() > 0 ? beside[upper].data() : nullptr;

  const ContiguousIndex<3> voxels(model.slab_size());
  const Index stride = std::clamp<Index>(matter_voxels / least_samples, 1, longest_stride);
  const Index first_voxel = model.slab().begin * model.size[0] * model.size[1];
  const Index first = first_voxel / stride;
  const Index count = divide_up(first_voxel + voxels.count(), stride) - first;
  double extent = 0;
  for (int axis = 0; axis < 3; ++axis)
    extent = std::max(extent, static_cast<double>(model.size[axis]) * model.spacing[axis]);
  const Index round = std::min(count, std::max(least_round, system.scratch.template room<float>()));
  const bool fits = round <= system.scratch.template room<float>();
  const Lease<float> leased(system.scratch, fits ? round : 0);
  const Buffer<float> allocated(on_device.device(), fits ? 0 : round);
  float* signed_roots = fits ? leased.data() : allocated.data();

  const Buffer<double> folded(on_device.device(), std::vector<double>(sketch_length));
  Reduction reduction(on_device.device(), 1);
  Sums sums{};
  for (Index from = first; from < first + count; from += round) {
    const Index samples = std::min(round, first + count - from);
    const Sums part =
        total_of(reduction, samples,
                 SampleErrors<n>{estimator, voxels, first_voxel, from, stride, extent, signed_roots});
    std::ranges::transform(sums, part, sums.begin(), std::plus{});
    fold(on_device.device(), signed_roots, from, samples, folded.data());
  }
  std::vector<double> sketch = folded.download();
  model.ranks.add_up(sketch);
  model.ranks.add_up(sums);
  const bool strained = sums[held_energy] > unstrained_energy * sums[possible_energy] / on_device.contrast();
  return {strained ? std::min(1.0, std::abs(sums[error_energy]) / sums[held_energy]) : 0, sketch};
}

}  // namespace

ErrorEstimate Solution::resolution_error(Index matter_voxels) const {
  const ErrorWeights weights = error_weights(model().host(), matter_voxels);
  if (model().host().physics == Physics::conduction)
    return estimate_error<1>(conduction(), {conduction().view(), weights}, conduction().forced_nodes,
                             matter_voxels);
  return estimate_error<dofs>(state(), {state().view(), weights, void_pressure()}, state().forced_nodes,
                              matter_voxels);
}

}  // namespace feconv
