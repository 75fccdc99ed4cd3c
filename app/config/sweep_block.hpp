// The `sweep` block: which keys vary, and over which values.
#pragma once

#include <vector>

#include "app/config/config.hpp"

namespace feconv {

inline constexpr std::size_t most_runs = 10000;

struct SweptKey {
  /// As for --set.
  std::string key{};
  /// Whether its values are paths.
  bool names_files = false;
  std::vector<Setting> values{};
};

/// Keys that vary together, and so have equally many values.
using SweepAxis = std::vector<SweptKey>;

bool has_sweep(const ConfigInput& input);

/// A pattern becomes the files that match it. Throws InputError.
std::vector<SweepAxis> read_sweep(const ConfigInput& input);

/// Makes a sweep's config that of one run. Throws an InputError if one of its values replaces another.
void apply_swept_values(Setting& root, const std::vector<Setting>& values);

}  // namespace feconv
