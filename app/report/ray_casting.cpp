#include "app/report/ray_casting.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>

namespace feconv::report {
namespace {

/// In the miniature's stored grid, where the sample [k][j][i] lies at (i, j, k).
using GridPoint = std::array<float, 3>;
using GridCell = std::array<int, 3>;

/// A little under a half, so that walls about one voxel thick stay closed.
constexpr float surface_level = 0.42F * Miniature::full;

GridCell cell_around(const GridPoint& point) {
  return {static_cast<int>(point[0]), static_cast<int>(point[1]), static_cast<int>(point[2])};
}

/// A miniature between its samples.
class ShareField {
 public:
  explicit ShareField(const Miniature& miniature)
      : miniature_(miniature), row_(miniature.stored_size()[0]), layer_(row_ * miniature.stored_size()[1]) {}

  /// Trilinear.
  [[nodiscard]] float share(const GridPoint& point) const {
    const Place place = place_of(point);
    const auto mix = [](float low, float high, float part) { return low + part * (high - low); };
    const auto along_x = [&](Index offset) {
      const std::uint8_t* pair = miniature_.shares.data() + place.sample + offset;
      return mix(pair[0], pair[1], place.within[0]);
    };
    return mix(mix(along_x(0), along_x(row_), place.within[1]),
               mix(along_x(layer_), along_x(layer_ + row_), place.within[1]), place.within[2]);
  }

  /// Sobel's, interpolated: it looks at 4 x 4 x 4 samples, which evens out the steps of whole voxels.
  [[nodiscard]] GridPoint gradient(const GridPoint& point) const {
    using Four = std::array<float, 4>;
    const Place place = place_of(point);
    std::array<Four, 3> mean{};
    std::array<Four, 3> slope{};
    for (int axis = 0; axis < 3; ++axis) {
      const float part = place.within[axis];
      mean[axis] = {1 - part, 2 - part, 1 + part, part};
      slope[axis] = {part - 1, -part, 1 - part, part};
    }
    const std::uint8_t* first = miniature_.shares.data() + place.sample - 1 - row_ - layer_;
    std::array<Four, 3> sums{};
    for (int z = 0; z < 4; ++z) {
      Four means{};
      Four slopes{};
      for (int y = 0; y < 4; ++y) {
#pragma omp simd
        for (int x = 0; x < 4; ++x) {
          const float value = first[x + y * row_ + z * layer_];
          means[x] += mean[1][y] * value;
          slopes[x] += slope[1][y] * value;
        }
      }
#pragma omp simd
      for (int x = 0; x < 4; ++x) {
        sums[0][x] += slope[0][x] * mean[2][z] * means[x];
        sums[1][x] += mean[0][x] * mean[2][z] * slopes[x];
        sums[2][x] += mean[0][x] * slope[2][z] * means[x];
      }
    }
    const auto total = [](const Four& four) { return four[0] + four[1] + four[2] + four[3]; };
    return {total(sums[0]), total(sums[1]), total(sums[2])};
  }

  /// The one that adds most to `share`.
  [[nodiscard]] std::uint8_t paint(const GridPoint& point) const {
    if (miniature_.paints.empty()) return 0;
    const Place place = place_of(point);
    std::array<std::uint8_t, 8> paints{};
    std::array<float, 8> weights{};
    for (int corner = 0; corner < 8; ++corner) {
      const Index sample = place.sample + (corner & 1) + (corner >> 1 & 1) * row_ + (corner >> 2) * layer_;
      paints[corner] = miniature_.paints[sample];
      float weight = miniature_.shares[sample];
      for (int axis = 0; axis < 3; ++axis)
        weight *= (corner >> axis & 1) != 0 ? place.within[axis] : 1 - place.within[axis];
      weights[std::ranges::find(paints, paints[corner]) - paints.begin()] += weight;
    }
    return paints[std::ranges::max_element(weights) - weights.begin()];
  }

 private:
  struct Place {
    /// The lowest of the eight samples around a point, and how far the point is from it.
    Index sample = 0;
    GridPoint within{};
  };

  [[nodiscard]] Place place_of(const GridPoint& point) const {
    const auto [x, y, z] = cell_around(point);
    return {x + y * row_ + z * layer_,
            {point[0] - static_cast<float>(x), point[1] - static_cast<float>(y),
             point[2] - static_cast<float>(z)}};
  }

