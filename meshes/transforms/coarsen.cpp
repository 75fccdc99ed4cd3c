// Coarsening that preserves the volume fraction of each value, which a majority vote or a mean would not.
// Each block of n = factor^3 fine voxels becomes one coarse voxel:
//
// 1. A uniform block keeps its value.
// 2. The voxels of all other, mixed blocks are sorted, and every n-th is taken. That gives one value for each
//    mixed block, with the histogram of their voxels: the quota (label_quota.hpp).
// 3. The mask's quota goes to the blocks that have the most masked voxels.
// 4. Each label's quota, the rarest label first, goes to the blocks that the label fills most.
// 5. The blocks that remain, as nearly all do in a grey image, get the rest of the quota by histogram
//    matching on their means. Each then takes the nearest value among its own voxels.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "kernels/distributed/sample_sort.hpp"
#include "kernels/errors.hpp"
#include "meshes/transforms/label_quota.hpp"
#include "meshes/transforms/transforms.hpp"
#include "meshes/voxels/arrays.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {
namespace {

/// A masked voxel counts as one more value, below all others.
constexpr double masked_value = -std::numeric_limits<double>::infinity();

/// This rank's blocks of fine voxels, numbered like the coarse voxels that they become.
struct Blocks {
  const Image& fine;
  Index factor;
  Index3 size;
  const Communicator& ranks;
  /// The global number of this rank's first block.
  Index before = starts_of(ranks, product(size))[ranks.rank()];

  void require_bytes(double bytes) const { require_image_bytes(bytes, fine.size, memory_share(ranks)); }

  [[nodiscard]] Index volume() const { return factor * factor * factor; }

  [[nodiscard]] Index first_voxel(Index block) const {
    const Index3 at{block % size[0], block / size[0] % size[1], block / (size[0] * size[1])};
    return factor * flat_index(at, fine.size);
  }

  [[nodiscard]] Index offset(Index within) const {
    return flat_index({within % factor, within / factor % factor, within / (factor * factor)}, fine.size);
  }

  void load(Index block, std::span<double> values) const {
    const Index first = first_voxel(block);
    for (Index z = 0; z < factor; ++z) {
      for (Index y = 0; y < factor; ++y) {
        const Index start = first + flat_index({0, y, z}, fine.size);
        const auto row = values.subspan((y + z * factor) * factor, factor);
        load_row(fine.values, start, row);
        for (double& value : row) value = std::isinf(value) ? undecided : value;
        for (Index x = 0; x < factor && !fine.mask.empty(); ++x) {
          if (fine.mask[start + x] == 0) row[x] = masked_value;
        }
      }
    }
  }

