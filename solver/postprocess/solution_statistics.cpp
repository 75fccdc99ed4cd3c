// Each material's statistics of stress and strain, on the device. The voxels are sorted by material first,
// so that a thread meets only one, and the work does not depend on how many there are.
#include <algorithm>

#include "kernels/algorithms/sort_by_key.hpp"
#include "kernels/runtime/for_each.hpp"
#include "kernels/runtime/trace.hpp"
#include "solver/postprocess/quantiles.hpp"
#include "solver/postprocess/solution.hpp"
#include "solver/postprocess/solved_state.hpp"

namespace feconv {
namespace {

/// Strain, stress, von Mises stress and equivalent strain.
constexpr int quantities = 14;

struct Tally {
  std::array<double, quantities> sums;
  std::array<double, quantities> squares;
  std::array<double, 2> largest;
  double volume;
  double voxels;
  /// Those of them that are no slivers.
  double samples;

  FECONV_INLINE void add(const Tally& other) {
    FECONV_UNROLL
    for (int k = 0; k < quantities; ++k) {
      sums[k] += other.sums[k];
      squares[k] += other.squares[k];
    }
    largest = {std::max(largest[0], other.largest[0]), std::max(largest[1], other.largest[1])};
    volume += other.volume;
    voxels += other.voxels;
    samples += other.samples;
  }

  static FECONV_INLINE Tally of(const VoxelState& state) {
    const std::array<double, 2> scalars{state.von_mises, state.equivalent_strain};
    Tally tally{{},          {}, state.sliver ? std::array<double, 2>{} : scalars,
                state.share, 1,  state.sliver ? 0.0 : 1.0};
    FECONV_UNROLL
    for (int k = 0; k < quantities; ++k) {
      const double value = k < 6 ? state.strain[k % 6] : (k < 12 ? state.stress[k % 6] : scalars[k % 2]);
      tally.sums[k] = state.share * value;
      tally.squares[k] = tally.sums[k] * value;
    }
    return tally;
  }

  [[nodiscard]] double mean(int k) const { return sums[k] / volume; }
  [[nodiscard]] double deviation(int k) const {
    return std::sqrt(std::max(0.0, squares[k] / volume - mean(k) * mean(k)));
  }
};

struct FindKey {
  SolutionView solution;
  int lamina;
  int key_of_void;
  std::uint32_t* keys;

  FECONV_HD void operator()(Index offset) const {
    const ModelView& model = solution.model;
    const Index3 voxel = model.nodes.point(offset);
    const std::uint32_t phase = model.material(voxel).phase;
    int material = phase == 0 ? solution.in_fluid(voxel).material : model.traits[phase].material;
    if (lamina == 1) {
      const int laminate = model.traits[phase].laminate;
      material = laminate < 0 ? -1 : model.traits[model.laminates[laminate].laminae[1].phase].material;
    }
    keys[offset] = material < 0 ? key_of_void : material;
  }
};

/// The stored voxels, by the material of one lamina, until the end of the scope. Those that have none come
/// last.
class SortedVoxels {
 public:
  SortedVoxels(const SolvedState& state, int lamina)
      : offsets_(state.scratch, state.model.view().nodes.count()) {
    Device& device = state.model.device();
    const Index count = state.model.view().nodes.count();
    const int materials = state.model.host().material_count;
    const Lease<std::uint32_t> keys(state.scratch, count);
    for_each(device, count, FindKey{state.view(), lamina, materials, keys.data()});
    starts_ = sort_by_key(device, state.scratch, keys.data(), count, materials + 1, offsets_.data());
    starts_.pop_back();
  }

  /// On the device.
  [[nodiscard]] const std::uint32_t* offsets() const { return offsets_.data(); }
  /// Where each material's begin, and the last one's end.
  [[nodiscard]] const std::vector<Index>& starts() const { return starts_; }

