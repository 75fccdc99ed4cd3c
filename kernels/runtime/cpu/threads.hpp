// Spreads work over the CPU's threads.
#pragma once

#include <functional>

#include "kernels/types.hpp"

namespace feconv::cpu {

/// Calls work(task) for every task below `count`, in any order. `work` must not throw. A Team does the work,
/// unless OMP_WAIT_POLICY or GOMP_SPINCOUNT says how threads are to wait: then an OpenMP loop does.
void run_tasks(Index count, const std::function<void(Index)>& work);

/// Calls work(begin, end) on ranges that cover [0, count). Fewer than `grain_size` items are not worth a
/// thread.
void run_ranges(Index count, Index grain_size, const std::function<void(Index, Index)>& work);

int thread_count();

}  // namespace feconv::cpu
