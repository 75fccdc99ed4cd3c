// The length of a step of Newton's method on a convex energy.
#pragma once

#include <cmath>
#include <optional>

namespace feconv {

/// Seeks a length at which the energy's slope is under half of that at the start, and tries the whole step
/// first. `fall_at(length)` moves there, and returns how fast the energy falls, over how fast it did at the
/// start. Its last call is at the length that is to be taken.
///
/// The root is first bracketed, and then closed in on by regula falsi, in the Illinois variant. Where a solid
/// collapses there is none, and the length grows a thousandfold.
template <class FallAt>
void search_line(const FallAt& fall_at) {
  constexpr int most_trials = 14;
  constexpr double growth = 4;
  constexpr double longest = 1000;
  struct End {
    double length;
    double fall;
  };
  End before{0, 1};
  std::optional<End> beyond;
  double length = 1;
  for (int trial = 0; trial < most_trials; ++trial) {
    const double fall = fall_at(length);
    if (!(std::abs(fall) > 0.5) || length > longest) return;
    if (fall > 0) {
      before = {length, fall};
      if (beyond) beyond->fall /= 2;
    } else {
      if (beyond) before.fall /= 2;
      beyond = {length, fall};
    }
    length = beyond ? std::lerp(before.length, beyond->length, before.fall / (before.fall - beyond->fall))
                    : growth * length;
  }
}

}  // namespace feconv
