#include "bench/suite.hpp"

#include <benchmark/benchmark.h>
#include <omp.h>

#include <stdexcept>
#include <utility>

namespace feconv::bench {
namespace {

void time_runs(benchmark::State& state, const Task& task, const Work& work) {
  // A GPU is kept busy, as in a solve, and is waited for once a batch.
  const int batch = task.device->is_cuda() ? 20 : 1;
  while (state.KeepRunningBatch(batch)) {
    for (int call = 0; call < batch; ++call) work.run();
    task.device->synchronize();
  }
  state.counters["nodes"] = {static_cast<double>(work.nodes), benchmark::Counter::kIsIterationInvariantRate};
  state.SetLabel(task.device->description());
}

}  // namespace

void Suite::add(const Task& task, const std::string& way, const std::function<Work()>& set_up) {
  const std::string name = task.name + "/" + way;
  auto* entry =
      benchmark::RegisterBenchmark(name.c_str(), [this, task, name, set_up](benchmark::State& state) {
        const bool fresh = std::exchange(name_, name) != name;
        if (fresh) {
          omp_set_num_threads(task.threads);
          work_ = {};
          work_ = set_up();
          if (!task.slow) work_.run();
          task.device->synchronize();
        }
        time_runs(state, task, work_);
        if (fresh) check_answer(task);
      });
  entry->UseRealTime()->Unit(benchmark::kMillisecond);
  if (task.slow) {
    entry->Iterations(1);
  } else {
    entry->MinTime(0.05)->Repetitions(5)->DisplayAggregatesOnly();
  }
}

void Suite::check_answer(const Task& task) {
  if (!task.compared) return;
  std::vector<double> answer = work_.answer();
  if (std::exchange(answered_task_, task.name) != task.name) {
    answer_ = std::move(answer);
    return;
  }
  double difference = 0;
  double size = 0;
  for (std::size_t k = 0; k < answer.size(); ++k) {
    const double first = answer_.at(k);
    difference += (answer[k] - first) * (answer[k] - first);
    size += first * first;
  }
  constexpr double tolerance = 1e-4;
  if (!(difference < tolerance * tolerance * size)) throw std::runtime_error(name_ + " gave another answer");
}

}  // namespace feconv::bench
