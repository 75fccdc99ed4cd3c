// Positions are counted in old voxels, from the old box's lower corner. A turned slab may cross all of the
// old image, so a rank fetches the old layers a few at a time, and fills the new voxels whose centres lie in
// them.
#include "meshes/transforms/regrid.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "kernels/runtime/portable.hpp"
#include "meshes/voxels/arrays.hpp"
#include "meshes/voxels/values.hpp"
#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

/// A position this near to a voxel's face or centre is on it.
constexpr double position_noise = 1e-9;

struct NewGrid {
  Index3 size{};
  Vector3 spacing{};
  /// The position of its lower corner. The columns of `steps` are the edges of one of its voxels.
  Vector3 corner{};
  Matrix3 steps{};
  /// Whether its box is the old one's, to the nearest voxel.
  bool fills_old_box = true;

  [[nodiscard]] Vector3 centre_of(const Index3& voxel) const {
    Vector3 centre = corner;
    for (int k = 0; k < 9; ++k)
      centre[k / 3] += steps[k / 3][k % 3] * (static_cast<double>(voxel[k % 3]) + 0.5);
    return centre;
  }

  /// Whether each of its voxels is one of the old ones.
  [[nodiscard]] bool only_permutes() const {
    return fills_old_box && std::ranges::all_of(steps, [](const Vector3& row) {
             return std::abs(row[0]) + std::abs(row[1]) + std::abs(row[2]) == 1;
           });
  }
};

/// Several turns may add up to a quarter turn but for rounding.
Matrix3 without_rounding(Matrix3 rotation) {
  for (Vector3& row : rotation) {
    for (double& cosine : row)
      cosine = std::abs(cosine - std::round(cosine)) < 1e-14 ? std::round(cosine) : cosine;
  }
  return rotation;
}

NewGrid lay_grid(const ImageSlab& old, const Matrix3& rotation, const std::optional<Vector3>& spacing) {
  const Vector3& old_spacing = old.image.spacing;
  NewGrid grid;
  for (int b = 0; b < 3; ++b) grid.corner[b] = static_cast<double>(old.whole_size[b]) / 2;
  for (int a = 0; a < 3; ++a) {
    double length = 0;
    double finest = INFINITY;
    for (int b = 0; b < 3; ++b) {
      length += std::abs(rotation[a][b]) * static_cast<double>(old.whole_size[b]) * old_spacing[b];
      if (rotation[a][b] != 0) finest = std::min(finest, old_spacing[b]);
    }
    const double edge = grid.spacing[a] = spacing ? (*spacing)[a] : finest;
    // Along an old axis the faces stay faces, and the lower one stays put. An oblique box is centred.
    const bool along_old_axis = std::ranges::count(rotation[a], 0) == 2;
    const double count =
        along_old_axis ? std::round(length / edge) : std::ceil(length / edge - position_noise);
    grid.size[a] = static_cast<Index>(std::clamp(count, 1.0, 1e15));
    grid.fills_old_box = grid.fills_old_box && along_old_axis;
    for (int b = 0; b < 3; ++b) {
      grid.steps[b][a] = rotation[a][b] * edge / old_spacing[b];
      grid.corner[b] -= along_old_axis ? rotation[a][b] * static_cast<double>(old.whole_size[b]) / 2
                                       : grid.steps[b][a] * count / 2;
    }
  }
  check_size(grid.size);
  return grid;
}

Index old_index(double position, Index size) {
  return std::clamp<Index>(static_cast<Index>(std::floor(position + position_noise)), 0, size - 1);
}

/// The points from a new voxel's centre that its value is the mean of: about one for each old voxel in it.
std::vector<Vector3> sample_offsets(const NewGrid& grid) {
  std::vector<Vector3> offsets{{}};
  for (const Vector3& edge : transposed(grid.steps)) {
    const Index count = std::max<Index>(1, std::llround(std::hypot(edge[0], edge[1], edge[2])));
    std::vector<Vector3> more;
    for (Index k = 0; k < count; ++k) {
      const double along = (static_cast<double>(k) + 0.5) / static_cast<double>(count) - 0.5;
      for (const Vector3& at : offsets)
        more.push_back({at[0] + along * edge[0], at[1] + along * edge[1], at[2] + along * edge[2]});
    }
    offsets = std::move(more);
  }
  return offsets;
}

/// Interpolates the grey values in some of the old layers.
template <class Value>
class GreySampler {
 public:
  GreySampler(const std::vector<Value>& values, const ImageSlab& old, const std::vector<Vector3>& offsets,
              const std::vector<double>& labels)
      : values_(values), old_(old), offsets_(offsets) {
    for (const double label : labels)
      labels_.push_back(std::is_same_v<Value, float> ? static_cast<float>(label) : label);
    std::ranges::sort(labels_);
  }

