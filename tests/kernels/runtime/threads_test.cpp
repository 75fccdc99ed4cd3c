// The CPU's threads: every task runs once, whoever hands it out and however long the helpers have slept.
#include "kernels/runtime/cpu/threads.hpp"

#include <gmock/gmock.h>
#include <omp.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <thread>

#include "kernels/runtime/cpu/team.hpp"

namespace feconv {
namespace {

void expect_each_task_once(Index count) {
  std::vector<int> runs(count);
  cpu::run_tasks(count, [&](Index task) { ++runs[task]; });
  ASSERT_THAT(runs, testing::Each(1));
}

TEST(Threads, RunEachTaskOnceForSeveralCallersAtOnce) {
  std::vector<std::jthread> callers;
  callers.reserve(3);
  for (int caller = 0; caller < 3; ++caller) {
    callers.emplace_back([] {
      for (const int threads : {2, 5, 1, 3}) {
        omp_set_num_threads(threads);
        for (Index round = 0; round < 2000; ++round) expect_each_task_once(round % 23);
      }
    });
  }
}

TEST(Threads, ATaskOrAnOpenMpLoopMayHandOutTasks) {
  const std::jthread caller([] {
    omp_set_num_threads(3);
    cpu::run_tasks(50, [](Index) { expect_each_task_once(9); });
#pragma omp parallel
    expect_each_task_once(9);
  });
}

TEST(Threads, AllHelpersWakeAndTheCallerWaitsForThem) {
  constexpr int threads = 4;
  constexpr std::chrono::milliseconds long_enough_to_sleep{5};
  cpu::Team team(threads);
  const std::thread::id caller = std::this_thread::get_id();
  for (int round = 0; round < 3; ++round) {
    std::this_thread::sleep_for(long_enough_to_sleep);
    std::latch all_at_work(threads);
    std::atomic<int> finished = 0;
    team.run(threads, [&](Index) {
      all_at_work.arrive_and_wait();
      if (std::this_thread::get_id() != caller) std::this_thread::sleep_for(long_enough_to_sleep);
      ++finished;
    });
    EXPECT_EQ(finished, threads);
  }
}

}  // namespace
}  // namespace feconv