  /// Calls `visit(i, values)` for the i-th of `count` blocks, whose number is `block_of(i)`, in parallel.
  void for_each(Index count, auto block_of, auto visit) const {
#pragma omp parallel
    {
      std::vector<double> values(volume());
#pragma omp for
      for (Index i = 0; i < count; ++i) {
        load(block_of(i), values);
        visit(i, values);
      }
    }
  }
};

/// The value of each uniform block, and `undecided` for the others. Throws InputError for NaN or infinity.
std::vector<double> uniform_values(const Blocks& blocks) {
  std::vector<double> coarse(product(blocks.size));
  Index unusable = 0;
  blocks.for_each(std::ssize(coarse), std::identity{}, [&](Index block, const std::vector<double>& values) {
    const bool uniform = std::ranges::count(values, values[0]) == blocks.volume();
    coarse[block] = uniform ? values[0] : undecided;
    if (uniform) return;
    if (const Index count = std::ranges::count_if(values, [](double value) { return std::isnan(value); })) {
#pragma omp atomic
      unusable += count;
    }
  });
  unusable = blocks.ranks.sum(unusable);
  if (unusable > 0) {
    throw InputError(
        fmt::format("mesh.coarsen: {} voxels of the image are NaN or infinite. Replace them, or hide them "
                    "with mesh.mask.",
                    unusable));
  }
  return coarse;
}

std::vector<Index> undecided_blocks(const std::vector<double>& coarse) {
  std::vector<Index> blocks;
  for (Index block = 0; block < std::ssize(coarse); ++block) {
    if (std::isnan(coarse[block])) blocks.push_back(block);
  }
  return blocks;
}

std::vector<double> voxels_of(const Blocks& blocks, const std::vector<Index>& chosen) {
  const Index volume = blocks.volume();
  std::vector<double> voxels(chosen.size() * volume);
#pragma omp parallel for
  for (Index i = 0; i < std::ssize(chosen); ++i) {
    blocks.load(chosen[i], std::span(voxels).subspan(i * volume, volume));
  }
  return voxels;
}

/// Collects the claims of the `open` blocks. `claim(values, claims)` is given a block's voxels, and fills in
/// the priority and the value of up to MostClaims claims.
template <Index MostClaims>
std::vector<BlockClaim> claims_of(const Blocks& blocks, const std::vector<Index>& open, auto claim) {
  std::vector<BlockClaim> all;
  all.reserve(open.size() * MostClaims);
  // In batches, so that the memory reserved for unused claims is never paged in.
  constexpr Index batch = Index{1} << 16;
  for (Index first = 0; first < std::ssize(open); first += batch) {
    const Index count = std::min(batch, std::ssize(open) - first);
    const Index made = std::ssize(all);
    all.resize(made + count * MostClaims);
    const auto block_of = [&](Index i) { return open[first + i]; };
    blocks.for_each(count, block_of, [&](Index i, std::vector<double>& values) {
      const auto claims = std::span(all).subspan(made + i * MostClaims, MostClaims);
      for (BlockClaim& entry : claims) entry.block = blocks.before + block_of(i);
      claim(values, claims);
    });
    const auto unused = [](const BlockClaim& entry) { return std::isnan(entry.priority); };
    all.erase(std::remove_if(all.begin() + made, all.end(), unused), all.end());
  }
  return all;
}

constexpr Index claims_per_block = 4;

/// A block claims its most frequent values if they fill at least 7/8 of its unmasked voxels, and is otherwise
/// taken to be grey. The more voxels a value has, the sooner its claim is served.
void claim_labels(std::vector<double>& values, std::span<BlockClaim> claims) {
  std::ranges::sort(values);
  const auto unmasked = std::ranges::upper_bound(values, masked_value);
  // How many voxels have a value, and that value; the most frequent first.
  std::array<std::pair<Index, double>, claims_per_block> frequent{};
  for (auto run = unmasked; run != values.end();) {
    const auto end = std::upper_bound(run, values.end(), *run);
    std::pair<Index, double> entry{end - run, *run};
    for (auto& held : frequent) {
      if (entry.first > held.first) std::swap(entry, held);
    }
    run = end;
  }
  Index filled = 0;
  for (const auto& entry : frequent) filled += entry.first;
  if (8 * filled < 7 * (values.end() - unmasked)) return;
  for (Index k = 0; k < claims_per_block && frequent[k].first > 0; ++k) {
    claims[k].value = frequent[k].second;
    claims[k].priority = -static_cast<double>(frequent[k].first);
  }
}

void claim_mask(const std::vector<double>& values, std::span<BlockClaim> claims) {
  claims[0].priority = -static_cast<double>(std::ranges::count(values, masked_value));
  claims[0].value = masked_value;
}

/// Which of a block's voxels has the value nearest to `wanted`.
Index nearest_voxel(const std::vector<double>& values, double wanted) {
  const auto distance = [&](double value) { return value == wanted ? 0 : std::abs(value - wanted); };
  return std::ranges::min_element(values, {}, distance) - values.begin();
}

void prioritize_by_mean(const std::vector<double>& values, std::span<BlockClaim> claims) {
  double sum = 0;
  for (const double value : values) sum += value == masked_value ? 0 : value;
  claims[0].priority =
      sum / static_cast<double>(std::ssize(values) - std::ranges::count(values, masked_value));
}

std::vector<double> coarse_values(const Blocks& blocks) {
  blocks.require_bytes(2.0 * sizeof(double) * static_cast<double>(product(blocks.size)));
  CoarseValues coarse{blocks.before, uniform_values(blocks)};
  std::vector<double>& values = coarse.values;
  const std::vector<Index> mixed = undecided_blocks(values);
  // A merge sort needs 1.5 times its items' memory. A sample sort also holds the items that it receives.
  const double copies = blocks.ranks.alone() ? 1.5 : 3;
  const auto block_bytes = std::max(blocks.volume() * sizeof(double), claims_per_block * sizeof(BlockClaim));
  blocks.require_bytes(copies * static_cast<double>(blocks.ranks.max(mixed.size()) * block_bytes));
  LabelQuota quota(voxels_of(blocks, mixed), blocks.volume(), blocks.ranks);
  if (!blocks.fine.mask.empty()) quota.grant(claims_of<1>(blocks, mixed, claim_mask), coarse);
  quota.grant(claims_of<claims_per_block>(blocks, undecided_blocks(values), claim_labels), coarse);

  const std::vector<Index> rest = undecided_blocks(values);
  quota.match_histogram(claims_of<1>(blocks, rest, prioritize_by_mean), coarse);
  // Snap to a value that the block contains. A material must not appear where it never was, even if that
  // changes its volume fraction a little.
  const auto block_of = [&](Index i) { return rest[i]; };
  blocks.for_each(std::ssize(rest), block_of, [&](Index i, const std::vector<double>& fine) {
    values[rest[i]] = fine[nearest_voxel(fine, values[rest[i]])];
  });
  return std::move(values);
}

/// Each block takes the direction of its voxel whose value is nearest the coarse one. A mean of directions
/// could be one that no fibre has.
std::vector<float> coarse_directions(const Blocks& blocks, const std::vector<double>& coarse,
                                     const std::vector<float>& fine) {
  const Index components = std::ssize(fine) / product(blocks.fine.size);
  std::vector<float> directions(components * coarse.size());
  blocks.for_each(std::ssize(coarse), std::identity{}, [&](Index block, const std::vector<double>& values) {
    const Index voxel = blocks.first_voxel(block) + blocks.offset(nearest_voxel(values, coarse[block]));
    std::copy_n(fine.begin() + components * voxel, components, directions.begin() + components * block);
  });
  return directions;
}

/// The voxels that have the block's coarse value choose its region, by Boyer and Moore's majority vote. So no
/// value appears in a region that never had it.
std::vector<Region> coarse_regions(const Blocks& blocks, const std::vector<double>& coarse) {
  std::vector<Region> regions(coarse.size());
  blocks.for_each(std::ssize(coarse), std::identity{}, [&](Index block, const std::vector<double>& values) {
    const double value = values[nearest_voxel(values, coarse[block])];
    const Index first = blocks.first_voxel(block);
    Index lead = 0;
    for (Index within = 0; within < blocks.volume(); ++within) {
      if (values[within] != value) continue;
      const Region region = blocks.fine.regions[first + blocks.offset(within)];
      if (lead == 0) regions[block] = region;
      lead += region == regions[block] ? 1 : -1;
    }
  });
  return regions;
}

}  // namespace

Image coarsen_image(const Image& image, Index factor, const Communicator& ranks) {
  const Blocks blocks{image, factor, coarsened_size(image.size, factor), ranks};
  std::vector<double> values = coarse_values(blocks);

  Image coarse = blank_like(image, blocks.size);
  coarse.values = allocate_values(type_of(image.values), blocks.size);
  for (double& spacing : coarse.spacing) spacing *= static_cast<double>(factor);
  for (const auto& [name, fine] : image.directions) {
    coarse.directions[name] = coarse_directions(blocks, values, fine);
  }
  if (!image.regions.empty()) coarse.regions = coarse_regions(blocks, values);
  if (!image.mask.empty()) coarse.mask.assign(values.size(), 1);
#pragma omp parallel for
  for (Index block = 0; block < std::ssize(coarse.mask); ++block) {
    if (values[block] != masked_value) continue;
    coarse.mask[block] = 0;
    load_row(image.values, blocks.first_voxel(block), std::span(values).subspan(block, 1));
  }
  store_row(values, coarse.values, 0);
  return coarse;
}

}  // namespace feconv