  const Miniature& miniature_;
  Index row_;
  Index layer_;
};

/// Lets rays leap over the void. For each block of cells, it holds the edge, in blocks, of the largest empty
/// cube that starts there and extends the way that all rays go: down x, up y and down z.
class Clearances {
 public:
  explicit Clearances(const Miniature& miniature) {
    constexpr Index most_blocks = 400'000;
    const Index3 stored = miniature.stored_size();
    while (product(stored) >> (3 * shift_) > most_blocks) ++shift_;
    // A block on either side, beyond the grid, stays empty.
    for (int axis = 0; axis < 3; ++axis) size_[axis] = ((stored[axis] - 1) >> shift_) + 3;
    edges_.assign(product(size_), longest);
    mark_body(miniature);
    grow_cubes();
  }

  /// Where the empty cube that starts at a point ends along each axis. Nothing if the body may be there.
  [[nodiscard]] std::optional<GridPoint> far_corner(const GridPoint& point) const {
    const auto [x, y, z] = cell_around(point);
    const GridCell block{x >> shift_, y >> shift_, z >> shift_};
    const int edge = edges_[flat_index({block[0] + 1, block[1] + 1, block[2] + 1}, size_)];
    if (edge == 0) return std::nullopt;
    const auto start_of = [this](int index) { return static_cast<float>(index * (1 << shift_)); };
    return GridPoint{start_of(block[0] + 1 - edge), start_of(block[1] + edge), start_of(block[2] + 1 - edge)};
  }

 private:
  static constexpr std::uint8_t longest = 254;

  /// A block holds some of the body only if a sample in it or on its faces is above the level.
  void mark_body(const Miniature& miniature) {
    const Index3 stored = miniature.stored_size();
    const auto first = [this](Index block) { return (block - 1) << shift_; };
    const auto end = [&](Index block, int axis) { return std::min(first(block + 1) + 1, stored[axis]); };
#pragma omp parallel for
    for (Index k = 1; k < size_[2] - 1; ++k) {
      std::vector<std::uint8_t> most(stored[0]);
      for (Index j = 1; j < size_[1] - 1; ++j) {
        std::ranges::fill(most, 0);
        for (Index z = first(k); z < end(k, 2); ++z) {
          for (Index y = first(j); y < end(j, 1); ++y) {
            const std::uint8_t* row = &miniature.shares[flat_index({0, y, z}, stored)];
            std::transform(most.begin(), most.end(), row, most.begin(), std::ranges::max);
          }
        }
        for (Index i = 1; i < size_[0] - 1; ++i) {
          const float share = *std::max_element(most.begin() + first(i), most.begin() + end(i, 0));
          if (share >= surface_level) edges_[flat_index({i, j, k}, size_)] = 0;
        }
      }
    }
  }

  /// A block's cube is one longer than the shortest of those of the seven blocks next along the way.
  void grow_cubes() {
    const Index row = size_[0];
    const Index layer = row * size_[1];
    for (Index k = 1; k < size_[2]; ++k) {
      for (Index j = size_[1] - 2; j >= 0; --j) {
        std::uint8_t* const edges = &edges_[j * row + k * layer];
        int before = longest;
        for (Index i = 1; i < row; ++i) {
          const int beside = std::min({edges[i + row], edges[i - layer], edges[i + row - layer]});
          const int shortest = std::min({before, beside, int{edges[i - 1]}});
          edges[i] = static_cast<std::uint8_t>(std::min<int>(edges[i], shortest + 1));
          before = beside;
        }
      }
    }
  }

