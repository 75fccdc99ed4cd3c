// Many runs from one config, and one table of them all. Ranks share out the runs, and each solves its own by
// itself, so that one bad scan stops no other.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "app/report/sweep_report.hpp"
#include "app/run.hpp"
#include "app/sweep/rows.hpp"

namespace feconv {

/// Each may be empty. Each is called on the caller's thread, and may throw to end the sweep.
struct SweepCallbacks {
  /// With all the runs, once their configs have passed.
  std::function<void(const std::vector<SweptRun>&)> checked{};
  /// As each of this rank's runs ends, with its number.
  std::function<void(std::size_t, const RunRow&)> finished{};
  /// Fields are not handed over.
  RunCallbacks of_runs{};
};

struct SweepOutcome {
  SweepTable table{};
  std::vector<RunRow> rows{};
  /// The worst run's.
  ExitCode code = ExitCode::success;
  std::optional<std::filesystem::path> directory{};
  /// What the user must hear of the folder's earlier results.
  std::vector<std::string> notices{};
};

/// Throws InputError if any run's config is wrong, before anything is solved. All ranks call it, and get the
/// same.
SweepOutcome sweep(const ConfigInput& input, const SweepCallbacks& callbacks = {},
                   const Communicator& ranks = {});

/// Checks each run as `check` does, image and all. It solves and writes nothing, and its table has no
/// results.
SweepOutcome check_sweep(const ConfigInput& input, const SweepCallbacks& callbacks = {},
                         const Communicator& ranks = {});

}  // namespace feconv
