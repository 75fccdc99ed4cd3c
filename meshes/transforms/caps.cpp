#include "meshes/transforms/caps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/errors.hpp"
#include "meshes/connectivity/pieces.hpp"
#include "meshes/voxels/arrays.hpp"
#include "meshes/voxels/hull.hpp"
#include "meshes/voxels/values.hpp"
#include "meshes/voxels/world.hpp"

namespace feconv {
namespace {

/// Of the flagged voxels, keeps those in these regions; all, if none is named.
std::vector<std::uint8_t> only_in(std::vector<std::uint8_t> flags, const Image& image,
                                  const std::vector<Region>& regions) {
  if (regions.empty()) return flags;
#pragma omp parallel for
  for (Index voxel = 0; voxel < std::ssize(flags); ++voxel) {
    if (flags[voxel] != 0 && std::ranges::count(regions, image.regions[voxel]) == 0) flags[voxel] = 0;
  }
  return flags;
}

/// Of the flagged voxels, keeps the pieces that are at least half as long as the longest. A speck of noise,
/// or a fragment of the next bone, could not reach both caps, and must not place either.
std::vector<std::uint8_t> only_long_pieces(std::vector<std::uint8_t> flags, const ImageSlab& slab, int axis,
                                           const Communicator& ranks) {
  std::vector<Index> cuts = ranks.joined(std::vector{slab.layers.begin});
  cuts.push_back(slab.whole_size[2]);
  const VoxelRuns runs({slab.whole_size, ranks.cut_at(cuts)}, {},
                       [&](Index first, std::span<std::uint8_t> row) {
                         std::copy_n(flags.begin() + first, row.size(), row.begin());
                       });
  const Grouping pieces = find_pieces(runs);
  const std::vector<Interval> spans = find_piece_spans(runs, pieces, axis);
  Index longest = 0;
  for (const Interval& span : spans) longest = std::max(longest, span.length());
  longest = ranks.max(longest);
  runs.for_each_layer([&](Index z) {
    runs.for_each_in_plane(z, [&](const VoxelRun& run, Index y) {
      if (2 * spans[pieces.group[run.section]].length() >= longest) return;
      std::fill_n(flags.begin() + flat_index({run.begin, y, z - slab.layers.begin}, slab.whole_size),
                  run.length(), 0);
    });
  });
  return flags;
}

Index whole_layers(double length, double spacing, Index step) {
  return step * std::llround(std::min(length / spacing / static_cast<double>(step), 1e9));
}

/// Along x or y. What is new is zero.
void extend_across(Image& image, int axis, const Slab& box) {
  const Slab kept = common_layers(box, {0, image.size[axis]});
  const Index lines = axis == 0 ? image.size[1] * image.size[2] : image.size[2];
  transform_arrays(image, image, [&]<class T>(const std::vector<T>& array) {
    const Index width = std::ssize(array) / (lines * image.size[axis]);
    require_image_bytes(static_cast<double>(lines * box.layers() * width * sizeof(T)), image.size);
    std::vector<T> extended = large_vector<T>(lines * box.layers() * width);
    for (Index line = 0; line < lines; ++line) {
      std::copy_n(array.begin() + width * (line * image.size[axis] + kept.begin), width * kept.layers(),
                  extended.begin() + width * (line * box.layers() + kept.begin - box.begin));
    }
    return extended;
  });
  image.size[axis] = box.layers();
}

/// Makes the slab the `wanted` layers of another box along an axis. Its new voxels are masked.
void change_box(ImageSlab& slab, int axis, const Slab& box, const Slab& wanted, const Communicator& ranks) {
  Image& image = slab.image;
  if (image.mask.empty()) {
    image.mask.assign(product(image.size), 1);
    image.mask_is_outline = false;
  }
  image.regions.resize(product(image.size));
  Index3 corner{};
  corner[axis] = box.begin;
  image.origin = corner_in_world(image, corner);
  take_layers(slab, {corner[2] + wanted.begin, corner[2] + wanted.end}, ranks);
  if (axis != 2) extend_across(image, axis, box);
  slab.whole_size[axis] = box.layers();
  slab.layers = wanted;
}

/// One end of the capped solid, as it is seen from outside: in columns of voxels along the caps' axis.
class CapEnd {
 public:
  /// `capped` flags that solid in the slab, which already has the caps' box.
  CapEnd(const ImageSlab& slab, const std::vector<std::uint8_t>& capped, int axis, const CapLayers& layers,
         int side, const Communicator& ranks)
      : size_(slab.whole_size),
        axis_(axis),
        outermost_((side == 0 ? layers.solid.begin : layers.solid.end - 1) - layers.box.begin),
        inwards_(side == 0 ? 1 : -1),
        thickness_(layers.thickness[side]),
        depth_(layers.depth[side]),
        rows_(axis == 2 ? Slab{0, size_[1]} : slab.layers),
        voids_(columns() * rows_.layers()) {
    if (axis != 2) {
      look_inwards(capped, slab.layers, ranks);
      return;
    }
    const Index first = std::min(outermost_, outermost_ + inwards_ * depth_);
    const Slab seen{first, first + depth_ + 1};
    look_inwards(LayerExchange(slab.layers, seen, ranks)(capped), seen, ranks);
  }

