#include "app/report/miniature.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace feconv::report {
namespace {

/// A picture shows no more than these.
constexpr Index most_samples = Index{200} * 200 * 200;
constexpr double most_samples_along_edge = 500;

/// Every voxel where they are few enough, or else samples that lie equally far apart along each axis.
Index3 miniature_size(const Index3& voxels, const Vector3& spacing) {
  Vector3 edges{};
  for (int axis = 0; axis < 3; ++axis) edges[axis] = static_cast<double>(voxels[axis]) * spacing[axis];
  double distance = std::ranges::max(edges) / most_samples_along_edge;
  Index3 size{};
  while (true) {
    for (int axis = 0; axis < 3; ++axis)
      size[axis] = std::clamp<Index>(std::llround(edges[axis] / distance), 1, voxels[axis]);
    if (product(size) <= most_samples) return size;
    distance *= 1.01;
  }
}

/// Along one axis, the voxel under each sample, with the rim.
std::vector<Index> sampled_voxels(Index voxels, Index samples) {
  std::vector<Index> sampled;
  for (Index sample = -Miniature::rim; sample < samples + Miniature::rim; ++sample)
    sampled.push_back((2 * std::clamp<Index>(sample, 0, samples - 1) + 1) * voxels / (2 * samples));
  return sampled;
}

/// Most voxels have the value of the one before, so this asks only for a new one's look.
class LookMemory {
 public:
  explicit LookMemory(const LookOf& look_of) : look_of_(look_of) {}

  Look operator()(double value, Region region) {
    if (value != value_ || region != region_) look_ = look_of_(value_ = value, region_ = region);
    return look_;
  }

 private:
  const LookOf& look_of_;
  double value_ = NAN;
  Region region_ = 0;
  Look look_{};
};

/// The samples along x of one row of voxels.
struct SampleRow {
  /// The row's first voxel in the slab, and its layer in the whole image.
  Index first_voxel = 0;
  Index layer = 0;
  std::span<const Index> columns{};
  std::uint8_t* shares = nullptr;
  std::uint8_t* paints = nullptr;
};

template <class Value>
void sample_row(const Image& slab, const Value* values, const SampleRow row, const LookOf& look_of) {
  LookMemory own_look(look_of);
  LookMemory other_look(look_of);
  const std::uint8_t* const mask = slab.mask.empty() ? nullptr : slab.mask.data();
  const auto last_cut = slab.cuts.end();
  auto cut = std::ranges::lower_bound(slab.cuts, row.first_voxel, {}, &CutVoxel::voxel);
  for (std::size_t sample = 0; sample < row.columns.size(); ++sample) {
    const Index voxel = row.first_voxel + row.columns[sample];
    if (mask != nullptr && mask[voxel] == 0) continue;
    Look look = own_look(values[voxel], slab.region_at(voxel));
    const bool drawn = row.layer < look.top_layer;
    int share = drawn ? Miniature::full : 0;
    while (cut != last_cut && cut->voxel < voxel) ++cut;
    if (cut != last_cut && cut->voxel == voxel) {
      const Look other = other_look(cut->other_value, 0);
      const auto rest = static_cast<int>(std::lround(Miniature::full * (1 - cut->share)));
      share += (row.layer < other.top_layer ? rest : 0) - (drawn ? rest : 0);
      if (!drawn) look = other;
    }
    row.shares[sample] = static_cast<std::uint8_t>(share);
    if (row.paints != nullptr) row.paints[sample] = look.paint;
  }
}

}  // namespace

Miniature make_miniature(const Image& slab, const Partition& partition, const LookOf& look_of,
                         bool several_paints) {
  Miniature miniature{.size = miniature_size(partition.size, slab.spacing)};
  const std::vector<Index> xs = sampled_voxels(partition.size[0], miniature.size[0]);
  const std::vector<Index> ys = sampled_voxels(partition.size[1], miniature.size[1]);
  std::vector<Index> zs = sampled_voxels(partition.size[2], miniature.size[2]);
  const Slab layers = partition.slab();
  std::erase_if(zs, [&](Index z) { return !layers.holds(z); });

  const Index rows = std::ssize(ys) * std::ssize(zs);
  miniature.shares.resize(rows * xs.size());
  if (several_paints) miniature.paints.resize(miniature.shares.size());
#pragma omp parallel for schedule(dynamic, 256)
  for (Index index = 0; index < rows; ++index) {
    const Index z = zs[index / std::ssize(ys)];
    const SampleRow row{
        .first_voxel = flat_index({0, ys[index % std::ssize(ys)], z - layers.begin}, slab.size),
        .layer = z,
        .columns = xs,
        .shares = &miniature.shares[index * xs.size()],
        .paints = several_paints ? &miniature.paints[index * xs.size()] : nullptr};
    std::visit([&](const auto& values) { sample_row(slab, values.data(), row, look_of); }, slab.values);
  }
  // A part whose walls are all thinner than a voxel is drawn by its fullest voxels.
  const Index fullest =
      partition.ranks.max(Index{miniature.shares.empty() ? 0 : std::ranges::max(miniature.shares)});
  if (fullest > 0 && fullest < Miniature::full) {
    for (std::uint8_t& share : miniature.shares)
      share = static_cast<std::uint8_t>(
          std::min<Index>(Miniature::full, Index{2} * share * Miniature::full / fullest));
  }
  if (partition.ranks.alone()) return miniature;
  // The layers ascend with the ranks, so their samples only need concatenating.
  miniature.shares = partition.ranks.joined(miniature.shares);
  if (several_paints) miniature.paints = partition.ranks.joined(miniature.paints);
  return miniature;
}

}  // namespace feconv::report
