#include "meshes/surfaces/share_row.hpp"

#include <algorithm>
#include <cmath>

namespace feconv {
namespace {

/// What rays find in a voxel, as means along their lengths.
struct RayTally {
  double solid = 0;
  double winding = 0;
};

/// The rays' own share is rough. The ratio of their two means is less so, and is exact where bodies only
/// touch, or have a face in common.
double united_share(double mean_winding, const RayTally& tally) {
  constexpr double noise = 1e-4;
  if (std::abs(tally.winding - tally.solid) < noise) return mean_winding;
  if (tally.solid > 1 - noise || tally.winding < tally.solid) return tally.solid;
  return mean_winding * tally.solid / tally.winding;
}

}  // namespace

void ShareRow::add_up(Index y, Index z, std::span<SurfaceFragment> fragments) {
  y_ = static_cast<double>(y);
  z_ = static_cast<double>(z);
  crossed_.clear();
  std::ranges::sort(fragments, {}, &SurfaceFragment::x);
  double winding = 0;
  auto unset = shares_.begin();
  for (const SurfaceFragment& fragment : fragments) {
    const auto voxel = shares_.begin() + (fragment.x + margin);
    std::fill(unset, voxel + 1, winding);
    unset = voxel + 1;
    *voxel += fragment.winding_within;
    winding -= fragment.area.x();
    if (fragment.cuts_voxel) note_fragment(fragment);
  }
  std::fill(unset, shares_.end(), winding);
}

void ShareRow::note_fragment(const SurfaceFragment& fragment) {
  const Triangle& triangle = surface_.triangles[fragment.triangle];
  if (crossed_.empty() || crossed_.back().x != fragment.x)
    crossed_.push_back({.x = fragment.x, .patch = triangle.patch});
  SurfaceInVoxel& voxel = crossed_.back();
  voxel.sum += fragment.area;
  voxel.aligned_sum += std::copysign(1, voxel.aligned_sum.dot(fragment.area)) * fragment.area;
  voxel.area += fragment.area.norm();
  voxel.one_patch = voxel.one_patch && voxel.patch == triangle.patch && std::abs(triangle.weight) == 1;
}

void ShareRow::unite_bodies(const TriangleTree& tree, Index rays) {
  for (auto first = crossed_.begin(); first != crossed_.end();) {
    auto last = first + 1;
    while (last != crossed_.end() && last->x == (last - 1)->x + 1) ++last;
    if (!std::all_of(first, last, std::mem_fn(&SurfaceInVoxel::is_one_flat_sheet)))
      unite_in_run({first, last}, tree, rays);
    first = last;
  }
}

/// The rays need only span the run, since the voxels at its ends have one winding number throughout.
void ShareRow::unite_in_run(std::span<const SurfaceInVoxel> run, const TriangleTree& tree, Index rays) {
  const Index first = run.front().x;
  const Index last = run.back().x;
  RayAlongX ray{.from = static_cast<double>(first) - 0.5,
                .to = static_cast<double>(last) + 1.5,
                .winding_from = static_cast<int>(std::lround(share(first - 1))),
                .winding_to = static_cast<int>(std::lround(share(last + 1)))};
  std::vector<RayTally> tallies(run.size());
  const auto tally_stretch = [&](double from, double to, int winding) {
    const auto [low, high] = voxels_between(from, to);
    for (Index x = std::max(low, first); x <= std::min(high, last); ++x) {
      const double length = std::min(to, static_cast<double>(x + 1)) - std::max(from, static_cast<double>(x));
      tallies[x - first].solid += winding > 0 ? length : 0;
      tallies[x - first].winding += winding * length;
    }
  };
  double answers = 0;
  for (Index k = 0; k < rays; ++k) {
    const auto [y, z] = even_point(k, rays);
    ray.y = y_ + y;
    ray.z = z_ + z;
    const auto crossings = tree.crossings(ray);
    if (!crossings) continue;
    for_each_stretch(ray, *crossings, tally_stretch);
    ++answers;
  }
  for (const SurfaceInVoxel& voxel : run) {
    if (voxel.is_one_flat_sheet() || answers == 0) continue;
    const auto [solid, winding] = tallies[voxel.x - first];
    shares_[voxel.x + margin] = united_share(share(voxel.x), {solid / answers, winding / answers});
  }
}

void ShareRow::take_centres(const TriangleTree& tree) {
  // A hair off the centre, so that a flat face through the centres leaves them all on one side.
  constexpr double hair = 2e-3;
  constexpr Index attempts = 8;
  RayAlongX ray{.from = -margin, .to = static_cast<double>(std::ssize(shares_) - margin)};
  for (Index k = 0; k < attempts; ++k) {
    const auto [y, z] = even_point(k, attempts);
    ray.y = y_ + 0.5 + hair * (1 + y);
    ray.z = z_ + 0.5 + hair * (1 + z);
    const auto crossings = tree.crossings(ray);
    if (!crossings) continue;
    const auto first_after = [&](double x) { return shares_.begin() + std::lround(x - hair + margin); };
    for_each_stretch(ray, *crossings, [&](double from, double to, int winding) {
      std::fill(first_after(from), first_after(to), winding);
    });
    break;
  }
  // If every ray met an edge, the larger share decides.
  for (double& value : shares_) value = std::round(value);
}

}  // namespace feconv