 private:
  Lease<std::uint32_t> offsets_;
  std::vector<Index> starts_;
};

/// What percentiles are taken of, one entry a sorted voxel.
struct VoxelSamples {
  std::int32_t* materials;
  /// Von Mises stress, and equivalent strain.
  std::array<float*, 2> values;
};

/// Room for them, until the end of the scope.
class LeasedSamples : public VoxelSamples {
 public:
  LeasedSamples(Scratch& scratch, Index voxels) : materials_(scratch, voxels), values_(scratch, 2 * voxels) {
    materials = materials_.data();
    values = {values_.data(), values_.data() + voxels};
  }

 private:
  Lease<std::int32_t> materials_;
  Lease<float> values_;
};

/// A lane is a thread's share of one material's voxels. Each has a tally of its own, so no sum depends on the
/// threads' order.
struct Lanes {
  /// Where each material's lanes begin, and the last one's end.
  const Index* starts;
  Index materials;
  Tally* tallies;

  struct Place {
    int material;
    /// The lane's number among its material's, and how many those are.
    Index number;
    Index count;
  };

  [[nodiscard]] FECONV_INLINE Place place(Index lane) const {
    const Index material = count_below(starts, materials, lane + 1) - 1;
    return {static_cast<int>(material), lane - starts[material], starts[material + 1] - starts[material]};
  }
};

struct TallyVoxels {
  SolutionView solution;
  int lamina;
  const std::uint32_t* offsets;
  const Index* voxel_starts;
  VoxelSamples samples;
  Lanes lanes;
  /// A GPU's neighbouring lanes take neighbouring voxels. On the CPU, a lane takes one stretch of them.
  bool interleaved;

