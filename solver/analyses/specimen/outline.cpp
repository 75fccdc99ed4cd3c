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

Interval spanning(const Interval& a, const Interval& b) {
  if (a.length() == 0 || b.length() == 0) return a.length() == 0 ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

/// Each row's first and last column that has a voxel in `depths` along the axis.
Outline shadow(const VoxelRuns& voxels, int axis, const Interval& depths) {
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
  const std::vector<Interval> all = voxels.ranks().joined(outline.rows);
  for (std::size_t k = 0; k < all.size(); ++k) {
    Interval& row = outline.rows[k % outline.rows.size()];
    row = spanning(row, all[k]);
  }
  return outline;
}

/// Calls set(row, value) along the greatest convex function under some points (row, value), rounded up. The
/// points ascend by row. This is one half of Andrew's monotone chain.
template <class Set>
void along_lower_hull(const std::vector<std::array<Index, 2>>& points, const Set& set) {
  std::vector<std::array<Index, 2>> chain;
  for (const auto& c : points) {
    while (chain.size() > 1) {
      const auto& a = chain.end()[-2];
      const auto& b = chain.back();
      if ((b[0] - a[0]) * (c[1] - a[1]) > (b[1] - a[1]) * (c[0] - a[0])) break;
      chain.pop_back();
    }
    chain.push_back(c);
  }
  for (std::size_t k = 1; k < chain.size(); ++k) {
    const auto [first, value] = chain[k - 1];
    const auto [last, last_value] = chain[k];
    for (Index row = first; row <= last; ++row)
      set(row, value + std::lround(std::ceil(ratio((last_value - value) * (row - first), last - first))));
  }
}

/// The columns whose centres lie in the convex hull of the given ones' centres.
Outline convex_hull(Outline outline) {
  std::vector<std::array<Index, 2>> begins;
  std::vector<std::array<Index, 2>> negated_ends;
  for (Index row = 0; row < std::ssize(outline.rows); ++row) {
    if (outline.rows[row].length() == 0) continue;
    begins.push_back({row, outline.rows[row].begin});
    negated_ends.push_back({row, -outline.rows[row].end});
  }
  along_lower_hull(begins, [&](Index row, Index value) { outline.rows[row].begin = value; });
  along_lower_hull(negated_ends, [&](Index row, Index value) { outline.rows[row].end = -value; });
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
    return ratio(convex_hull(shadow(voxels, hull.axis, end)).columns(), hull.columns());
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

Outline find_outline(const VoxelRuns& voxels, int axis) {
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
  Outline hull = convex_hull(shadow(voxels, axis, {0, size[axis]}));
  if (ratio(hull.columns(), around.columns()) >= rectangular_share) return around;
  const double least_share = avoids_corners(hull, size) ? prismatic_share : exactly_prismatic_share;
  if (around.fills(size) && share_of_ends(voxels, hull, box) < least_share) return around;
  return hull;
}

std::optional<VoxelBox> box_inside_core(const VoxelRuns& voxels) {
  const Index3& size = voxels.size();
  const VoxelBox box = bounding_box(voxels);
  for (const int axis : {2, 1, 0}) {
    const Outline hull = convex_hull(shadow(voxels, axis, {0, size[axis]}));
    const bool has_margin = !rectangle(size, axis, box).fills(size);
    const bool is_round = ratio(hull.columns() * size[axis], product(size)) < rectangular_share;
    if ((has_margin || is_round) && avoids_corners(hull, size) &&
        share_of_ends(voxels, hull, box) >= prismatic_share)
      return largest_box(hull, box);
  }
  return {};
}

}  // namespace feconv::analyses
