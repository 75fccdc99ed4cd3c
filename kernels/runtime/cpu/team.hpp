// Threads that help one caller with its tasks, and that cost little on a machine that is busy with other
// work.
//
// An OpenMP loop ends only when every thread has reached its end, and waiting threads spin for milliseconds.
// If one has lost its core to another program, each of a solve's thousands of short loops then takes a whole
// time slice. Here the caller waits only for tasks that a helper has begun, and a waiting thread soon sleeps.
// OpenMP's own spinning cannot be shortened instead: libgomp reads its settings once, when it is loaded.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>

#include "kernels/types.hpp"

namespace feconv::cpu {

/// An event count: a number that threads can wait on to change. It holds no lock, so it survives a fork.
class EventCount {
 public:
  [[nodiscard]] std::uint32_t value() const { return value_; }
  /// Spins for a moment, and then sleeps.
  void wait_while(std::uint32_t seen);
  /// Wakes at most so many of the threads that sleep.
  void advance(int most_woken);

 private:
  std::atomic<std::uint32_t> value_ = 0;
  std::atomic<int> sleepers_ = 0;
};

class Team {
 public:
  using Work = std::function<void(Index)>;

  /// The caller counts as one of the threads.
  explicit Team(int threads);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  [[nodiscard]] int threads() const { return threads_; }

  /// Calls work(task) for every task below `count`, which is positive. One thread at a time may call this,
  /// and not from within a task. If `work` throws, the program ends, as it does in an OpenMP loop.
  void run(Index count, const Work& work) noexcept;

 private:
  void host_helpers();
  void help();
  /// Runs tasks until none is left to claim. Returns whether they were the last to finish.
  bool take_tasks();

  static constexpr std::size_t cache_line = 64;

  int threads_;
  std::atomic<bool> disbanded_ = false;
  /// A thread reads these two only while it holds a task, during which they cannot change.
  const Work* work_ = nullptr;
  Index count_ = 0;
  /// Below 1 if there is no task to claim.
  std::atomic<Index> unclaimed_ = 0;
  std::atomic<Index> unfinished_ = 0;
  alignas(cache_line) EventCount started_;
  alignas(cache_line) EventCount finished_;
  EventCount ended_;
  std::thread host_;
};

}  // namespace feconv::cpu
