#include "meshes/voxels/hull.hpp"

#include <cmath>

namespace feconv {
namespace {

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
      set(row, value + std::lround(std::ceil(static_cast<double>((last_value - value) * (row - first)) /
                                             static_cast<double>(last - first))));
  }
}

}  // namespace

std::vector<Interval> convex_hull(const std::vector<Interval>& own_rows, const Communicator& ranks) {
  std::vector<Interval> rows(own_rows.size());
  const std::vector<Interval> all = ranks.joined(own_rows);
  for (std::size_t k = 0; k < all.size(); ++k)
    rows[k % rows.size()] = spanning(rows[k % rows.size()], all[k]);

  std::vector<std::array<Index, 2>> begins;
  std::vector<std::array<Index, 2>> negated_ends;
  for (Index row = 0; row < std::ssize(rows); ++row) {
    if (rows[row].length() == 0) continue;
    begins.push_back({row, rows[row].begin});
    negated_ends.push_back({row, -rows[row].end});
  }
  along_lower_hull(begins, [&](Index row, Index value) { rows[row].begin = value; });
  along_lower_hull(negated_ends, [&](Index row, Index value) { rows[row].end = -value; });
  return rows;
}

}  // namespace feconv
