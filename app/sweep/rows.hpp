// From the runs of a sweep to its table.
#pragma once

#include <exception>
#include <string>
#include <vector>

#include "app/exit_code.hpp"
#include "app/sweep/runs.hpp"
#include "app/table.hpp"

namespace feconv {

/// How one run went.
struct RunRow {
  ExitCode code = ExitCode::success;
  /// "ok", or the error.
  std::string status = "ok";
  /// The text of its summary, if it got that far.
  std::string summary{};
  /// Whether its results were there already.
  bool reused = false;
  /// Whether another try may go further, as with more memory.
  bool worth_retrying = false;
  std::vector<std::string> warnings{};
};

RunRow row_of_summary(std::string summary);
RunRow row_of_error(const std::exception_ptr& error);

/// Gives every rank all the rows. Each has filled those that it ran, and left the others empty.
void share_rows(std::vector<std::optional<RunRow>>& rows, const Communicator& ranks);

/// The swept keys, `folder`, `status`, and the numbers of the summaries under dotted names, the main results
/// first. A run that lacks a number, or did not converge, has an empty cell.
Table tabulate(const std::vector<SweepAxis>& axes, const std::vector<SweptRun>& runs,
               const std::vector<RunRow>& rows, bool has_folders);

}  // namespace feconv