  /// A block is 2^shift_ cells long.
  int shift_ = 0;
  Index3 size_{};
  std::vector<std::uint8_t> edges_;
};

struct RayHit {
  float depth = 0;
  float light = 0;
  std::uint8_t paint = 0;
};

class RayCaster {
 public:
  RayCaster(const Miniature& miniature, const Camera& camera, bool open_corner)
      : camera_(camera), field_(miniature), clearances_(miniature), open_corner_(open_corner) {
    for (int axis = 0; axis < 3; ++axis) {
      size_[axis] = static_cast<float>(miniature.size[axis]);
      cells_per_pixel_[axis] = size_[axis] / static_cast<float>(camera.box[axis]);
      direction_[axis] = static_cast<float>(camera.forward[axis]) * cells_per_pixel_[axis];
      slowness_[axis] = 1 / direction_[axis];
      step_ = std::min(step_, 0.5F * std::abs(slowness_[axis]));
      // The lamp stands above the camera, and to its left.
      lamp_[axis] = static_cast<float>(-0.36 * camera.right[axis] - 0.6 * camera.down[axis] -
                                       0.71 * camera.forward[axis]);
    }
  }

  [[nodiscard]] std::optional<RayHit> cast(Index column, Index row) const {
    const Vector3 point = camera_.point_at(static_cast<double>(column) + 0.5, static_cast<double>(row) + 0.5);
    GridPoint origin{};
    for (int axis = 0; axis < 3; ++axis)
      origin[axis] = box_corner + static_cast<float>(point[axis]) * cells_per_pixel_[axis];
    const Passage passage = passage_through_box(origin);
    if (passage.entry >= passage.exit) return std::nullopt;

    if (const GridPoint entry = at(origin, passage.entry); field_.share(entry) >= surface_level) {
      // Faces where the box cuts the body are lighter than its own surface, so that they stand out.
      constexpr GridPoint face_lights{0.66F, 0.84F, 1};
      return RayHit{passage.entry, face_lights[passage.axis], field_.paint(entry)};
    }
    const std::optional<float> depth = first_crossing(origin, passage);
    if (!depth) return std::nullopt;
    const GridPoint hit = at(origin, *depth);
    return RayHit{*depth, light_on(field_.gradient(hit)), field_.paint(hit)};
  }

 private:
  /// Samples lie at the centres of their voxels.
  static constexpr float box_corner = Miniature::rim - 0.5F;

  /// Depths, and the axis across which the ray enters.
  struct Passage {
    float entry = -SeenSurface::nothing;
    float exit = SeenSurface::nothing;
    int axis = 0;
  };

  [[nodiscard]] GridPoint at(const GridPoint& origin, float depth) const {
    return {origin[0] + depth * direction_[0], origin[1] + depth * direction_[1],
            origin[2] + depth * direction_[2]};
  }

  [[nodiscard]] Passage passage_through_box(const GridPoint& origin) const {
    Passage box;
    Passage past_corner{.entry = SeenSurface::nothing};
    for (int axis = 0; axis < 3; ++axis) {
      const float middle = (box_corner + size_[axis] / 2 - origin[axis]) * slowness_[axis];
      const float half = size_[axis] / 2 * std::abs(slowness_[axis]);
      if (middle - half > box.entry) box = {middle - half, box.exit, axis};
      box.exit = std::min(box.exit, middle + half);
      if (middle < past_corner.entry) past_corner = {.entry = middle, .axis = axis};
    }
    past_corner.exit = box.exit;
    return open_corner_ && past_corner.entry > box.entry ? past_corner : box;
  }

  [[nodiscard]] std::optional<float> first_crossing(const GridPoint& origin, const Passage& passage) const {
    // In pixels. It carries a leap past the cube's face, whatever the rounding.
    constexpr float nudge = 0.01F;
    for (float depth = passage.entry; depth < passage.exit;) {
      if (const std::optional<GridPoint> corner = clearances_.far_corner(at(origin, depth))) {
        float end = SeenSurface::nothing;
        for (int axis = 0; axis < 3; ++axis)
          end = std::min(end, ((*corner)[axis] - origin[axis]) * slowness_[axis]);
        depth = std::max(depth, end) + nudge;
        continue;
      }
      const float next = std::min(depth + step_, passage.exit);
      if (const float share = field_.share(at(origin, next)); share >= surface_level) {
        const float before = field_.share(at(origin, depth));
        return before < surface_level ? depth + (next - depth) * (surface_level - before) / (share - before)
                                      : depth;
      }
      depth = next;
    }
    return std::nullopt;
  }