  [[nodiscard]] Index touched_columns(const Communicator& ranks) const {
    const Index own = std::ssize(voids_) - std::ranges::count(voids_, depth_ + 1);
    return axis_ == 2 ? own : ranks.sum(own);
  }

  void fill(ImageSlab& slab, const std::vector<std::uint8_t>& solid) const {
#pragma omp parallel for
    for (Index row = rows_.begin; row < rows_.end; ++row) {
      for (Index column = footprint_[row].begin; column < footprint_[row].end; ++column) {
        const Index end = std::min(depth_, voids_[(row - rows_.begin) * columns() + column]);
        for (Index depth = -thickness_; depth < end; ++depth) {
          const std::optional<Index> voxel = index_in(slab.layers, column, row, depth);
          if (!voxel || solid[*voxel] != 0) continue;
          slab.image.regions[*voxel] = cap_region;
          slab.image.mask[*voxel] = 1;
          store_row(std::array{0.0}, slab.image.values, *voxel);
        }
      }
    }
  }

 private:
  [[nodiscard]] int column_axis() const { return plane_axes(axis_)[0]; }
  [[nodiscard]] int row_axis() const { return plane_axes(axis_)[1]; }
  [[nodiscard]] Index columns() const { return size_[column_axis()]; }

  /// A voxel's index in an array of these layers, if they hold it.
  [[nodiscard]] std::optional<Index> index_in(const Slab& layers, Index column, Index row,
                                              Index depth) const {
    Index3 voxel{};
    voxel[column_axis()] = column;
    voxel[row_axis()] = row;
    voxel[axis_] = outermost_ + inwards_ * depth;
    if (!layers.holds(voxel[2])) return {};
    return flat_index({voxel[0], voxel[1], voxel[2] - layers.begin}, size_);
  }

  void look_inwards(const std::vector<std::uint8_t>& capped, const Slab& layers, const Communicator& ranks) {
    std::vector<Interval> touched(size_[row_axis()]);
#pragma omp parallel for
    for (Index row = rows_.begin; row < rows_.end; ++row) {
      for (Index column = 0; column < columns(); ++column) {
        Index& depth = voids_[(row - rows_.begin) * columns() + column];
        while (depth <= depth_ && capped[index_in(layers, column, row, depth).value_or(0)] == 0) ++depth;
        if (depth <= depth_) touched[row] = spanning(touched[row], {column, column + 1});
      }
    }
    footprint_ = convex_hull(touched, ranks);
  }

