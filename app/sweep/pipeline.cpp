#include "app/sweep/pipeline.hpp"

#include <omp.h>

#include <future>

namespace feconv {
namespace {

/// OpenMP's count of threads belongs to the thread that set it.
template <class Work>
auto on_another_thread(Work work) {
  return std::async(std::launch::async, [threads = omp_get_max_threads(), work = std::move(work)]() mutable {
    omp_set_num_threads(threads);
    return work();
  });
}

/// A run to be solved, or else how it has ended.
struct StagedRun {
  std::unique_ptr<Run> run{};
  RunRow row{};
};

StagedRun read_run(const ConfigInput& input, const Communicator& place) {
  try {
    auto run = std::make_unique<Run>(input, std::nullopt, place);
    if (std::optional<std::string> summary = run->finished_summary()) {
      RunRow row = row_of_summary(*std::move(summary));
      row.reused = true;
      if (!row.worth_retrying) return {.row = std::move(row)};
    }
    return {.run = std::move(run)};
  } catch (const std::exception&) {
    return {.row = row_of_error(std::current_exception())};
  }
}

RunRow finish_run(StagedRun staged) {
  try {
    return staged.run ? row_of_summary(staged.run->finish().summary) : staged.row;
  } catch (const std::exception&) {
    return row_of_error(std::current_exception());
  }
}

class Pipeline {
 public:
  Pipeline(const PipelineCallbacks& callbacks, const Communicator& place)
      : callbacks_(callbacks), place_(place) {}

  /// `next` is the run to read meanwhile.
  void take(std::size_t number, std::optional<std::size_t> next) {
    StagedRun staged = reading_.valid() ? reading_.get() : read_run(callbacks_.input(number), place_);
    if (next)
      reading_ = on_another_thread(
          [input = callbacks_.input(*next), place = place_] { return read_run(input, place); });
    solve(staged);
    if (staged.row.code == ExitCode::short_of_resources) {
      // Its neighbours may have held what it lacked.
      reading_ = {};
      wait_for_writing();
      staged = read_run(callbacks_.input(number), place_);
      solve(staged);
    }
    wait_for_writing();
    written_ = number;
    writing_ = on_another_thread([own = std::move(staged)]() mutable { return finish_run(std::move(own)); });
  }

  void wait_for_writing() {
    if (writing_.valid()) callbacks_.finished(written_, writing_.get());
  }

 private:
  /// Tells what the caller's own function throws from the run's errors.
  template <class Argument>
  std::function<void(const Argument&)> guarded(const std::function<void(const Argument&)>& callback) {
    return [this, &callback](const Argument& argument) {
      in_callback_ = true;
      // A long solve must not hold back the news of the run before it.
      if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
        wait_for_writing();
      if (callback) callback(argument);
      in_callback_ = false;
    };
  }

  void solve(StagedRun& staged) {
    if (!staged.run) return;
    const RunCallbacks& given = callbacks_.of_runs;
    RunCallbacks told{.planned = guarded(given.planned), .progress = guarded(given.progress)};
    told.on_abort = [&, of_last = aborter_](const std::function<void()>& own) {
      aborter_ = own;
      if (!given.on_abort) return;
      given.on_abort([own, of_last] {
        own();
        of_last();
      });
    };
    try {
      staged.run->solve(told);
    } catch (const std::exception&) {
      if (in_callback_) throw;
      staged = {.row = row_of_error(std::current_exception())};
    }
  }

  const PipelineCallbacks& callbacks_;
  const Communicator& place_;
  bool in_callback_ = false;
  std::function<void()> aborter_ = [] {};
  std::future<StagedRun> reading_;
  std::future<RunRow> writing_;
  std::size_t written_ = 0;
};

}  // namespace

void run_in_turn(std::span<const std::size_t> numbers, const PipelineCallbacks& callbacks,
                 const Communicator& place) {
  Pipeline pipeline(callbacks, place);
  for (std::size_t k = 0; k < numbers.size(); ++k)
    pipeline.take(numbers[k], k + 1 < numbers.size() ? std::optional(numbers[k + 1]) : std::nullopt);
  pipeline.wait_for_writing();
}

}  // namespace feconv
