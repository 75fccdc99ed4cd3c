// feconv-solve: prints what app/run.hpp does, and turns its failures into exit codes.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <omp.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <span>

#include "app/cli/command_line.hpp"
#include "app/cli/interrupt.hpp"
#include "app/cli/progress_display.hpp"
#include "app/cli/tables.hpp"
#include "app/run.hpp"
#include "kernels/errors.hpp"

namespace feconv {
namespace {

constexpr int exit_bug = 1;
constexpr int exit_wrong_input = 2;
constexpr int exit_not_converged = 3;
constexpr int exit_short_of_resources = 4;
constexpr int exit_interrupted = 130;

/// If standard error cannot be written, there is nowhere to say so.
void say(const std::string& text) { std::ignore = std::fputs(text.c_str(), stderr); }

void warn(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) say("warning: " + warning + "\n");
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
    throw ResourceError("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

Outcome run_with_progress(const CommandLine& command) {
  std::optional<ProgressDisplay> display;
  RunCallbacks callbacks{.on_abort = on_interrupt};
  callbacks.planned = [&](const Plan& plan) {
    if (!command.quiet) say(describe_start(plan));
    warn(plan.survey.warnings);
    if (!command.quiet) display.emplace(plan.config.problem.solver.tolerance);
  };
  callbacks.progress = [&](const Progress& progress) {
    if (display) display->show(progress);
  };
  return run(command.config, {}, callbacks);
}

int solve_config(const CommandLine& command) {
  const Outcome outcome = run_with_progress(command);
  const Result& result = outcome.result;
  if (!command.quiet) say("\n");
  print(describe_results(outcome));

  std::vector<std::string> later = result.warnings;
  for (const std::string& shown : outcome.plan.survey.warnings) std::erase(later, shown);
  warn(later);
  if (!command.quiet && outcome.plan.config.directory) {
    say(fmt::format("\nDone in {:.2f} s. Wrote {} to {}\n", outcome.seconds.total,
                    fmt::join(outcome.files, ", "), outcome.plan.config.directory->string()));
  }
  for (const CaseResult& solved : result.cases) {
    if (!solved.convergence.converged) {
      say(fmt::format("error: case {} did not converge: {}\n", solved.name, solved.convergence.reason));
    }
  }
  const bool valid = !result.validation || result.validation->passed;
  if (!valid)
    say("error: validation failed: the answer differs from Eigen's. Try solver.precision: double\n");
  return result.converged && valid ? EXIT_SUCCESS : exit_not_converged;
}

void limit_threads(int threads) {
  omp_set_num_threads(threads);
  // VTK's writer has threads of its own, and the header that sets their number is not valid C++20.
  if (setenv("VTK_SMP_MAX_THREADS", std::to_string(std::min(threads, omp_get_num_procs())).c_str(), 1) != 0)
    throw std::bad_alloc();
}

int run_program(int argc, const char* const* argv) {
  watch_for_interrupts();
  const std::optional<CommandLine> command = parse_command_line(argc, argv);
  if (!command) return EXIT_SUCCESS;
  if (command->threads > 0) limit_threads(command->threads);
  if (!command->check) return solve_config(*command);
  const Plan plan = check(command->config);
  print(describe_check(plan));
  warn(plan.survey.warnings);
  return EXIT_SUCCESS;
}

/// Skips the exit handlers, because HDF5's crashes on a file that it could not close.
[[noreturn]] void exit_with(int code, const char* kind, const char* message) {
  yield_to_interrupt();
  std::ignore = std::fprintf(stderr, "%s: %s\n", kind, message);
  std::_Exit(code);
}

}  // namespace
}  // namespace feconv

int main(int argc, char** argv) {
  using feconv::exit_with;
  try {
    return feconv::run_program(argc, argv);
  } catch (const feconv::InputError& error) {
    exit_with(feconv::exit_wrong_input, "error", error.what());
  } catch (const feconv::ResourceError& error) {
    exit_with(feconv::exit_short_of_resources, "error", error.what());
  } catch (const feconv::Interrupted& error) {
    exit_with(feconv::exit_interrupted, "error", error.what());
  } catch (const std::bad_alloc&) {
    exit_with(feconv::exit_short_of_resources, "error",
              "out of memory. Crop or coarsen the image, or ask for fewer output.fields");
  } catch (const std::exception& error) {
    exit_with(feconv::exit_bug, "a bug in feconv, please report it", error.what());
  }
}