  /// Light from the lamp wraps around the body, so that no side is flat black, and leaves a soft highlight.
  [[nodiscard]] float light_on(const GridPoint& gradient) const {
    float square = 1e-12F;
    float towards_lamp = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const float outwards = -gradient[axis] * cells_per_pixel_[axis];
      square += outwards * outwards;
      towards_lamp += outwards * lamp_[axis];
    }
    const float facing = (1 + towards_lamp / std::sqrt(square)) / 2;
    const float cube = facing * facing * facing;
    return 0.2F + 0.56F * facing * facing + 0.14F * cube * cube * cube;
  }

  const Camera& camera_;
  ShareField field_;
  Clearances clearances_;
  bool open_corner_;
  GridPoint size_{};
  GridPoint cells_per_pixel_{};
  /// The cells that a ray crosses in a pixel of depth, and the inverse.
  GridPoint direction_{};
  GridPoint slowness_{};
  GridPoint lamp_{};
  /// In pixels: half a cell at most, and short enough to draw large voxels with a clean outline.
  float step_ = 4;
};

}  // namespace

SeenSurface cast_rays(const Miniature& miniature, const Camera& camera, bool open_corner) {
  const auto pixels = static_cast<std::size_t>(camera.width * camera.height);
  SeenSurface surface{.depths = std::vector(pixels, SeenSurface::nothing),
                      .lights = std::vector<float>(pixels),
                      .paints = std::vector<std::uint8_t>(pixels)};
  const RayCaster caster(miniature, camera, open_corner);
#pragma omp parallel for schedule(dynamic, 4)
  for (Index row = Camera::margin; row < camera.height - Camera::margin; ++row) {
    for (Index column = Camera::margin; column < camera.width - Camera::margin; ++column) {
      const std::optional<RayHit> hit = caster.cast(column, row);
      if (!hit) continue;
      const Index pixel = column + camera.width * row;
      surface.depths[pixel] = hit->depth;
      surface.lights[pixel] = hit->light;
      surface.paints[pixel] = hit->paint;
    }
  }
  return surface;
}

// Ambient occlusion is judged from the picture's own depths. A pixel lies in a hollow if it is deeper than
// the mean of two on opposite sides of it, which no pixel of a plane is. The pairs lie on a spiral.
void add_depth_cues(SeenSurface& surface, const Camera& camera) {
  constexpr int pairs = 16;
  constexpr double golden_angle = 2 * std::numbers::pi / (std::numbers::phi * std::numbers::phi);
  constexpr float hollow_darkening = 1.3F;
  constexpr float far_darkening = 0.42F;
  std::array<Index, pairs> offsets{};
  std::array<float, pairs> limits{};
  for (int pair = 0; pair < pairs; ++pair) {
    const double radius = std::lerp(2.0, Camera::margin - 1.0, std::pow(pair / (pairs - 1.0), 1.5));
    offsets[pair] = std::llround(radius * std::cos(pair * golden_angle)) +
                    std::llround(radius * std::sin(pair * golden_angle)) * camera.width;
    limits[pair] = static_cast<float>(3 * radius);
  }
  float nearest = 0;
  float range = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto along_edge = static_cast<float>(camera.forward[axis] * camera.box[axis]);
    nearest += std::min(along_edge, 0.0F);
    range += std::abs(along_edge);
  }

  const Index columns = camera.width - 2 * Camera::margin;
#pragma omp parallel for
  for (Index row = Camera::margin; row < camera.height - Camera::margin; ++row) {
    const float* const depths = &surface.depths[Camera::margin + camera.width * row];
    float* const lights = &surface.lights[Camera::margin + camera.width * row];
    std::vector<float> hollows(columns);
    for (int pair = 0; pair < pairs; ++pair) {
      const Index offset = offsets[pair];
      const float limit = limits[pair];
      const float weight = 1 / (limit * pairs);
#pragma omp simd
      for (Index i = 0; i < columns; ++i) {
        const auto behind = [&](Index other) {
          return std::min(std::max(depths[i] - depths[other], -limit), limit);
        };
        hollows[i] += weight * std::max(behind(i - offset) + behind(i + offset), 0.0F);
      }
    }
    for (Index i = 0; i < columns; ++i) {
      const float distance = std::min((depths[i] - nearest) / range, 1.0F);
      lights[i] *= (1 - far_darkening * distance * distance) / (1 + hollow_darkening * hollows[i]);
    }
  }
}

}  // namespace feconv::report
