#include "meshes/generators/cell_list.hpp"

#include <tuple>

namespace feconv::shapes {

CellList::CellList(const std::vector<Vector3>& points, double bin_edge, std::optional<int> flat_axis)
    : flat_axis_(flat_axis.value_or(-1)) {
  // More bins than points would mostly be empty.
  const double most = std::pow(static_cast<double>(points.size()), flat_axis ? 1.0 / 2 : 1.0 / 3);
  for (int axis = 0; axis < 3; ++axis) {
    if (axis != flat_axis_) size_[axis] = static_cast<Index>(std::clamp(1 / bin_edge, 1.0, most));
  }
  bins_.resize(product(size_));
  for (std::int32_t i = 0; i < std::ssize(points); ++i) bin_of(points[i]).push_back({points[i], i});
}

std::vector<Site>& CellList::bin_of(const Vector3& point) {
  Index3 at{};
  for (int axis = 0; axis < 3; ++axis) {
    at[axis] = std::min(static_cast<Index>(point[axis] * static_cast<double>(size_[axis])), size_[axis] - 1);
  }
  return bins_[flat_index(at, size_)];
}

void CellList::move(std::int32_t number, const Vector3& from, const Vector3& to) {
  std::vector<Site>& bin = bin_of(from);
  *std::ranges::find(bin, number, &Site::number) = bin.back();
  bin.pop_back();
  bin_of(to).push_back({to, number});
}

std::vector<Site> CellList::near(const Vector3& place, double reach) const {
  std::vector<Site> sites;
  for_each_near(place, reach, [&](const Site& site) { sites.push_back(site); });
  std::ranges::sort(sites, {}, [](const Site& site) { return std::tie(site.number, site.position); });
  return sites;
}

}  // namespace feconv::shapes
