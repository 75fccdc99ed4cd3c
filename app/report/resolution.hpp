// What the terminal and the report both say of the error that the voxels' size leaves. It is plain text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "solver/result.hpp"

namespace feconv {

/// Where the voxels came from, which decides what their error means and what would lessen it.
struct Voxelization {
  enum class Source : std::uint8_t { scan, shape, part };

  Source source = Source::scan;
  /// Whole voxels stand for a smooth surface that is known.
  bool staircase = false;
  /// A shape in partial voxels is made anew instead.
  bool coarsened = false;
};

struct ResolutionVerdict {
  enum class Concern : std::uint8_t { low, moderate, high };

  /// As `rough_amount` gives it.
  std::string amount{};
  Concern concern = Concern::low;
  /// What the amount is measured against, and then the remedy. Each fits on a line.
  std::vector<std::string> sentences{};
  /// What it is the error of.
  std::string_view property = "stiffness";
};

/// Nothing for a run that did not converge or had nothing to solve, since the estimate rests on its solution.
std::optional<ResolutionVerdict> judge_resolution(const Result& result, const Voxelization& voxelization);

/// Why the accuracy that was asked for is not reached. Empty if nothing stood in its way.
std::string describe_missed_accuracy(const Result& result);

/// An estimate, which is good to two digits at most: "9.1 %" for 0.0912.
std::string rough_percentage(double share);
/// "about 9.1 %", "under 0.01 %" or "unknown".
std::string rough_amount(double error);

/// A headline value on the way to a requested accuracy.
struct LevelSeries {
  std::string name{};
  /// One for each level.
  std::vector<double> values{};
  std::optional<double> extrapolated{};
};

/// Young's moduli or conductivities, or else the diagonal of the solved columns, a test's stiffness, or each
/// case's energy. Empty without a refinement.
std::vector<LevelSeries> headline_series(const Result& result);

}  // namespace feconv
