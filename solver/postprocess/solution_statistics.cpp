// Each material's statistics of stress and strain, on the device.
#include <algorithm>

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
  double voxels;

  FECONV_INLINE void add(const Tally& other) {
    FECONV_UNROLL
    for (int k = 0; k < quantities; ++k) {
      sums[k] += other.sums[k];
      squares[k] += other.squares[k];
    }
    largest = {fmax(largest[0], other.largest[0]), fmax(largest[1], other.largest[1])};
    voxels += other.voxels;
  }

  static FECONV_INLINE Tally of(const VoxelState& state) {
    Tally tally{{}, {}, {state.von_mises, state.equivalent_strain}, 1};
    FECONV_UNROLL
    for (int k = 0; k < quantities; ++k) {
      tally.sums[k] = k < 6 ? state.strain[k % 6] : (k < 12 ? state.stress[k % 6] : tally.largest[k % 2]);
      tally.squares[k] = tally.sums[k] * tally.sums[k];
    }
    return tally;
  }

  [[nodiscard]] double mean(int k) const { return sums[k] / voxels; }
  [[nodiscard]] double deviation(int k) const {
    return std::sqrt(std::max(0.0, squares[k] / voxels - mean(k) * mean(k)));
  }
};

/// What percentiles are taken of, one entry a stored voxel.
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

/// Each lane has tallies of its own, so no sum depends on the threads' order.
struct TallyVoxels {
  SolutionView solution;
  VoxelSamples samples;
  /// A lane takes so many voxels in a row, and then skips those of the other lanes.
  Index run;
  Index lanes;
  /// [material][lane].
  Tally* tallies;

  FECONV_HD void operator()(Index lane) const {
    const NodeMap& nodes = solution.model.nodes;
    Tally tally{};
    int material = 0;
    for (Index first = lane * run; first < nodes.count(); first += lanes * run) {
      for (Index voxel = first; voxel < std::min(first + run, nodes.count()); ++voxel) {
        const VoxelState state = solution.at(nodes.point(voxel));
        samples.materials[voxel] = state.material;
        samples.values[0][voxel] = static_cast<float>(state.von_mises);
        samples.values[1][voxel] = static_cast<float>(state.equivalent_strain);
        if (state.material < 0) continue;
        if (state.material != material) {
          tallies[material * lanes + lane].add(tally);
          tally = {};
          material = state.material;
        }
        tally.add(Tally::of(state));
      }
    }
    tallies[material * lanes + lane].add(tally);
  }
};

/// Also fills the samples.
std::vector<Tally> tally_materials(const SolvedState& state, const VoxelSamples& samples) {
  Device& device = state.model.device();
  const Index materials = state.model.host().material_count;
  const Index voxels = state.model.view().nodes.stride();
  const Index run = device.is_cuda() ? 1 : 256;
  const Index wanted = std::min<Index>(divide_up(voxels, 32 * run), device.is_cuda() ? 32768 : 4096);
  const Index lanes = std::clamp<Index>((Index{1} << 19) / materials, 1, wanted);
  const auto buffer = Buffer<Tally>::zeros(device, materials * lanes);
  Tally* tallies = buffer.data();
  for_each(device, lanes, TallyVoxels{state.view(), samples, run, lanes, tallies});
  for (Index left = lanes; left > 1;) {
    const Index kept = divide_up(left, 8);
    for_each(device, materials * kept, [=] FECONV_HD(Index k) {
      Tally* row = tallies + k / kept * lanes;
      Tally sum = row[k % kept];
      for (Index lane = k % kept + kept; lane < left; lane += kept) sum.add(row[lane]);
      row[k % kept] = sum;
    });
    left = kept;
  }
  const Buffer<Tally> totals(device, materials);
  Tally* first = totals.data();
  for_each(device, materials, [=] FECONV_HD(Index material) { first[material] = tallies[material * lanes]; });
  std::vector<Tally> all = state.model.ranks().joined(totals.download());
  for (Index k = materials; k < std::ssize(all); ++k) all[k % materials].add(all[k]);
  all.resize(materials);
  return all;
}

}  // namespace

std::vector<MaterialStatistics> Solution::statistics() const {
  const Trace trace("statistics");
  const Index voxels = state_.model.view().nodes.count();
  const LeasedSamples samples(state_.scratch, voxels);
  const std::vector<Tally> tallies = tally_materials(state_, samples);
  std::vector<double> sizes;
  sizes.reserve(tallies.size());
  for (const Tally& tally : tallies) sizes.push_back(tally.voxels);
  auto fractions = percentile_levels;
  for (double& level : fractions) level /= 100;

  std::array<std::vector<double>, 2> percentiles;
  for (int k = 0; k < 2; ++k) {
    const GroupedValues input{samples.values[k], samples.materials, voxels, std::ssize(sizes)};
    percentiles[k] = quantiles(state_.model, input, sizes, fractions);
  }

  std::vector<MaterialStatistics> all(tallies.size());
  for (std::size_t material = 0; material < all.size(); ++material) {
    const Tally& tally = tallies[material];
    if (tally.voxels == 0) continue;
    MaterialStatistics& result = all[material];
    result.voxels = static_cast<Index>(tally.voxels);
    for (int k = 0; k < 6; ++k) {
      result.mean_strain[k] = tally.mean(k);
      result.mean_stress[k] = tally.mean(6 + k);
      result.strain_deviation[k] = tally.deviation(k);
      result.stress_deviation[k] = tally.deviation(6 + k);
    }
    for (int k = 0; k < 2; ++k) {
      Distribution& distribution = k == 0 ? result.von_mises : result.equivalent_strain;
      distribution = {tally.mean(12 + k), tally.deviation(12 + k), tally.largest[k], {}};
      std::copy_n(&percentiles[k][material * fractions.size()], fractions.size(),
                  distribution.percentiles.begin());
    }
  }
  return all;
}

}  // namespace feconv
