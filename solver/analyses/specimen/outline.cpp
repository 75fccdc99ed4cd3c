#include "solver/analyses/specimen/outline.hpp"

#include <algorithm>
#include <cmath>

#include "meshes/connectivity/parallel_lists.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

/// A hull with this share of the rectangle around it is that rectangle. A circle has 0.79.
constexpr double rectangular_share = 0.9;
/// A prism's ends have at least this share of its whole hull. The ends of a lattice's cell have less.
constexpr double prismatic_share = 0.7;
/// With this share it is one even if it reaches a corner of the box, as a turned plate does.
constexpr double exactly_prismatic_share = 0.99;

/// The convex hull of the columns that have a voxel in `depths` along the axis.
Outline hull_of_shadow(const VoxelRuns& voxels, int axis, const Interval& depths) {
  Outline outline{axis};
  outline.rows.resize(voxels.size()[outline.row_axis()]);
  run_tasks(std::ssize(outline.rows), [&](Index number) {
    const auto range = [&](int along) {
      return along == outline.row_axis() ? Interval{number, number + 1} : Interval{0, voxels.size()[along]};
    };
    Interval row{};
    for (Index3 at{0, 0, range(2).begin}; at[2] < range(2).end; ++at[2]) {
      for (at[1] = range(1).begin; at[1] < range(1).end && voxels.slab().holds(at[2]); ++at[1]) {
        const auto runs = voxels.row(at[1], at[2]);
        if (axis == 0) {
          const auto run = std::ranges::upper_bound(runs, depths.begin, {}, &VoxelRun::end);
          if (run != runs.end() && run->begin < depths.end) row = spanning(row, {at[1], at[1] + 1});
        } else if (!runs.empty() && at[axis] >= depths.begin && at[axis] < depths.end) {
          row = spanning(row, {runs.front().begin, runs.back().end});
        }
      }
    }
    outline.rows[number] = row;
  });
  outline.rows = convex_hull(outline.rows, voxels.ranks());
  return outline;
}

Outline rectangle(const Index3& size, int axis, const VoxelBox& box) {
  Outline outline{axis};
  outline.rows.resize(size[outline.row_axis()]);
  std::fill(outline.rows.begin() + box.begin[outline.row_axis()],
            outline.rows.begin() + box.end[outline.row_axis()],
            Interval{box.begin[outline.column_axis()], box.end[outline.column_axis()]});
  return outline;
}

bool avoids_corners(const Outline& outline, const Index3& size) {
  const auto inside = [&](const Interval& row) {
    return row.length() == 0 || (row.begin > 0 && row.end < size[outline.column_axis()]);
  };
  return inside(outline.rows.front()) && inside(outline.rows.back());
}

/// The lesser of the two ends' hulls, over the whole one.
double share_of_ends(const VoxelRuns& voxels, const Outline& hull, const VoxelBox& box) {
  const Interval all{box.begin[hull.axis], box.end[hull.axis]};
  const Index depth = std::max<Index>(1, all.length() / 8);
  const auto share = [&](const Interval& end) {
    return ratio(hull_of_shadow(voxels, hull.axis, end).columns(), hull.columns());
  };
  return std::min(share({all.begin, all.begin + depth}), share({all.end - depth, all.end}));
}

/// The largest rectangle in a convex outline, through the depth of `box`.
VoxelBox largest_box(const Outline& outline, VoxelBox box) {
  Index most = 0;
  for (Index first = 0; first < std::ssize(outline.rows); ++first) {
    Interval common = outline.rows[first];
    for (Index last = first; last < std::ssize(outline.rows); ++last) {
      common = {std::max(common.begin, outline.rows[last].begin),
                std::min(common.end, outline.rows[last].end)};
      if (common.length() * (last + 1 - first) <= most) continue;
      most = common.length() * (last + 1 - first);
      box.begin[outline.row_axis()] = first;
      box.end[outline.row_axis()] = last + 1;
      box.begin[outline.column_axis()] = common.begin;
      box.end[outline.column_axis()] = common.end;
    }
  }
  return box;
}

}  // namespace

Index Outline::columns() const {
  Index count = 0;
  for (const Interval& row : rows) count += row.length();
  return count;
}

std::vector<Interval> Outline::lines(int across, const Index3& size) const {
  if (across == column_axis()) return rows;
  std::vector<Interval> transposed(size[column_axis()]);
  for (Index row = 0; row < std::ssize(rows); ++row) {
    for (Index column = rows[row].begin; column < rows[row].end; ++column)
      transposed[column] = spanning(transposed[column], {row, row + 1});
  }
  return transposed;
}

Outline find_outline(const VoxelRuns& voxels, int axis, bool trimmed) {
  const Index3& size = voxels.size();
  VoxelBox box = bounding_box(voxels);
  bool repeats = false;
  for (const int across : {(axis + 1) % 3, (axis + 2) % 3}) {
    if (!voxels.periodic()[across]) continue;
    repeats = true;
    box.begin[across] = 0;
    box.end[across] = size[across];
  }
  Outline around = rectangle(size, axis, box);
  if (repeats) return around;
  Outline hull = hull_of_shadow(voxels, axis, {0, size[axis]});
  if (ratio(hull.columns(), around.columns()) >= rectangular_share) return around;
  const double least_share = avoids_corners(hull, size) ? prismatic_share : exactly_prismatic_share;
  if (!trimmed && around.fills(size) && share_of_ends(voxels, hull, box) < least_share) return around;
  return hull;
}

std::optional<VoxelBox> box_inside_core(const VoxelRuns& voxels) {
  const Index3& size = voxels.size();
  const VoxelBox box = bounding_box(voxels);
  for (const int axis : {2, 1, 0}) {
    const Outline hull = hull_of_shadow(voxels, axis, {0, size[axis]});
    const bool has_margin = !rectangle(size, axis, box).fills(size);
    const bool is_round = ratio(hull.columns() * size[axis], product(size)) < rectangular_share;
    if ((has_margin || is_round) && avoids_corners(hull, size) &&
        share_of_ends(voxels, hull, box) >= prismatic_share)
      return largest_box(hull, box);
  }
  return {};
}

}  // namespace feconv::analyses
