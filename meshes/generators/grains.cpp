#include "meshes/generators/grains.hpp"

#include <span>

#include "meshes/generators/cell_list.hpp"

namespace feconv::shapes {
namespace {

double squared_distance(const Site& site, const Vector3& point) {
  const Vector3 offset = minus(site.position, point);
  return dot(offset, offset);
}

const Site& nearest_site(const std::vector<Site>& sites, const Vector3& point) {
  return *std::ranges::min_element(sites, {},
                                   [&](const Site& site) { return squared_distance(site, point); });
}

/// How much of a voxel belongs to a site.
struct GrainPart {
  const Site* site;
  double share = 0;
  /// From the centre of the box at hand.
  double squared = 0;
};

/// Shares a box out among `parts`, which it reorders.
void share_out(const Box& box, std::span<GrainPart> parts) {
  for (GrainPart& part : parts) part.squared = squared_distance(*part.site, box.centre);
  const auto nearer = [](const GrainPart& a, const GrainPart& b) {
    return a.squared != b.squared ? a.squared < b.squared : a.site < b.site;
  };
  std::iter_swap(parts.begin(), std::ranges::min_element(parts, nearer));
  GrainPart& nearest = parts[0];
  // The plane halfway to a rival's site is where normal . (x - centre) = height.
  const auto normal = [&](const GrainPart& rival) {
    return minus(rival.site->position, nearest.site->position);
  };
  const auto height = [&](const GrainPart& rival) { return (rival.squared - nearest.squared) / 2; };
  const auto crosses = [&](const GrainPart& rival) { return height(rival) < box.variation(normal(rival)); };
  const std::span rivals(parts.begin() + 1, std::partition(parts.begin() + 1, parts.end(), crosses));
  // Two grains share a box exactly. Where more meet, boxes get so small that the two nearest will do.
  constexpr double least_weight = 1.0 / 300;
  if (rivals.size() > 1 && box.weight > least_weight) {
    return box.split([&](const Box& part) { share_out(part, parts.first(1 + rivals.size())); });
  }
  double kept = 1;
  if (!rivals.empty()) {
    GrainPart& rival = *std::ranges::min_element(rivals, nearer);
    kept = share_below_plane(box, normal(rival), height(rival));
    rival.share += box.weight * (1 - kept);
  }
  nearest.share += box.weight * kept;
}

/// The grains that may reach into some block.
class NearbyGrains final : public Microstructure {
 public:
  explicit NearbyGrains(std::vector<Site> sites) : sites_(std::move(sites)) {}

  [[nodiscard]] Survey survey(const Box& block, double reach) const override {
    const Site& nearest = nearest_site(sites_, block.centre);
    const double too_far = square(std::sqrt(squared_distance(nearest, block.centre)) + 2 * reach);
    std::vector<Site> nearer;
    nearer.reserve(sites_.size());
    for (const Site& site : sites_) {
      if (squared_distance(site, block.centre) <= too_far) nearer.push_back(site);
    }
    if (nearer.size() == 1) return {nearest.number + 1};
    return {.nearby = std::make_unique<NearbyGrains>(std::move(nearer))};
  }

  [[nodiscard]] std::int32_t label_at(const Vector3& point) const override {
    return nearest_site(sites_, point).number + 1;
  }

  [[nodiscard]] Content content_of(const Box& voxel) const override {
    std::vector<GrainPart> parts;
    parts.reserve(sites_.size());
    for (const Site& site : sites_) parts.push_back({&site});
    share_out(voxel, parts);
    std::erase_if(parts, [](const GrainPart& part) { return part.share == 0; });
    join_images(parts);
    const GrainPart& largest = parts[0];
    if (parts.size() == 1) return {largest.site->number + 1};
    const GrainPart& second = parts[1];
    Vector3 normal = minus(second.site->position, largest.site->position);
    for (int axis = 0; axis < 3; ++axis) normal[axis] *= voxel.half[axis];
    return {largest.site->number + 1, largest.share / (largest.share + second.share), second.site->number + 1,
            normal};
  }

 private:
  /// Adds the parts of a grain's periodic images to the largest of them, and leaves the largest grain first.
  static void join_images(std::vector<GrainPart>& parts) {
    const auto by_share = [](const GrainPart& part) { return std::pair(-part.share, part.site); };
    std::ranges::sort(parts, {}, by_share);
    for (Index i = std::ssize(parts) - 1; i > 0; --i) {
      const auto first = std::ranges::find(parts, parts[i].site->number,
                                           [](const GrainPart& part) { return part.site->number; });
      if (first == parts.begin() + i) continue;
      first->share += parts[i].share;
      parts.erase(parts.begin() + i);
    }
    std::ranges::sort(parts, {}, by_share);
  }

  std::vector<Site> sites_;
};

class AllGrains final : public Microstructure {
 public:
  explicit AllGrains(const std::vector<Vector3>& sites)
      : spacing_(1 / std::cbrt(static_cast<double>(sites.size()))), list_(sites, spacing_) {}

  [[nodiscard]] Survey survey(const Box& block, double reach) const override {
    return {.nearby = near(block.centre, reach)};
  }
  [[nodiscard]] std::int32_t label_at(const Vector3& point) const override {
    return near(point, spacing_)->label_at(point);
  }
  [[nodiscard]] Content content_of(const Box& voxel) const override {
    return near(voxel.centre, voxel.radius())->content_of(voxel);
  }

 private:
  /// A site that is nearest to some point within `reach` is at most twice that further than the nearest.
  [[nodiscard]] std::unique_ptr<Microstructure> near(const Vector3& place, double reach) const {
    std::vector<Site> some;
    for (int tries = 1; some.empty(); ++tries) some = list_.near(place, tries * spacing_);
    const double nearest = std::sqrt(squared_distance(nearest_site(some, place), place));
    return std::make_unique<NearbyGrains>(list_.near(place, nearest + 2 * reach));
  }

  double spacing_;
  CellList list_;
};

}  // namespace

std::unique_ptr<Microstructure> voronoi_grains(const std::vector<Vector3>& sites) {
  return std::make_unique<AllGrains>(sites);
}

}  // namespace feconv::shapes