  FECONV_HD void operator()(Index lane) const {
    const Lanes::Place place = lanes.place(lane);
    Index first = voxel_starts[place.material];
    Index end = voxel_starts[place.material + 1];
    const Index stretch = divide_up(end - first, place.count);
    first += place.number * (interleaved ? 1 : stretch);
    if (!interleaved) end = std::min(end, first + stretch);
    const Index step = interleaved ? place.count : 1;

    Tally tally{};
    std::uint32_t offset = first < end ? offsets[first] : 0;
    for (Index k = first; k < end; k += step) {
      const Index3 voxel = solution.model.nodes.point(offset);
      // The next one's load is under way while this one is worked on.
      if (k + step < end) offset = offsets[k + step];
      const VoxelState state = solution.at(voxel, lamina);
      samples.materials[k] = state.sliver ? -1 : place.material;
      samples.values[0][k] = static_cast<float>(state.von_mises);
      samples.values[1][k] = static_cast<float>(state.equivalent_strain);
      tally.add(Tally::of(state));
    }
    lanes.tallies[lane] = tally;
  }
};

/// Adds up each material's lanes, in a tree. None has more than `most`, and all together have `count`.
std::vector<Tally> add_lanes(Device& device, const Lanes lanes, Index count, Index most) {
  constexpr Index branches = 8;
  for (Index step = 1; step < most; step *= branches) {
    for_each(device, count, [=] FECONV_HD(Index lane) {
      const Lanes::Place place = lanes.place(lane);
      if (place.number % (branches * step) != 0) return;
      Tally sum = lanes.tallies[lane];
      for (Index k = 1; k < branches && place.number + k * step < place.count; ++k)
        sum.add(lanes.tallies[lane + k * step]);
      lanes.tallies[lane] = sum;
    });
  }
  const Buffer<Tally> buffer(device, lanes.materials);
  Tally* totals = buffer.data();
  for_each(device, lanes.materials,
           [=] FECONV_HD(Index material) { totals[material] = lanes.tallies[lanes.starts[material]]; });
  return buffer.download();
}

/// Also fills the samples.
std::vector<Tally> tally_materials(const SolvedState& state, int lamina, const SortedVoxels& voxels,
                                   const VoxelSamples& samples) {
  Device& device = state.model.device();
  const Index materials = state.model.host().material_count;
  const std::vector<Index>& starts = voxels.starts();
  const Index per_lane = device.is_cuda() ? std::max<Index>(32, starts.back() >> 17)
                                          : std::max<Index>(4096, starts.back() >> 12);
  std::vector<Index> lane_starts{0};
  Index most = 1;
  for (Index material = 0; material < materials; ++material) {
    const Index count = std::max<Index>(1, divide_up(starts[material + 1] - starts[material], per_lane));
    lane_starts.push_back(lane_starts.back() + count);
    most = std::max(most, count);
  }
  const Buffer<Index> voxel_starts(device, starts);
  const Buffer<Index> first_lanes(device, lane_starts);
  const Buffer<Tally> tallies(device, lane_starts.back());
  const Lanes lanes{first_lanes.data(), materials, tallies.data()};
  for_each(device, tallies.size(),
           TallyVoxels{state.view(), lamina, voxels.offsets(), voxel_starts.data(), samples, lanes,
                       device.is_cuda()});
  std::vector<Tally> all = state.model.ranks().joined(add_lanes(device, lanes, tallies.size(), most));
  for (Index k = materials; k < std::ssize(all); ++k) all[k % materials].add(all[k]);
  all.resize(materials);
  return all;
}

/// What one lamina of the voxels gives.
struct LaminaStatistics {
  std::vector<Tally> tallies;
  /// Of von Mises stress and of equivalent strain, each by [material][level].
  std::array<std::vector<double>, 2> percentiles;
};

LaminaStatistics measure_lamina(const SolvedState& state, int lamina) {
  const SortedVoxels sorted(state, lamina);
  const Index voxels = sorted.starts().back();
  const LeasedSamples samples(state.scratch, voxels);
  LaminaStatistics found{tally_materials(state, lamina, sorted, samples), {}};
  std::vector<double> sizes;
  sizes.reserve(found.tallies.size());
  for (const Tally& tally : found.tallies) sizes.push_back(tally.samples);
  auto fractions = percentile_levels;
  for (double& level : fractions) level /= 100;
  for (int k = 0; k < 2; ++k) {
    const GroupedValues input{samples.values[k], samples.materials, voxels, std::ssize(sizes)};
    found.percentiles[k] = quantiles(state.model, input, sizes, fractions);
  }
  return found;
}

}  // namespace

std::vector<MaterialStatistics> Solution::statistics() const {
  const Trace trace("statistics");
  std::vector<LaminaStatistics> laminae;
  laminae.push_back(measure_lamina(state(), 0));
  if (!state().model.host().laminates.empty()) laminae.push_back(measure_lamina(state(), 1));

  std::vector<MaterialStatistics> all(laminae.front().tallies.size());
  for (std::size_t material = 0; material < all.size(); ++material) {
    Tally tally{};
    for (const LaminaStatistics& lamina : laminae) tally.add(lamina.tallies[material]);
    if (tally.voxels == 0) continue;
    MaterialStatistics& result = all[material];
    result.voxels = static_cast<Index>(tally.voxels);
    result.volume = tally.volume;
    for (int k = 0; k < 6; ++k) {
      result.mean_strain[k] = tally.mean(k);
      result.mean_stress[k] = tally.mean(6 + k);
      result.strain_deviation[k] = tally.deviation(k);
      result.stress_deviation[k] = tally.deviation(6 + k);
    }
    // The thinner laminae count only for a material that is nowhere the thicker one.
    const LaminaStatistics& main =
        laminae.front().tallies[material].samples > 0 ? laminae.front() : laminae.back();
    for (int k = 0; k < 2; ++k) {
      Distribution& distribution = k == 0 ? result.von_mises : result.equivalent_strain;
      distribution = {tally.mean(12 + k), tally.deviation(12 + k), main.tallies[material].largest[k], {}};
      std::copy_n(&main.percentiles[k][material * percentile_levels.size()], percentile_levels.size(),
                  distribution.percentiles.begin());
    }
  }
  return all;
}

}  // namespace feconv
