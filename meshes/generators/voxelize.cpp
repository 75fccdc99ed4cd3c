// The grid is cut into blocks, and each block is halved again and again, until the shape says that it has one
// label. So only the voxels near a surface are looked at one by one.
#include "meshes/generators/voxelize.hpp"

#include <bit>
#include <span>
#include <utility>

#include "meshes/voxels/values.hpp"

namespace feconv::shapes {
namespace {

/// The voxels from `begin` to under `end` along one axis.
struct VoxelRange {
  Index begin;
  Index end;

  [[nodiscard]] Index count() const { return end - begin; }
};

using VoxelBlock = std::array<VoxelRange, 3>;

/// The voxels along one axis, in cell edges.
struct CellAxis {
  std::vector<double> centres{0};
  double half = 0;
  /// The edges of the largest blocks. The centres in each lie in one cell.
  std::vector<VoxelRange> ranges{{0, 1}};
};

CellAxis cell_axis(const CellLayout& layout, const SampleGrid& grid, int axis) {
  if (axis == layout.flat_axis) return {};
  // Positions are whole numbers of half ticks, so that repeated cells agree exactly.
  const Index period = 2 * layout.size[axis] * grid.original_edge;
  const auto in_cells = [&](Index halves) {
    return static_cast<double>(halves) / static_cast<double>(period);
  };
  CellAxis along{std::vector<double>(grid.size[axis]), in_cells(grid.edge * layout.cells[axis]), {}};
  // Small images get small blocks, so that all threads have some.
  const Index longest = std::clamp<Index>(std::bit_floor<std::uint64_t>(grid.size[axis] / 8), 2, 32);
  for (Index i = 0; i < grid.size[axis]; ++i) {
    along.centres[i] =
        in_cells((2 * grid.corner[axis] + (2 * i + 1) * grid.edge) * layout.cells[axis] % period);
    const bool same_cell = i > 0 && along.centres[i] - along.centres[i - 1] > along.half;
    if (!same_cell || along.ranges.back().count() == longest) along.ranges.push_back({i, i});
    ++along.ranges.back().end;
  }
  return along;
}

template <class Label>
struct Voxelizer {
  const std::array<CellAxis, 3>& axes;
  Voxels voxels;
  Index3 size;
  std::span<Label> labels;
  std::vector<CutVoxel>& cuts;

  void visit(const Microstructure& shape, const VoxelBlock& block) const {
    Box box;
    Vector3 to_last_centre{};
    for (int axis = 0; axis < 3; ++axis) {
      const std::vector<double>& centres = axes[axis].centres;
      to_last_centre[axis] = (centres[block[axis].end - 1] - centres[block[axis].begin]) / 2;
      box.centre[axis] = centres[block[axis].begin] + to_last_centre[axis];
      box.half[axis] = to_last_centre[axis] + axes[axis].half;
    }
    const auto [label, nearby] = shape.survey(box, length(to_last_centre) + length(voxel_half()));
    if (label) return fill(block, static_cast<Label>(*label));
    if (std::ranges::max(block, {}, &VoxelRange::count).count() <= 2) {
      return sample(nearby ? *nearby : shape, block);
    }
    for (int corner = 0; corner < 8; ++corner) {
      VoxelBlock part = block;
      for (int axis = 0; axis < 3; ++axis) {
        const Index middle = block[axis].begin + (block[axis].count() + 3) / 4 * 2;
        ((corner >> axis & 1) != 0 ? part[axis].begin : part[axis].end) = std::min(middle, block[axis].end);
      }
      if (part[0].count() * part[1].count() * part[2].count() > 0) visit(nearby ? *nearby : shape, part);
    }
  }

  [[nodiscard]] Vector3 voxel_half() const { return {axes[0].half, axes[1].half, axes[2].half}; }

  void fill(const VoxelBlock& block, Label label) const {
    if (label == 0) return;
    for (Index z = block[2].begin; z < block[2].end; ++z) {
      for (Index y = block[1].begin; y < block[1].end; ++y) {
        std::fill_n(&labels[flat_index({block[0].begin, y, z}, size)], block[0].count(), label);
      }
    }
  }

  void sample(const Microstructure& shape, const VoxelBlock& block) const {
    for (Index z = block[2].begin; z < block[2].end; ++z) {
      for (Index y = block[1].begin; y < block[1].end; ++y) {
        for (Index x = block[0].begin; x < block[0].end; ++x) {
          const Vector3 centre{axes[0].centres[x], axes[1].centres[y], axes[2].centres[z]};
          store(flat_index({x, y, z}, size), voxels == Voxels::whole
                                                 ? Content{shape.label_at(centre)}
                                                 : shape.content_of({centre, voxel_half()}));
        }
      }
    }
  }

