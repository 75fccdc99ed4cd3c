#include "kernels/runtime/cpu/team.hpp"

#include <fmt/format.h>
#include <linux/futex.h>
#include <omp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "kernels/errors.hpp"
#include "kernels/runtime/cpu/flush_subnormals.hpp"

namespace feconv::cpu {
namespace {

/// A few times what it takes to wake a thread, and far less than a time slice.
constexpr std::chrono::microseconds spin_time{100};

/// std::atomic's own wait yields before it sleeps, which hands a whole time slice to another program.
void call_futex(std::atomic<std::uint32_t>& word, int operation, std::uint32_t argument) {
  if (syscall(SYS_futex, &word, operation, argument, nullptr) >= 0 || errno == EAGAIN || errno == EINTR)
    return;
  std::perror("futex");
  std::abort();  // Helpers may still be using the caller's memory, so nothing may unwind.
}

/// Leaves the core to its other hardware thread for an instant.
void relax_core() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

}  // namespace

void EventCount::wait_while(std::uint32_t seen) {
  const auto end = std::chrono::steady_clock::now() + spin_time;
  while (std::chrono::steady_clock::now() < end) {
    if (value_ != seen) return;
    relax_core();
  }
  ++sleepers_;
  while (value_ == seen) call_futex(value_, FUTEX_WAIT_PRIVATE, seen);
  --sleepers_;
}

void EventCount::advance(int most_woken) {
  ++value_;
  if (sleepers_ > 0) call_futex(value_, FUTEX_WAKE_PRIVATE, most_woken);
}

Team::Team(int threads) : threads_(threads) {
  try {
    host_ = std::thread([this] { host_helpers(); });
  } catch (const std::system_error& error) {
    throw ResourceError(fmt::format("cannot start {} threads: {}. Use fewer", threads, error.what()));
  }
}

Team::~Team() {
  disbanded_ = true;
  started_.advance(threads_);
  ended_.advance(1);
  host_.join();
}

// The helpers are OpenMP's threads, so they are bound to cores as OMP_PROC_BIND says. The host has the
// caller's place among them, and sleeps. With more threads than cores in its care, libgomp also spins far
// less in the caller's own OpenMP loops, which would else keep the helpers from their cores.
void Team::host_helpers() {
#pragma omp parallel num_threads(threads_)
  if (omp_get_thread_num() == 0) {
    ended_.wait_while(0);
  } else {
    help();
  }
}

void Team::help() {
  [[maybe_unused]] const FlushSubnormals flush;
  for (std::uint32_t round = started_.value(); !disbanded_; round = started_.value()) {
    if (take_tasks()) finished_.advance(1);
    started_.wait_while(round);
  }
}

void Team::run(Index count, const Work& work) noexcept {
  const std::uint32_t round = finished_.value();
  work_ = &work;
  count_ = count;
  unfinished_ = count;
  unclaimed_ = count;
  started_.advance(static_cast<int>(std::min<Index>(count, threads_)) - 1);
  if (!take_tasks()) finished_.wait_while(round);
}

bool Team::take_tasks() {
  Index done = 0;
  for (Index left = unclaimed_--; left > 0; left = unclaimed_--) {
    (*work_)(count_ - left);
    ++done;
  }
  return done > 0 && (unfinished_ -= done) == 0;
}

}  // namespace feconv::cpu
