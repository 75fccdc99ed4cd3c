// The filter is separable. It goes up through the layers, and keeps a ring of those that are already filtered
// along x and y, from which each layer's result is summed. So it needs no second copy of the image.
#include "meshes/transforms/smooth.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "meshes/voxels/values.hpp"

namespace feconv {
namespace {

/// For the distances from -support to support.
std::vector<double> gaussian_weights(double sigma, Index support) {
  if (sigma == 0) return {1};
  std::vector<double> weights;
  for (Index distance = -support; distance <= support; ++distance)
    weights.push_back(std::exp(-0.5 * std::pow(static_cast<double>(distance) / sigma, 2)));
  const double sum = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight /= sum;
  return weights;
}

/// Sets `sum` to the weighted sum of rows. `row_at` takes a distance from the middle one.
template <class RowAt>
void add_rows(const std::vector<double>& weights, const RowAt& row_at, std::span<double> sum) {
  const Index support = std::ssize(weights) / 2;
  std::ranges::fill(sum, 0);
  for (Index distance = -support; distance <= support; ++distance) {
    const double weight = weights[support + distance];
    const auto* const row = row_at(distance);
#pragma omp simd
    for (std::size_t x = 0; x < sum.size(); ++x) sum[x] += weight * row[x];
  }
}

template <class Real>
void filter_in_place(std::vector<Real>& values, const Index3& size, const Smoothing& smoothing) {
  std::array<std::vector<double>, 3> weights;
  for (int axis = 0; axis < 3; ++axis)
    weights[axis] = gaussian_weights(smoothing.sigma[axis], smoothing.support[axis]);
  const Index rim = std::ssize(weights[0]) / 2;
  const Index lead = std::ssize(weights[2]) / 2;
  const Index3 ring_size{size[0], size[1], std::min(size[2], 2 * lead + 1)};
  require_image_bytes(static_cast<double>(product(ring_size) * sizeof(double)), size);
  std::vector<double> ring(product(ring_size));
  const auto within = [&](int axis, Index index) { return std::clamp<Index>(index, 0, size[axis] - 1); };
  const auto in_image = [&](Index y, Index z) { return &values[flat_index({0, within(1, y), z}, size)]; };
  const auto in_ring = [&](Index y, Index z) {
    return &ring[flat_index({0, y, within(2, z) % ring_size[2]}, ring_size)];
  };
#pragma omp parallel
  {
    std::vector<double> padded(size[0] + 2 * rim);
    const std::span<double> row = std::span(padded).subspan(rim, size[0]);
    for (Index z = 0; z < size[2] + lead; ++z) {
#pragma omp for
      for (Index y = 0; y < (z < size[2] ? size[1] : 0); ++y) {
        add_rows(
            weights[1], [&](Index distance) { return in_image(y + distance, z); }, row);
        std::fill_n(padded.begin(), rim, row.front());
        std::fill_n(padded.rbegin(), rim, row.back());
        add_rows(weights[0], [&](Index distance) { return row.data() + distance; },
                 {in_ring(y, z), row.size()});
      }
#pragma omp for
      for (Index y = 0; y < (z >= lead ? size[1] : 0); ++y) {
        add_rows(
            weights[2], [&](Index distance) { return in_ring(y, z - lead + distance); }, row);
        std::ranges::copy(row, in_image(y, z - lead));
      }
    }
  }
}

}  // namespace

void smooth_image(Image& image, const Smoothing& smoothing) {
  if (auto* floats = std::get_if<std::vector<float>>(&image.values))
    return filter_in_place(*floats, image.size, smoothing);
  filter_in_place(std::get<std::vector<double>>(image.values), image.size, smoothing);
}

}  // namespace feconv
