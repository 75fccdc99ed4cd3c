#include "app/cli/early_end.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>

#include "app/cli/progress_display.hpp"
#include "app/exit_code.hpp"

namespace feconv {
namespace {

constexpr int exit_signalled = 128;

struct EndState {
  /// A signal handler may do little more than post a semaphore, so a thread does the rest.
  sem_t raised{};
  std::atomic<int> signal = 0;
  std::atomic<bool> asks = false;
  pid_t process = getpid();
  Launch launch;
  std::shared_ptr<Job> job;
  /// The thread that ends the process never unlocks it, so that failures which the clean-up causes in other
  /// threads are not reported.
  std::mutex mutex;
  std::function<void()> clean_up;
};

/// Never destroyed: a signal may come while the program exits.
EndState& end_state() {
  static auto* const state = new EndState;
  return *state;
}

/// A launcher kills all ranks as soon as one has exited, so the others wait for the first to clean up and
/// print its message.
void let_first_rank_end() {
  if (end_state().launch.rank != 0) std::this_thread::sleep_for(std::chrono::seconds(1));
}

void note_signal(int signal) {
  const bool first = end_state().signal.exchange(signal) == 0;
  if (!first || !end_state().asks) sem_post(&end_state().raised);
}

[[noreturn]] void end_on_signal() {
  EndState& state = end_state();
  while (sem_wait(&state.raised) != 0) {
  }
  const std::scoped_lock guard(state.mutex);
  let_first_rank_end();
  if (state.clean_up) state.clean_up();
  // SIGTERM is also how a launcher ends the others when one rank has failed, and that one has said why.
  if (state.launch.alone() || (state.launch.rank == 0 && state.signal == SIGINT)) {
    std::ignore = std::fputs("\nInterrupted.\n", stderr);
  }
  std::_Exit(exit_signalled + state.signal);
}

/// Skips the exit handlers, because HDF5's crashes on a file that it could not close.
[[noreturn]] void end_with(const Ending& ending) {
  const int code = static_cast<int>(ending.code);
  EndState& state = end_state();
  if (state.job) state.job->elect_error_reporter();
  const std::scoped_lock guard(state.mutex);
  if (!state.job && state.launch.rank != 0) {
    let_first_rank_end();
    std::_Exit(code);
  }
  if (state.clean_up) state.clean_up();
  wipe_progress();
  const char* kind = ending.code == ExitCode::bug ? "a bug in feconv, please report it" : "error";
  std::ignore = state.job && ending.code != ExitCode::wrong_input
                    ? std::fprintf(stderr, "%s: rank %d: %s\n", kind, state.launch.rank, ending.message)
                    : std::fprintf(stderr, "%s: %s\n", kind, ending.message);
  if (state.job) state.job->abort(code);
  std::_Exit(code);
}

[[noreturn]] void end_on_exception() {
  // A child that reads the image must leave MPI alone. Its parent reports the crash.
  if (getpid() != end_state().process) std::abort();
  const std::exception_ptr thrown = std::current_exception();
  end_with(thrown ? ending_of(thrown) : Ending{ExitCode::bug, "std::terminate was called"});
}

void set_handler(int signal, void (*handler)(int)) {
  if (std::signal(signal, handler) == SIG_ERR) throw std::system_error(errno, std::generic_category());
}

}  // namespace

void handle_early_ends(const Launch& launch) {
  end_state().launch = launch;
  std::set_terminate(end_on_exception);
  if (sem_init(&end_state().raised, 0, 0) != 0) throw std::system_error(errno, std::generic_category());
  std::thread(end_on_signal).detach();
  set_handler(SIGINT, note_signal);
  set_handler(SIGTERM, note_signal);
  // A limit on the size of files then fails the write, as a full disk does.
  set_handler(SIGXFSZ, SIG_IGN);
}

void end_together_with(std::shared_ptr<Job> job) { end_state().job = std::move(job); }

void let_signals_ask(bool on) {
  if (end_state().asks.exchange(on) && !on && end_state().signal != 0) sem_post(&end_state().raised);
}

std::optional<int> signalled_exit() {
  const int signal = end_state().signal;
  return signal != 0 ? std::optional(exit_signalled + signal) : std::nullopt;
}

void on_early_end(std::function<void()> clean_up) {
  const std::scoped_lock guard(end_state().mutex);
  end_state().clean_up = std::move(clean_up);
}

}  // namespace feconv
