#include "meshes/surfaces/sample_solid.hpp"

#include <algorithm>
#include <cmath>

#include "meshes/readers/first_failure.hpp"
#include "meshes/surfaces/share_row.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {
namespace {

/// Works in the voxels of the grid, continued over the whole solid. So neither a crop nor a slab changes any
/// voxel's arithmetic.
class SolidSampler {
 public:
  SolidSampler(const Solid& solid, const Index3& original_size, Voxels voxels, const SampleGrid& grid)
      : surface_(solid.surface), voxels_(voxels), size_(grid.size) {
    for (int axis = 0; axis < 3; ++axis) place_along(axis, solid, original_size[axis], grid);
    for (const Triangle& triangle : surface_.triangles) {
      const auto height = [&](int k) { return surface_.corner(triangle, k).z(); };
      layers_.emplace_back(std::apply(voxels_between, std::minmax({height(0), height(1), height(2)})));
    }
    if (solid.overlaps || voxels == Voxels::whole) tree_.emplace(surface_);
    // A coarse grid has more of its volume where bodies meet, and time for more rays.
    const double rows = std::ceil(extent_.y()) * std::ceil(extent_.z());
    rays_ = static_cast<Index>(std::clamp(1e6 / rows, 8.0, 256.0));
  }

  /// About how many voxels of the grid are cut.
  [[nodiscard]] double expected_cuts() const {
    double cuts = 0;
    for (const Triangle& triangle : surface_.triangles) cuts += surface_.area_vector(triangle).lpNorm<1>();
    return std::min(1.0, cuts / extent_.prod()) * static_cast<double>(product(size_));
  }

  /// Sets a layer of the grid's values, and returns its cut voxels. `fragments` only lends its memory.
  std::vector<CutVoxel> sample_layer(Index z, std::span<std::uint8_t> values,
                                     std::vector<std::vector<SurfaceFragment>>& fragments) const {
    const Index layer = first_[2] + z;
    fragments.resize(size_[1]);
    for (auto& in_row : fragments) in_row.clear();
    for (int t = 0; t < std::ssize(layers_); ++t) {
      if (layers_[t].first <= layer && layer <= layers_[t].second)
        cut_into_fragments(surface_, t, layer, first_[1], fragments);
    }
    std::vector<CutVoxel> cuts;
    ShareRow row(surface_, static_cast<Index>(std::ceil(extent_.x())));
    for (Index y = 0; y < size_[1]; ++y) {
      if (fragments[y].empty()) continue;
      row.add_up(first_[1] + y, layer, fragments[y]);
      if (voxels_ == Voxels::whole) {
        row.take_centres(*tree_);
      } else if (tree_) {
        row.unite_bodies(*tree_, rays_);
      }
      const Index start = flat_index({0, y, z}, size_);
      std::ranges::transform(row.shares(first_[0], size_[0]), &values[start],
                             [](double share) { return share >= 0.5; });
      list_cuts(row, start, cuts);
    }
    return cuts;
  }

 private:
  /// A vertex that misses a voxel's face only by rounding is put on it, so that a flat face leaves no sliver.
  void place_along(int axis, const Solid& solid, Index original_count, const SampleGrid& grid) {
    const auto edge = static_cast<double>(grid.edge);
    first_[axis] = grid.corner[axis] / grid.edge;
    extent_[axis] = static_cast<double>(original_count * grid.original_edge) / edge;
    const double shift = static_cast<double>(grid.corner[axis] % grid.edge) / edge;
    const double scale = extent_[axis] / solid.box.sizes()[axis];
    const double rounding = std::min(scale * solid.rounding[axis], 0.25);
    for (SurfacePoint& vertex : surface_.vertices) {
      const double place = (vertex[axis] - solid.box.min()[axis]) * scale - shift;
      vertex[axis] = std::abs(place - std::round(place)) <= rounding ? std::round(place) : place;
    }
    least_share_ = std::max(least_share_, std::min(rounding, 1e-4));
  }

  void list_cuts(const ShareRow& row, Index start, std::vector<CutVoxel>& cuts) const {
    for (const SurfaceInVoxel& voxel : row.crossed()) {
      const Index x = voxel.x - first_[0];
      const double share = row.share(voxel.x);
      if (x < 0 || x >= size_[0] || std::min(share, 1 - share) < least_share_) continue;
      const Eigen::Vector3f normal = voxel.normal().cast<float>();
      cuts.push_back({.voxel = start + x,
                      .share = static_cast<float>(std::max(share, 1 - share)),
                      .other_value = share >= 0.5 ? 0 : 1,
                      .normal = {normal.x(), normal.y(), normal.z()}});
    }
  }

  TriangleSurface surface_;
  Voxels voxels_;
  /// The grid's size and its first voxel, and the solid's size.
  Index3 size_;
  Index3 first_{};
  SurfacePoint extent_;
  /// The first and the last layer of each triangle.
  std::vector<std::pair<int, int>> layers_;
  std::optional<TriangleTree> tree_;
  /// Through a voxel where bodies meet.
  Index rays_ = 0;
  /// Less than this is rounding, as between bodies that touch.
  double least_share_ = negligible_share;
};

}  // namespace

void sample_solid(const Solid& solid, const Index3& original_size, Voxels voxels, const SampleGrid& grid,
                  Image& image) {
  const SolidSampler sampler(solid, original_size, voxels, grid);
  if (voxels == Voxels::partial)
    require_image_bytes(2 * sizeof(CutVoxel) * sampler.expected_cuts(), grid.size);
  auto& values = std::get<std::vector<std::uint8_t>>(image.values);
  std::vector<std::vector<CutVoxel>> cuts(grid.size[2]);
  FirstFailure failure;
  std::vector<std::vector<SurfaceFragment>> fragments;
#pragma omp parallel for schedule(dynamic) private(fragments)
  for (Index z = 0; z < grid.size[2]; ++z)
    failure.attempt(z, [&] { cuts[z] = sampler.sample_layer(z, values, fragments); });
  failure.rethrow();
  std::size_t count = 0;
  for (const auto& layer : cuts) count += layer.size();
  image.cuts.reserve(count);
  for (const auto& layer : cuts) image.cuts.insert(image.cuts.end(), layer.begin(), layer.end());
}

}  // namespace feconv
