// The runs of a sweep: every combination of its values, each with a folder's name.
#pragma once

#include <string>
#include <vector>

#include "app/config/sweep_block.hpp"

namespace feconv {

struct SweptRun {
  /// For each axis, the position of its value.
  std::vector<std::size_t> positions{};
  /// One for each swept key, in their order.
  std::vector<Setting> values{};
  /// Of its folder. It follows from its values, so it stays the same when other runs are added.
  std::string name{};
};

/// The last axis varies fastest. Throws InputError if a run is listed twice.
std::vector<SweptRun> combine_runs(const std::vector<SweepAxis>& axes);

}  // namespace feconv