  /// `nearest` is the voxel at `centre`, by its index in the layers.
  [[nodiscard]] double at(const Vector3& centre, Index nearest) const {
    if (!counts_for(nearest, nearest)) return values_[nearest];
    Sum sum;
    for (const Vector3& offset : offsets_)
      add_trilinear({centre[0] + offset[0], centre[1] + offset[1], centre[2] + offset[2]}, nearest, sum);
    if (sum.weights == 0) return values_[nearest];
    // It must not become a label by chance.
    const double mean = sum.values / sum.weights;
    return is_label(mean) ? values_[nearest] : mean;
  }

 private:
  struct Sum {
    double values = 0;
    double weights = 0;
  };

  [[nodiscard]] bool is_label(double value) const {
    return !labels_.empty() && std::ranges::binary_search(labels_, value);
  }

  [[nodiscard]] bool counts_for(Index voxel, Index nearest) const {
    const Image& image = old_.image;
    return (image.mask.empty() || image.mask[voxel] != 0) &&
           (image.regions.empty() || image.regions[voxel] == image.regions[nearest]) &&
           !is_label(values_[voxel]);
  }

  void add_trilinear(const Vector3& point, Index nearest, Sum& sum) const {
    const Index3& size = old_.whole_size;
    const Index3 strides{1, size[0], size[0] * size[1]};
    std::array<Sides<Index>, 3> parts{};
    std::array<Sides<double>, 3> weights{};
    for (int axis = 0; axis < 3; ++axis) {
      const double position = std::clamp(point[axis] - 0.5, 0.0, static_cast<double>(size[axis] - 1));
      const auto below = static_cast<Index>(position + position_noise);
      const double beyond = position - static_cast<double>(below);
      weights[axis] = beyond < position_noise ? Sides<double>{1, 0} : Sides<double>{1 - beyond, beyond};
      parts[axis] = {below * strides[axis], (below + 1) * strides[axis]};
    }
    for (int corner = 0; corner < 8; ++corner) {
      const int x = corner % 2;
      const int y = corner / 2 % 2;
      const int z = corner / 4;
      const double weight = weights[0][x] * weights[1][y] * weights[2][z];
      const Index voxel = parts[0][x] + parts[1][y] + parts[2][z] - old_.layers.begin * strides[2];
      if (weight == 0 || !counts_for(voxel, nearest)) continue;
      sum.values += weight * values_[voxel];
      sum.weights += weight;
    }
  }

  const std::vector<Value>& values_;
  const ImageSlab& old_;
  const std::vector<Vector3>& offsets_;
  std::vector<double> labels_;
};

/// An array that is copied voxel by voxel.
struct CopiedArray {
  const std::byte* from;
  std::byte* to;
  Index bytes;
};

/// The values come first.
std::vector<CopiedArray> pair_arrays(const Image& old, Image& made) {
  std::vector<CopiedArray> arrays;
  for_each_array(old, [&](const auto& array) {
    const std::span bytes = std::as_bytes(std::span(array));
    arrays.push_back({bytes.data(), nullptr, std::ssize(bytes) / product(old.size)});
  });
  auto next = arrays.begin();
  for_each_array(made, [&](auto& array) { (next++)->to = reinterpret_cast<std::byte*>(array.data()); });
  std::erase_if(arrays, [](const CopiedArray& array) { return array.bytes == 0; });
  return arrays;
}

/// The index in `old` of the voxel at a position. It has no value outside the old box, or outside `layers`.
std::optional<Index> old_voxel_at(const Vector3& position, const ImageSlab& old, const Slab& layers,
                                  const NewGrid& grid) {
  Index3 voxel{};
  for (int axis = 2; axis >= 0; --axis) {
    const bool outside = position[axis] < 0 || position[axis] > static_cast<double>(old.whole_size[axis]);
    voxel[axis] = old_index(position[axis], old.whole_size[axis]);
    if ((outside && !grid.fills_old_box) || !layers.holds(voxel[2])) return {};
  }
  voxel[2] -= old.layers.begin;
  return flat_index(voxel, old.image.size);
}

/// Fills the new voxels whose centres lie in the old `layers`. `old` also has those that their samples reach.
void fill_from(const ImageSlab& old, const Slab& layers, const NewGrid& grid, const Regridding& regridding,
               ImageSlab& made) {
  std::vector<CopiedArray> arrays = pair_arrays(old.image, made.image);
  const bool interpolates = regridding.interpolation == Interpolation::linear;
  if (interpolates) arrays.erase(arrays.begin());
  const bool marks_inside = old.image.mask.empty() && !made.image.mask.empty();
  const std::vector<Vector3> offsets = interpolates ? sample_offsets(grid) : std::vector<Vector3>{};
  const auto fill = [&](const auto& values) {
    const GreySampler sampler(values, old, offsets, regridding.labels);
#pragma omp parallel for schedule(dynamic, 16)
    for (Index row = 0; row < grid.size[1] * made.layers.layers(); ++row) {
      for (Index x = 0; x < grid.size[0]; ++x) {
        const Vector3 centre =
            grid.centre_of({x, row % grid.size[1], made.layers.begin + row / grid.size[1]});
        const std::optional<Index> nearest = old_voxel_at(centre, old, layers, grid);
        if (!nearest) continue;
        const Index voxel = row * grid.size[0] + x;
        for (const auto& [from, to, bytes] : arrays)
          std::memcpy(to + voxel * bytes, from + *nearest * bytes, bytes);
        if (marks_inside) made.image.mask[voxel] = 1;
        if (interpolates) store_row(std::array{sampler.at(centre, *nearest)}, made.image.values, voxel);
      }
    }
  };
  std::visit(fill, old.image.values);
}