  Index3 size_;
  int axis_;
  /// The layer of the outermost solid, and the step from it into the specimen.
  Index outermost_;
  Index inwards_;
  Index thickness_;
  Index depth_;
  /// The rows of columns that this rank sees, and how many voxels lie before the solid in each column.
  Slab rows_;
  std::vector<Index> voids_;
  std::vector<Interval> footprint_;
};

}  // namespace

std::optional<Crop> box_around(const ImageSlab& slab, const std::vector<std::uint8_t>& flags,
                               const Communicator& ranks) {
  using Box = std::array<Interval, 3>;
  const auto around_both = [](Box a, const Box& b) {
    for (int axis = 0; axis < 3; ++axis) a[axis] = spanning(a[axis], b[axis]);
    return a;
  };
  const Index3& size = slab.image.size;
  std::vector<Box> of_layers(size[2]);
#pragma omp parallel for
  for (Index z = 0; z < size[2]; ++z) {
    for (Index y = 0; y < size[1]; ++y) {
      const std::span row(&flags[flat_index({0, y, z}, size)], size[0]);
      const Interval along{std::ranges::find(row, 1) - row.begin(),
                           row.rend() - std::find(row.rbegin(), row.rend(), 1)};
      const Index layer = slab.layers.begin + z;
      if (along.length() > 0)
        of_layers[z] = around_both(of_layers[z], {along, {y, y + 1}, {layer, layer + 1}});
    }
  }
  const Box box =
      ranks.reduce(std::accumulate(of_layers.begin(), of_layers.end(), Box{}, around_both), around_both);
  if (box[0].length() == 0) return {};
  return Crop{{box[0].begin, box[1].begin, box[2].begin},
              {box[0].length(), box[1].length(), box[2].length()}};
}

CapLayers CapLayers::refined(Index factor) const {
  return {{factor * box.begin, factor * box.end},
          {factor * solid.begin, factor * solid.end},
          {factor * thickness[0], factor * thickness[1]},
          {factor * depth[0], factor * depth[1]}};
}

CapLayers place_caps(const ImageSlab& slab, const Caps& caps, Index step, const SolidFinder& find_solid,
                     const Communicator& ranks) {
  const std::vector<std::uint8_t> solid = only_long_pieces(find_solid(slab.image), slab, caps.axis, ranks);
  const std::optional<Crop> all = box_around(slab, solid, ranks);
  const std::optional<Crop> capped =
      caps.regions.empty() ? all : box_around(slab, only_in(solid, slab.image, caps.regions), ranks);
  if (!all || !capped) {
    throw InputError(fmt::format("mesh.caps: there is no solid to cap. Check {}.",
                                 all ? "its 'region'" : "which values the materials make solid"));
  }
  const int axis = caps.axis;
  const double spacing = slab.image.spacing[axis];
  CapLayers layers{{0, slab.whole_size[axis]}, {capped->from[axis], capped->from[axis] + capped->size[axis]}};
  for (int side = 0; side < 2; ++side) {
    if (caps.thickness[side] == 0) continue;
    layers.thickness[side] = std::max(step, whole_layers(caps.thickness[side], spacing, step));
    layers.depth[side] = whole_layers(caps.depth[side], spacing, step);
  }
  if (layers.depth[0] + layers.depth[1] >= layers.solid.layers()) {
    throw InputError(
        fmt::format("mesh.caps: the solid is {:.6g} long along {}, so caps of that depth would span it and "
                    "take its load. "
                    "Give a smaller depth: it is a length, and a voxel is {:.6g}.",
                    static_cast<double>(layers.solid.layers()) * spacing, "xyz"[axis], spacing));
  }
  if (layers.thickness[0] > 0)
    layers.box.begin = std::min(layers.solid.begin - layers.thickness[0], all->from[axis]);
  if (layers.thickness[1] > 0)
    layers.box.end = std::max(layers.solid.end + layers.thickness[1], all->from[axis] + all->size[axis]);
  return layers;
}

double add_caps(ImageSlab& slab, const Caps& caps, const CapLayers& layers, const Slab& wanted,
                const SolidFinder& find_solid, const Communicator& ranks) {
  change_box(slab, caps.axis, layers.box, wanted, ranks);
  const std::vector<std::uint8_t> solid = find_solid(slab.image);
  const std::vector<std::uint8_t> capped =
      only_in(only_long_pieces(solid, slab, caps.axis, ranks), slab.image, caps.regions);
  Index touched = std::numeric_limits<Index>::max();
  for (int side = 0; side < 2; ++side) {
    if (layers.thickness[side] == 0) continue;
    const CapEnd end(slab, capped, caps.axis, layers, side, ranks);
    end.fill(slab, solid);
    touched = std::min(touched, end.touched_columns(ranks));
  }
  const auto volume = static_cast<double>(ranks.sum<Index>(std::ranges::count(capped, 1)));
  return static_cast<double>(touched * layers.solid.layers()) / volume;
}

}  // namespace feconv
