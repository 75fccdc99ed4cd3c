#include "solver/materials/cut_phases.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/runtime/host_memory.hpp"
#include "solver/materials/moduli.hpp"

namespace feconv {
namespace {

/// At this fineness, one solid in the void has under 256 phases, and two solids have under `most_bins`. It is
/// halved for an image that has more, such as a polycrystal.
constexpr int greatest_fineness = 16;
constexpr std::size_t most_bins = 60'000;
constexpr int share_steps_beside_void = 7;
constexpr int share_steps_of_laminate = 4;

/// The unit in which shares and normals are summed.
constexpr double summed_unit = 0x1p-24;

/// Of the most that would keep every share between 0 and 1.
constexpr double sharpening = 0.75;

/// Between these ratios of their shear moduli, laminae come to slip, or to grip.
constexpr std::array slipping_contrasts{10.0, 40.0};
constexpr std::array gripping_contrasts{30.0, 300.0};

double degree_of(double contrast, const std::array<double, 2>& range) {
  return contrast > range[0] ? std::min(1.0, std::log(contrast / range[0]) / std::log(range[1] / range[0]))
                             : 0;
}

int flat_axis_of(const CutVoxel& cut) { return flat_axis({cut.normal[0], cut.normal[1], cut.normal[2]}); }

bool is_layered(const Image& slab, const Communicator& ranks) {
  return std::ranges::any_of(std::array{0, 1, 2}, [&](int axis) {
    return ranks.all(
        std::ranges::all_of(slab.cuts, [axis](const CutVoxel& cut) { return flat_axis_of(cut) == axis; }));
  });
}

}  // namespace

void CutPhases::Bin::add(const Bin& other) {
  key = other.key;
  voxels += other.voxels;
  majorities += other.majorities;
  share_sum += other.share_sum;
  for (int axis = 0; axis < 3; ++axis) normal_sum[axis] += other.normal_sum[axis];
}

double CutPhases::Bin::share() const {
  return summed_unit * static_cast<double>(share_sum) / static_cast<double>(voxels);
}

CutPhases::CutPhases(const Image& slab, const Communicator& ranks, std::span<const Material> materials,
                     const MaterialMap& map)
    : slab_(slab), map_(map), fineness_(greatest_fineness) {
  if (!slab.partial) return;
  for (const Material& material : materials) {
    const Phase own = material.is_matter(map.physics()) ? unturned_phase(material, map.physics()) : Phase{};
    mixes_.push_back(material.orientation.empty() && !own.is_fluid());
    least_shear_.push_back(least_shear_modulus(own, map.physics()));
  }
  layered_ = is_layered(slab, ranks);
  for (fill_bins(ranks); bins_.size() > most_bins && fineness_ > 1; fill_bins(ranks)) fineness_ /= 2;
}

// A true laminate is exact for flat layers, but fails in two ways at a high contrast. A stiff inclusion
// hardly strains, so its stiffness along its surface would only lock the curved layer of cut voxels, and
// swell it. In a stiff frame, the nodes on the soft side would be free to give way, and a thin wall would
// carry next to nothing.
LaminaBond CutPhases::bond_between(const std::array<std::int32_t, 2>& values) const {
  if (layered_) return {};
  const auto shear = [&](double value) {
    const VoxelKind kind = map_.kind(value);
    return kind.modulus * least_shear_[kind.material];
  };
  const double contrast = shear(std::ranges::max(values)) / shear(std::ranges::min(values));
  if (slab_.inclusions && contrast > 1)
    return {.slip = degree_of(contrast, slipping_contrasts), .tied = *slab_.inclusions};
  return {.grip = degree_of(std::max(contrast, 1 / contrast), gripping_contrasts)};
}

std::optional<CutPhases::Bin> CutPhases::bin_of(const CutVoxel& cut) const {
  if (!slab_.mask.empty() && slab_.mask[cut.voxel] == 0) return {};
  const auto value_of = [&](const auto& values) { return static_cast<std::int32_t>(values[cut.voxel]); };
  Bin bin{.key = {{std::visit(value_of, slab_.values), cut.other_value}}, .voxels = 1, .majorities = 1};
  const std::array kinds{map_.kind(bin.key.values[0]), map_.kind(bin.key.values[1])};
  const auto mixes = [&](const VoxelKind& kind) { return kind.is_void() || mixes_[kind.material]; };
  const bool alike = kinds[0] == kinds[1] && map_.claim(cut.other_value).unique();
  if (alike || !std::ranges::all_of(kinds, mixes)) return {};

  double share = cut.share;
  if (kinds[0].is_void()) {
    std::swap(bin.key.values[0], bin.key.values[1]);
    share = 1 - share;
    bin.majorities = 0;
  }
  bin.share_sum = std::max<Index>(1, std::llround(share / summed_unit));

  bin.key.flat_axis = flat_axis_of(cut);
  if (kinds[0].is_void() || kinds[1].is_void()) {
    bin.key.share = static_cast<std::int32_t>(share * share_steps_beside_void * fineness_);
    return bin;
  }
  bin.key.share = static_cast<std::int32_t>(share * share_steps_of_laminate * fineness_);
  if (bond_between(bin.key.values).ignores_normal()) {
    bin.normal_sum[2] = 1;
    return bin;
  }
  const double largest =
      std::abs(std::ranges::max(cut.normal, {}, [](float part) { return std::abs(part); }));
  for (int axis = 0; axis < 3; ++axis) {
    bin.key.normal[axis] =
        static_cast<std::int32_t>(std::lround(cut.normal[axis] / largest * (fineness_ + 1) / 2));
    bin.normal_sum[axis] = std::llround(cut.normal[axis] / largest / summed_unit);
  }
  // A normal and its opposite give the same laminate.
  const int sign = bin.key.normal < Key().normal ? -1 : 1;
  for (int axis = 0; axis < 3; ++axis) {
    bin.key.normal[axis] *= sign;
    bin.normal_sum[axis] *= sign;
  }
  return bin;
}

void CutPhases::fill_bins(const Communicator& ranks) {
  std::vector<Bin> parts;
#pragma omp parallel
  {
    std::map<Key, Bin> own;
#pragma omp for nowait
    for (const CutVoxel& cut : slab_.cuts) {
      if (const std::optional<Bin> bin = bin_of(cut)) own[bin->key].add(*bin);
    }
#pragma omp critical(feconv_cut_bins)
    for (const auto& [key, bin] : own) parts.push_back(bin);
  }
  parts = ranks.joined(parts);
  std::ranges::sort(parts, {}, &Bin::key);
  bins_.clear();
  for (const Bin& part : parts) {
    if (bins_.empty() || bins_.back().key != part.key) bins_.emplace_back();
    bins_.back().add(part);
  }
}

bool CutPhases::is_laminate(const Bin& bin) const { return !map_.kind(bin.key.values[1]).is_void(); }

std::vector<double> CutPhases::values() const {
  std::vector<double> values;
  for (const Bin& bin : bins_) values.insert(values.end(), bin.key.values.begin(), bin.key.values.end());
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::vector<double> CutPhases::volumes(std::span<const Index> voxel_counts) const {
  std::vector<double> volumes(voxel_counts.begin(), voxel_counts.end());
  for (const Bin& bin : bins_) {
    const double gained =
        summed_unit * static_cast<double>(bin.share_sum) - static_cast<double>(bin.majorities);
    for (int part = 0; part < 2; ++part) {
      const double value = bin.key.values[part];
      const int material = map_.claim(value).first;
      // What a law leaves without stiffness belongs to no material.
      if (!map_.is_matter(material) || !map_.kind(value).is_void())
        volumes[material] += part == 0 ? gained : -gained;
    }
  }
  return volumes;
}

// A share smears the surface over one voxel, and an element of one stiffness smears it again. That fills the
// wedges between struts. So on sloping surfaces, each share s moves away from their weighted mean m, in
// proportion to s (1 - s) (s - m). These moves add up to zero for each solid. A surface along the grid is
// right as it is.
std::vector<double> CutPhases::sharpened_shares() const {
  const auto mobility = [&](const Bin& bin) {
    return is_laminate(bin) || bin.key.flat_axis >= 0 ? 0 : bin.share() * (1 - bin.share());
  };
  std::map<std::int32_t, std::array<double, 2>> sums;
  for (const Bin& bin : bins_) {
    auto& [weights, weighted_shares] = sums[bin.key.values[0]];
    weights += static_cast<double>(bin.voxels) * mobility(bin);
    weighted_shares += static_cast<double>(bin.voxels) * mobility(bin) * bin.share();
  }
  std::vector<double> shares;
  shares.reserve(bins_.size());
  for (const Bin& bin : bins_) {
    const auto [weights, weighted_shares] = sums[bin.key.values[0]];
    const double mean = weights > 0 ? weighted_shares / weights : 0;
    shares.push_back(bin.share() +
                     sharpening / std::max(mean, 1 - mean) * mobility(bin) * (bin.share() - mean));
  }
  return shares;
}

void CutPhases::add_phases(std::span<const std::uint32_t> pure, std::span<const Index> voxel_counts,
                           Model& model) const {
  const std::vector<double> shares = sharpened_shares();
  std::vector<Index> whole_voxels(voxel_counts.begin(), voxel_counts.end());
  std::vector<double> fullest(voxel_counts.size());
  std::vector<int> laminate_numbers;
  int laminates = 0;
  for (std::size_t k = 0; k < bins_.size(); ++k) {
    const int material = map_.kind(bins_[k].key.values[0]).material;
    whole_voxels[material] -= bins_[k].majorities;
    fullest[material] = std::max(fullest[material], shares[k]);
    laminate_numbers.push_back(is_laminate(bins_[k]) ? laminates++ : -1);
  }
  require_host_bytes(static_cast<double>(bins_.size() * sizeof(Phase) + laminates * sizeof(Laminate)),
                     "the materials of the cut voxels");
  const std::size_t first = model.phases.size();
  model.phases.resize(first + bins_.size());
  model.laminates.resize(laminates);
  if (!model.plastic.laws.empty()) model.plastic.laminates.resize(laminates);
#pragma omp parallel for if (laminates > 0)
  for (std::size_t k = 0; k < bins_.size(); ++k) {
    const VoxelKind kind = map_.kind(bins_[k].key.values[0]);
    const VoxelKind other = map_.kind(bins_[k].key.values[1]);
    Phase& phase = model.phases[first + k];
    if (other.is_void()) {
      phase = model.phases[pure[kind.material]].thinned(shares[k]);
      phase.flat_axis = bins_[k].key.flat_axis;
      phase.sliver = 2 * shares[k] < (whole_voxels[kind.material] > 0 ? 1 : fullest[kind.material]);
      continue;
    }
    Vector3 normal{};
    for (int axis = 0; axis < 3; ++axis) {
      normal[axis] = static_cast<double>(bins_[k].normal_sum[axis]) * summed_unit /
                     static_cast<double>(bins_[k].voxels) * std::ranges::min(model.spacing) /
                     model.spacing[axis];
    }
    const std::array<Lamina, 2> laminae{
        {{pure[kind.material], 1, shares[k]},
         {pure[other.material], double{other.modulus} / kind.modulus, 1 - shares[k]}}};
    const std::array<std::int32_t, 2>& values = bins_[k].key.values;
    const Lamination layered = laminate(model.phases, laminae, normal, bond_between(values), model.physics);
    phase = layered.phase;
    model.laminates[laminate_numbers[k]] = layered.laminate;
    if (!model.plastic.laws.empty()) {
      model.plastic.laminates[laminate_numbers[k]] = {layered.mismatch_jump,
                                                      {map_.graded_parameters(kind.material, values[0]),
                                                       map_.graded_parameters(other.material, values[1])}};
    }
    phase.flat_axis = bins_[k].key.flat_axis;
    phase.laminate = laminate_numbers[k];
  }
}

void CutPhases::assign(Model& model) const {
  if (bins_.empty()) return;
  for (const Bin& bin : bins_) model.cut_voxels += bin.voxels;
  const std::size_t first = model.phases.size() - bins_.size();
  const auto assign_to = [&]<class Number>(UnfilledVector<Number>& phases) {
#pragma omp parallel for
    for (const CutVoxel& cut : slab_.cuts) {
      const std::optional<Bin> own = bin_of(cut);
      if (!own) continue;
      phases[cut.voxel] = static_cast<Number>(
          first + (std::ranges::lower_bound(bins_, own->key, {}, &Bin::key) - bins_.begin()));
      const double value = own->key.values[0];
      if (!model.modulus_of_voxel.empty()) model.modulus_of_voxel[cut.voxel] = map_.kind(value).modulus;
      if (!model.plastic.parameters_of_voxel.empty())
        model.plastic.parameters_of_voxel[cut.voxel] =
            map_.graded_parameters(map_.kind(value).material, value);
    }
  };
  std::visit(assign_to, model.phase_of_voxel);
}

}  // namespace feconv
