#include "app/cli/interrupt.hpp"

#include <semaphore.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <thread>

namespace feconv {
namespace {

/// A signal handler may do little more than post a semaphore, so a thread does the rest.
struct InterruptState {
  sem_t raised{};
  std::atomic<int> signal = 0;
  std::mutex mutex;
  std::function<void()> clean_up;
};

/// Never destroyed: a signal may come while the program exits.
InterruptState& interrupt_state() {
  static auto* const state = new InterruptState;
  return *state;
}

void note_signal(int signal) {
  interrupt_state().signal = signal;
  sem_post(&interrupt_state().raised);
}

[[noreturn]] void end_on_signal() {
  InterruptState& state = interrupt_state();
  while (sem_wait(&state.raised) != 0) {
  }
  const std::scoped_lock guard(state.mutex);
  if (state.clean_up) state.clean_up();
  std::ignore = std::fputs("\nInterrupted.\n", stderr);
  std::_Exit(128 + state.signal);
}

void set_handler(int signal, void (*handler)(int)) {
  if (std::signal(signal, handler) == SIG_ERR) throw std::system_error(errno, std::generic_category());
}

}  // namespace

void watch_for_interrupts() {
  if (sem_init(&interrupt_state().raised, 0, 0) != 0) throw std::system_error(errno, std::generic_category());
  std::thread(end_on_signal).detach();
  set_handler(SIGINT, note_signal);
  set_handler(SIGTERM, note_signal);
  // A limit on the size of files then fails the write, as a full disk does.
  set_handler(SIGXFSZ, SIG_IGN);
}

void on_interrupt(std::function<void()> clean_up) {
  const std::scoped_lock guard(interrupt_state().mutex);
  interrupt_state().clean_up = std::move(clean_up);
}

void yield_to_interrupt() { const std::scoped_lock guard(interrupt_state().mutex); }

}  // namespace feconv
