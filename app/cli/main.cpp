// feconv-solve: calls app/run.hpp, and prints its progress and results on the first rank.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <omp.h>

#include <algorithm>
#include <cstdlib>

#include "app/cli/command_line.hpp"
#include "app/cli/early_end.hpp"
#include "app/cli/progress_display.hpp"
#include "app/cli/sweep_command.hpp"
#include "app/cli/tables.hpp"
#include "app/cli/terminal.hpp"
#include "app/config/sweep_block.hpp"
#include "app/mpi/job.hpp"
#include "app/output/result_files.hpp"
#include "app/report/resolution.hpp"
#include "app/run.hpp"
#include "kernels/errors.hpp"
#include "meshes/readers/isolation.hpp"

namespace feconv {
namespace {

/// Leaves the warnings that it has shown in `warned`.
Outcome run_with_progress(const CommandLine& command, const Communicator& ranks,
                          std::vector<std::string>& warned) {
  std::optional<ProgressDisplay> display;
  int level = 0;
  RunCallbacks callbacks{.on_abort = on_early_end, .stop = [] { return signalled_exit().has_value(); }};
  callbacks.planned = [&](const Plan& plan) {
    let_signals_ask(false);
    if (!ranks.first()) return;
    display.reset();
    ++level;
    if (!command.quiet) say(level == 1 ? describe_start(plan) : describe_level(plan, level));
    // Later levels would say much the same. What is new in the last one's comes with the results.
    if (level == 1) {
      warned = plan.survey.warnings;
      warn(warned);
    }
    if (!command.quiet) display.emplace(plan.config.problem.solver.tolerance);
  };
  callbacks.progress = [&](const Progress& progress) {
    if (progress.steps_done > 0) let_signals_ask(true);
    if (display) display->show(progress);
  };
  return run(command.config, {}, callbacks, ranks);
}

/// The launcher passes the first rank's exit code on.
ExitCode solve_config(const CommandLine& command, const Communicator& ranks) {
  std::vector<std::string> warned;
  const Outcome outcome = run_with_progress(command, ranks, warned);
  if (!ranks.first()) return ExitCode::success;
  const Result& result = outcome.result;
  if (!command.quiet) say("\n");
  print(describe_results(outcome));

  std::vector<std::string> later = result.warnings;
  for (const std::string& shown : warned) std::erase(later, shown);
  warn(later);
  if (!command.quiet && outcome.plan.config.directory) {
    std::vector<std::string> files = outcome.files;
    std::erase_if(files, is_piece_file);
    std::erase_if(files, is_step_file);
    say(fmt::format("\nDone in {:.2f} s. Wrote {} to {}\n", outcome.seconds.total, fmt::join(files, ", "),
                    outcome.plan.config.directory->string()));
  }
  for (const CaseResult& solved : result.cases) {
    if (!solved.convergence.converged) {
      say(fmt::format("error: case {} did not {}: {}\n", solved.name, solved.curve ? "finish" : "converge",
                      solved.convergence.reason));
    }
  }
  const bool valid = !result.validation || result.validation->passed;
  if (!valid)
    say("error: validation failed: the answer differs from Eigen's. Try solver.precision: double\n");
  const std::string missed = describe_missed_accuracy(result);
  if (!missed.empty()) say("error: " + missed + "\n");
  return result.converged && valid && missed.empty() ? ExitCode::success : ExitCode::not_converged;
}

/// Ranks that were given different problems would solve a mixture of them.
void require_one_command(const CommandLine& command, const Launch& launch, const Communicator& ranks) {
  const ConfigInput& config = command.config;
  const std::size_t digest = std::hash<std::string>()(fmt::format(
      "{}\n{}\n{}\n{}\n{}\n{}\n{}", config.text, std::filesystem::absolute(config.folder / ".").string(),
      fmt::join(config.overrides, "\n"), config.backend.value_or(""), config.output.value_or("").string(),
      command.check, command.prepared.string()));
  if (ranks.min(digest) != ranks.max(digest))
    refuse_launch(launch, "their configs or options differ (standard input reaches only the first)");
}

ExitCode execute_command(const CommandLine& command, const Communicator& ranks) {
  if (has_sweep(command.config)) return execute_sweep(command, ranks);
  if (!command.check) return solve_config(command, ranks);
  const Plan plan = check(command.config, {}, ranks, command.prepared);
  if (ranks.first()) {
    print(describe_check(plan));
    warn(plan.survey.warnings);
    if (!plan.prepared_files.empty()) say(fmt::format("\nWrote {}\n", fmt::join(plan.prepared_files, ", ")));
  }
  return ExitCode::success;
}

int run_program(int argc, const char* const* argv) {
  serve_if_reader({argv, argv + argc});
  const Launch launch = find_launch();
  handle_early_ends(launch);
  const std::shared_ptr<Job> job = launch.alone() ? nullptr : join_job(launch);
  end_together_with(job);
  const Communicator ranks = job ? Communicator(job) : Communicator();
  ExitCode code = ExitCode::success;
  if (const std::optional<CommandLine> command = parse_command_line(argc, argv, ranks.first())) {
    require_one_command(*command, launch, ranks);
    if (command->threads > 0) {
      omp_set_num_threads(command->threads);
    } else if (job && std::getenv("OMP_NUM_THREADS") == nullptr) {
      omp_set_num_threads(std::max(1, omp_get_num_procs() / job->core_sharers()));
    }
    code = execute_command(*command, ranks);
  }
  if (job) job->leave();
  return ranks.first() ? signalled_exit().value_or(static_cast<int>(code)) : static_cast<int>(code);
}

}  // namespace
}  // namespace feconv

// NOLINTNEXTLINE(bugprone-exception-escape): see handle_early_ends.
int main(int argc, char** argv) { return feconv::run_program(argc, argv); }
