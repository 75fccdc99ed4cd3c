#include "meshes/generators/particles.hpp"

#include "meshes/generators/cell_list.hpp"
#include "meshes/generators/struts.hpp"

namespace feconv::shapes {
namespace {

/// The particles that reach into some block.
class NearbyParticles final : public Microstructure {
 public:
  NearbyParticles(std::vector<Site> sites, double radius, const Vector3& along)
      : sites_(std::move(sites)), radius_(radius), along_(along) {}

  [[nodiscard]] Survey survey(const Box& block, double reach) const override {
    std::vector<Site> nearer;
    for (const Site& site : sites_) {
      const double outside = length(minus(block.centre, site.position)) - radius_;
      if (outside < -reach) return {1};
      if (outside <= reach) nearer.push_back(site);
    }
    if (nearer.empty()) return {0};
    if (nearer.size() == sites_.size()) return {};
    return {.nearby = std::make_unique<NearbyParticles>(std::move(nearer), radius_, along_)};
  }

  [[nodiscard]] std::int32_t label_at(const Vector3& point) const override {
    const auto holds_it = [&](const Site& site) {
      const Vector3 offset = minus(point, site.position);
      return dot(offset, offset) <= square(radius_) + rounding_margin;
    };
    return std::ranges::any_of(sites_, holds_it) ? 1 : 0;
  }

  [[nodiscard]] Content content_of(const Box& voxel) const override {
    SolidTally tally;
    for (const Site& site : sites_) measure(voxel, site.position, tally);
    return tally.content(voxel);
  }

 private:
  void measure(const Box& box, const Vector3& centre, SolidTally& tally) const {
    const Vector3 offset = minus(box.centre, centre);
    const double distance = length(offset);
    if (square(distance - radius_) > dot(box.half, box.half)) {
      return tally.add_solid(box, distance < radius_ ? 1 : 0);
    }
    if (too_round(box, distance, voxel_bend)) {
      return box.split([&](const Box& part) { measure(part, centre, tally); });
    }
    const double share = share_below(box, expand_distance(offset, along_), radius_);
    tally.add_solid(box, share);
    tally.add_surface(box, share, offset);
  }

  std::vector<Site> sites_;
  double radius_;
  /// The fibres' direction, or zero.
  Vector3 along_;
};

class AllParticles final : public Microstructure {
 public:
  AllParticles(const std::vector<Vector3>& centres, double radius, std::optional<int> fibre_axis)
      : list_(centres, 2 * radius, fibre_axis), radius_(radius) {
    if (fibre_axis) along_[*fibre_axis] = 1;
  }

  [[nodiscard]] Survey survey(const Box& block, double reach) const override {
    return {.nearby = near(block.centre, reach)};
  }
  [[nodiscard]] std::int32_t label_at(const Vector3& point) const override {
    return near(point, radius_)->label_at(point);
  }
  [[nodiscard]] Content content_of(const Box& voxel) const override {
    return near(voxel.centre, voxel.radius())->content_of(voxel);
  }

 private:
  [[nodiscard]] std::unique_ptr<Microstructure> near(const Vector3& place, double reach) const {
    return std::make_unique<NearbyParticles>(list_.near(place, radius_ + reach), radius_, along_);
  }

  CellList list_;
  double radius_;
  Vector3 along_{};
};

}  // namespace

std::unique_ptr<Microstructure> particles(const std::vector<Vector3>& centres, double radius,
                                          std::optional<int> fibre_axis) {
  return std::make_unique<AllParticles>(centres, radius, fibre_axis);
}

}  // namespace feconv::shapes
