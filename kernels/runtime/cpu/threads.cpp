#include "kernels/runtime/cpu/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "kernels/runtime/cpu/flush_subnormals.hpp"
#include "kernels/runtime/cpu/team.hpp"
#include "kernels/runtime/portable.hpp"

namespace feconv::cpu {
namespace {

bool user_chose_how_threads_wait() {
  static const bool chose =
      std::getenv("OMP_WAIT_POLICY") != nullptr || std::getenv("GOMP_SPINCOUNT") != nullptr;
  return chose;
}

void run_in_openmp_loop(Index count, const std::function<void(Index)>& work) {
#pragma omp parallel
  {
    [[maybe_unused]] const FlushSubnormals flush;
#pragma omp for schedule(dynamic) nowait
    for (Index task = 0; task < count; ++task) work(task);
  }
}

/// Each thread that hands out tasks has a team of its own, as it has in OpenMP.
Team& own_team() {
  thread_local std::optional<Team> team;
  if (!team || team->threads() != thread_count()) team.emplace(thread_count());
  return *team;
}

}  // namespace

void run_tasks(Index count, const std::function<void(Index)>& work) {
  thread_local bool in_team = false;
  [[maybe_unused]] const FlushSubnormals flush;
  if (count <= 1 || thread_count() == 1 || in_team || omp_in_parallel() != 0) {
    for (Index task = 0; task < count; ++task) work(task);
  } else if (user_chose_how_threads_wait()) {
    run_in_openmp_loop(count, work);
  } else {
    Team& team = own_team();
    in_team = true;
    team.run(count, work);
    in_team = false;
  }
}

void run_ranges(Index count, Index grain_size, const std::function<void(Index, Index)>& work) {
  if (count == 0) return;
  // Several ranges a thread even out voids; whole cache lines keep threads off each other's.
  const Index least = std::max(grain_size, divide_up(count, Index{8} * thread_count()));
  const Index length = least < 64 ? least : round_up(least, 64);
  run_tasks(divide_up(count, length),
            [&](Index task) { work(task * length, std::min(count, (task + 1) * length)); });
}

int thread_count() { return omp_get_max_threads(); }

}  // namespace feconv::cpu