  void store(Index voxel, const Content& content) const {
    labels[voxel] = static_cast<Label>(content.label);
    if (content.share > 1 - negligible_share) return;
    const double scale = 1 / length(content.normal);
    const auto normal = [&](int axis) { return static_cast<float>(scale * content.normal[axis]); };
    cuts.push_back(
        {voxel, static_cast<float>(content.share), content.other_label, {normal(0), normal(1), normal(2)}});
  }
};

void allocate_cuts(Index count, Image& image) {
  require_image_bytes(static_cast<double>(count) * sizeof(CutVoxel), image.size);
  image.cuts.resize(count);
}

/// Puts lists of cuts in order. Each is ascending within a row of voxels, and no two share a row.
void merge_cuts(const std::vector<std::vector<CutVoxel>>& lists, Image& image) {
  const Index width = image.size[0];
  std::vector<Index> next(image.size[1] * image.size[2]);
#pragma omp parallel for schedule(dynamic)
  for (const std::vector<CutVoxel>& list : lists) {
    for (const CutVoxel& cut : list) ++next[cut.voxel / width];
  }
  Index total = 0;
  for (Index& count : next) total += std::exchange(count, total);
  allocate_cuts(total, image);
#pragma omp parallel for schedule(dynamic)
  for (const std::vector<CutVoxel>& list : lists) {
    for (const CutVoxel& cut : list) image.cuts[next[cut.voxel / width]++] = cut;
  }
}

void sample_blocks(const Microstructure& shape, const std::array<CellAxis, 3>& axes, Voxels voxels,
                   Image& image) {
  const Index across = std::ssize(axes[1].ranges);
  std::vector<std::vector<CutVoxel>> lists(across * axes[2].ranges.size());
  const auto sample = [&]<class Label>(std::vector<Label>& labels) {
    if constexpr (std::is_unsigned_v<Label>) {
#pragma omp parallel for schedule(dynamic)
      for (Index i = 0; i < std::ssize(lists); ++i) {
        const Voxelizer<Label> voxelizer{axes, voxels, image.size, labels, lists[i]};
        for (const VoxelRange& range : axes[0].ranges) {
          voxelizer.visit(shape, {range, axes[1].ranges[i % across], axes[2].ranges[i / across]});
        }
      }
    }
  };
  std::visit(sample, image.values);
  if (voxels == Voxels::partial) merge_cuts(lists, image);
}

/// Repeats an image of bytes that is one voxel thick along `axis`.
void extrude(const Image& section, int axis, Image& image) {
  // The section is a sequence of runs, each of which the image repeats: voxels, rows, or the one layer.
  const Index run = axis == 0 ? 1 : image.size[0] * (axis == 1 ? 1 : image.size[1]);
  const Index copies = image.size[axis];
  const std::uint8_t* const from = std::get<0>(section.values).data();
  std::uint8_t* const to = std::get<0>(image.values).data();
  allocate_cuts(copies * std::ssize(section.cuts), image);
  const auto cuts_before = [&](Index voxel) {
    return std::ranges::lower_bound(section.cuts, voxel, {}, &CutVoxel::voxel) - section.cuts.begin();
  };
#pragma omp parallel for
  for (Index i = 0; i < product(section.size) / run; ++i) {
    const Index first = cuts_before(i * run);
    const Index count = cuts_before((i + 1) * run) - first;
    for (Index copy = 0; copy < copies; ++copy) {
      const Index start = (i * copies + copy) * run;
      for (Index k = 0; k < run; ++k) to[start + k] = from[i * run + k];
      for (Index k = 0; k < count; ++k) {
        CutVoxel& cut = image.cuts[first * copies + copy * count + k] = section.cuts[first + k];
        cut.voxel += start - i * run;
      }
    }
  }
}

}  // namespace

void voxelize(const Microstructure& shape, const CellLayout& layout, Voxels voxels, const SampleGrid& grid,
              Image& image) {
  const std::array axes{cell_axis(layout, grid, 0), cell_axis(layout, grid, 1), cell_axis(layout, grid, 2)};
  if (!layout.flat_axis) return sample_blocks(shape, axes, voxels, image);
  Image section{.size = grid.size};
  section.size[*layout.flat_axis] = 1;
  section.values = allocate_values(VoxelType::uint8, section.size);
  sample_blocks(shape, axes, voxels, section);
  extrude(section, *layout.flat_axis, image);
}

}  // namespace feconv::shapes
