#include "app/cli/sweep_command.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <set>

#include "app/cli/early_end.hpp"
#include "app/cli/progress_display.hpp"
#include "app/cli/tables.hpp"
#include "app/cli/terminal.hpp"
#include "app/sweep/sweep.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace feconv {
namespace {

/// A line for each run as it ends. On a terminal, the bar of the one that is being solved stands below them.
class SweepDisplay {
 public:
  SweepDisplay(const CommandLine& command, const Communicator& ranks) : command_(command), ranks_(ranks) {}

  SweepCallbacks callbacks() {
    return {.checked = std::bind_front(&SweepDisplay::begin, this),
            .finished = std::bind_front(&SweepDisplay::finish, this),
            .of_runs = {.planned = std::bind_front(&SweepDisplay::plan, this),
                        .progress =
                            [this](const Progress& progress) {
                              if (bar_) bar_->show(progress);
                            },
                        .on_abort = on_early_end}};
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  void begin(const std::vector<SweptRun>& runs) {
    for (const SweptRun& run : runs) names_.push_back(run.name);
    if (!command_.quiet && ranks_.first()) say(fmt::format("A sweep of {} runs\n", runs.size()));
  }

  void plan(const Plan& plan) {
    if (command_.check) {
      checked_ = describe_in_brief(plan);
    } else if (!command_.quiet && ranks_.alone() && isatty(STDERR_FILENO) != 0) {
      bar_.emplace(plan.config.problem.solver.tolerance);
    }
  }

  void finish(std::size_t number, const RunRow& row) {
    wipe_progress();
    const std::string& name = names_[number];
    const bool is_ok = row.code == ExitCode::success;
    if (command_.check && is_ok) print(fmt::format("{}: {}\n", name, checked_));
    if (!command_.quiet && !command_.check) {
      say(fmt::format("[{:>{}}/{}] {}: {}{}\n", number + 1, std::to_string(names_.size()).size(),
                      names_.size(), name, is_ok ? "ok" : "FAILED", row.reused ? ", as before" : ""));
    }
    for (const std::string& warning : row.warnings) {
      if (warned_.insert(warning).second) say(fmt::format("warning: {}: {}\n", name, warning));
    }
    if (!is_ok) say(fmt::format("error: {}: {}\n", name, row.status));
  }

  const CommandLine& command_;
  const Communicator& ranks_;
  std::vector<std::string> names_;
  std::optional<ProgressDisplay> bar_;
  std::string checked_;
  /// A warning that many runs share is shown once. The table has each run's.
  std::set<std::string> warned_;
};

}  // namespace

ExitCode execute_sweep(const CommandLine& command, const Communicator& ranks) {
  if (!command.prepared.empty())
    throw InputError("--prepared writes one image, and a sweep has many. Choose one with --set sweep=null");
  const Stopwatch clock;
  SweepDisplay display(command, ranks);
  const SweepOutcome outcome =
      (command.check ? check_sweep : sweep)(command.config, display.callbacks(), ranks);
  if (!ranks.first()) return ExitCode::success;
  if (command.check) return outcome.code;
  if (!command.quiet) say("\n");
  print(describe_sweep(outcome.table.cells, display.names()));
  warn(outcome.notices);
  const auto failed =
      std::ssize(outcome.rows) - std::ranges::count(outcome.rows, ExitCode::success, &RunRow::code);
  if (!command.quiet && outcome.directory) {
    say(
        fmt::format("\nDone in {:.2f} s: {} runs, of which {} were there already. Wrote table.csv and "
                    "report.html to {}\n",
                    clock.seconds(), outcome.rows.size(),
                    std::ranges::count_if(outcome.rows, &RunRow::reused), outcome.directory->string()));
  }
  if (failed > 0)
    say(fmt::format("error: {} of the {} runs failed. Their 'status' in table.csv says why\n", failed,
                    outcome.rows.size()));
  return outcome.code;
}

}  // namespace feconv
