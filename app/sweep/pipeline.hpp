// Takes runs through their stages so that they overlap: while one is solved, the next is read and the last is
// written.
#pragma once

#include <functional>
#include <span>

#include "app/run.hpp"
#include "app/sweep/rows.hpp"

namespace feconv {

/// All are called on the caller's thread, and may throw to end all runs.
struct PipelineCallbacks {
  /// Of the run with this number.
  std::function<ConfigInput(std::size_t)> input{};
  /// In the order of the runs.
  std::function<void(std::size_t, RunRow)> finished{};
  /// These are for every run that is solved. What `on_abort` is given serves all the runs under way.
  RunCallbacks of_runs{};
};

/// A run that fails does not stop the others, and one whose results are there already is not solved. `place`
/// is a communicator of one rank.
void run_in_turn(std::span<const std::size_t> numbers, const PipelineCallbacks& callbacks,
                 const Communicator& place);

}  // namespace feconv
