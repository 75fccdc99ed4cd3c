// The convex hull of a set of pixels.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/distributed/communicator.hpp"

namespace feconv {

/// The indices from `begin` to before `end`.
struct Interval {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index length() const { return std::max<Index>(0, end - begin); }
  friend bool operator==(const Interval&, const Interval&) = default;
};

/// The shortest that holds both.
inline Interval spanning(const Interval& a, const Interval& b) {
  if (a.length() == 0 || b.length() == 0) return a.length() == 0 ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

/// Each rank gives, for every row, the interval that spans its pixels there. All get the pixels whose centres
/// lie in the convex hull of those ones' centres.
std::vector<Interval> convex_hull(const std::vector<Interval>& own_rows, const Communicator& ranks);

}  // namespace feconv