/// With its geometry, and zeros in its arrays.
ImageSlab new_slab(const ImageSlab& old, const NewGrid& grid, const Regridding& regridding,
                   const Communicator& ranks) {
  const Slab layers = share_of_layers(grid.size[2], ranks);
  Image image = blank_like(old.image, slab_size(grid.size, layers));
  image.spacing = grid.spacing;
  image.origin = point_in_world(old.image, grid.corner);
  image.direction = matrix_product(old.image.direction, transposed(regridding.rotation));
  image.orientation_frame = matrix_product(regridding.rotation, old.image.orientation_frame);

  const Index voxels = product(image.size);
  const double most_bytes = static_cast<double>(bytes_in_each_voxel(old.image)) + sizeof(float) + 1;
  require_image_bytes(most_bytes * static_cast<double>(voxels), image.size, memory_share(ranks));
  transform_arrays(old.image, image, [&]<class T>(const std::vector<T>& array) {
    return large_vector<T>(std::ssize(array) / product(old.image.size) * voxels);
  });
  const VoxelType type = type_of(image.values);
  if (regridding.interpolation == Interpolation::linear && real_type_for(type) != type) {
    image.values = {};
    image.values = allocate_values(real_type_for(type), image.size);
  }
  if (!grid.fills_old_box && image.mask.empty()) {
    image.mask = large_vector<std::uint8_t>(voxels);
    image.mask_is_outline = false;
  }
  return {std::move(image), grid.size, layers};
}

/// Those that hold the centres of the new layers' voxels.
Slab old_layers_under(const NewGrid& grid, const Slab& layers, Index old_layers) {
  Slab under{old_layers, 0};
  for (int corner = 0; corner < 8; ++corner) {
    const Index3 voxel{corner % 2 * (grid.size[0] - 1), corner / 2 % 2 * (grid.size[1] - 1),
                       corner < 4 ? layers.begin : layers.end - 1};
    const Index layer = old_index(grid.centre_of(voxel)[2], old_layers);
    under = {std::min(under.begin, layer), std::max(under.end, layer + 1)};
  }
  return under;
}

}  // namespace

ImageSlab regrid_image(const ImageSlab& old, const Regridding& regridding, const Communicator& ranks) {
  Regridding applied = regridding;
  applied.rotation = without_rounding(regridding.rotation);
  const NewGrid grid = lay_grid(old, applied.rotation, applied.spacing);
  if (grid.only_permutes()) applied.interpolation = Interpolation::nearest;
  ImageSlab made = new_slab(old, grid, applied, ranks);
  const Index old_layers = old.whole_size[2];
  if (ranks.alone()) {
    fill_from(old, old.layers, grid, applied, made);
    return made;
  }

  const Vector3& rises = grid.steps[2];
  const Index reach =
      2 + static_cast<Index>((std::abs(rises[0]) + std::abs(rises[1]) + std::abs(rises[2])) / 2);
  const Index at_once = divide_up(old_layers, ranks.count()) + reach;
  const Slab needed = old_layers_under(grid, made.layers, old_layers);
  for (Index first = needed.begin; ranks.any(first < needed.end); first += at_once) {
    const Slab layers = common_layers({first, first + at_once}, needed);
    const Slab wanted = layers.layers() == 0
                            ? Slab{}
                            : common_layers({layers.begin - reach, layers.end + reach}, {0, old_layers});
    ImageSlab fetched{blank_like(old.image, slab_size(old.whole_size, wanted)), old.whole_size, wanted};
    transform_arrays(old.image, fetched.image, LayerExchange(old.layers, wanted, ranks));
    if (layers.layers() > 0) fill_from(fetched, layers, grid, applied, made);
  }
  return made;
}

bool has_few_values(const Image& slab, std::size_t most, const Communicator& ranks) {
  std::set<double> seen;
  const auto collect = [&](const auto& values) {
    for (std::size_t i = 0; i < values.size() && seen.size() <= most; ++i) {
      if ((i == 0 || values[i] != values[i - 1]) && !std::isnan(values[i])) seen.insert(values[i]);
    }
  };
  std::visit(collect, slab.values);
  collect(ranks.joined(std::vector(seen.begin(), seen.end())));
  return seen.size() <= most;
}

}  // namespace feconv
