#include "app/sweep/sweep.hpp"

#include <fmt/core.h>

#include "app/config/encoding.hpp"
#include "app/output/csv.hpp"
#include "app/output/result_files.hpp"
#include "app/output/result_folder.hpp"
#include "app/sweep/pipeline.hpp"
#include "app/version.hpp"

namespace feconv {
namespace {

/// A sweep whose configs have all passed, and the rows that it has so far.
class CheckedSweep {
 public:
  CheckedSweep(const ConfigInput& input, const SweepCallbacks& callbacks, const Communicator& ranks)
      : input_(input),
        callbacks_(callbacks),
        ranks_(ranks),
        axes_(read_sweep(input)),
        runs_(combine_runs(axes_)),
        rows_(runs_.size()) {
    ConfigInput of_run = input;
    for (const SweptRun& run : runs_) {
      of_run.swept = run.values;
      try {
        const Config config = parse_config(of_run);
        check_source(config.mesh);
        directory_ = config.directory;
      } catch (const InputError& error) {
        throw InputError(fmt::format("in the run {}: {}", run.name, error.what()));
      }
    }
  }

  [[nodiscard]] const std::optional<std::filesystem::path>& directory() const { return directory_; }

  /// Tells the caller of all the runs, and returns the numbers of this rank's.
  [[nodiscard]] std::vector<std::size_t> begin() const {
    if (callbacks_.checked) callbacks_.checked(runs_);
    std::vector<std::size_t> own;
    for (std::size_t number = ranks_.rank(); number < runs_.size(); number += ranks_.count())
      own.push_back(number);
    return own;
  }

  [[nodiscard]] ConfigInput input_of(std::size_t number) const {
    ConfigInput of_run = input_;
    of_run.swept = runs_[number].values;
    if (directory_) of_run.output = *directory_ / runs_[number].name;
    return of_run;
  }

  void add(std::size_t number, RunRow row) {
    if (callbacks_.finished) callbacks_.finished(number, row);
    rows_[number] = std::move(row);
  }

  /// Collective.
  SweepOutcome conclude() {
    share_rows(rows_, ranks_);
    SweepOutcome outcome{.directory = directory_};
    for (std::optional<RunRow>& row : rows_) {
      outcome.rows.push_back(std::move(row).value_or(RunRow{}));
      outcome.code = worse_of(outcome.code, outcome.rows.back().code);
    }
    outcome.table = {.cells = tabulate(axes_, runs_, outcome.rows, directory_.has_value())};
    for (const SweepAxis& axis : axes_) outcome.table.axes.push_back(axis.front().key);
    for (const SweptRun& run : runs_) outcome.table.positions.push_back(run.positions);
    return outcome;
  }

 private:
  const ConfigInput& input_;
  const SweepCallbacks& callbacks_;
  const Communicator& ranks_;
  std::vector<SweepAxis> axes_;
  std::vector<SweptRun> runs_;
  std::vector<std::optional<RunRow>> rows_;
  std::optional<std::filesystem::path> directory_;
};

void write_table_and_report(const ConfigInput& input, ResultFolder& folder, RunRecord record,
                            const Communicator& ranks, SweepOutcome& outcome) {
  const std::string table = csv_text(outcome.table.cells);
  record.table = table;
  if (ranks.first()) {
    const std::string title = std::filesystem::path(input.name).filename().string();
    write_text_file(folder.staging() / table_file, table);
    write_text_file(
        folder.staging() / report_file,
        as_utf8(render_sweep_report(
            outcome.table, {.title = title, .config = text_with_changes(input), .version = version})));
  }
  outcome.notices = folder.notices(record);
  folder.commit(record);
}

}  // namespace

SweepOutcome sweep(const ConfigInput& input, const SweepCallbacks& callbacks, const Communicator& ranks) {
  CheckedSweep all(input, callbacks, ranks);
  const RunRecord record{.files = {table_file, report_file}};
  PipelineCallbacks told{std::bind_front(&CheckedSweep::input_of, &all),
                         std::bind_front(&CheckedSweep::add, &all), callbacks.of_runs};
  std::shared_ptr<ResultFolder> folder;
  if (const std::optional<std::filesystem::path>& directory = all.directory()) {
    folder = std::make_shared<ResultFolder>(*directory, std::vector<std::filesystem::path>{}, ranks);
    told.of_runs.on_abort = [&](const std::function<void()>& of_runs) {
      if (!callbacks.of_runs.on_abort) return;
      callbacks.of_runs.on_abort([of_runs, weak = std::weak_ptr(folder)] {
        of_runs();
        if (const std::shared_ptr<ResultFolder> own = weak.lock()) own->discard();
      });
    };
    told.of_runs.on_abort([] {});
    folder->open(record.files, 0);
  }
  run_in_turn(all.begin(), told, ranks.by_itself());
  SweepOutcome outcome = all.conclude();
  if (folder) write_table_and_report(input, *folder, record, ranks, outcome);
  return outcome;
}

SweepOutcome check_sweep(const ConfigInput& input, const SweepCallbacks& callbacks,
                         const Communicator& ranks) {
  CheckedSweep all(input, callbacks, ranks);
  for (const std::size_t number : all.begin()) {
    std::optional<Plan> plan;
    RunRow row;
    try {
      plan = check(all.input_of(number), {}, ranks.by_itself());
      std::ranges::transform(plan->survey.warnings, std::back_inserter(row.warnings), as_utf8);
    } catch (const std::exception&) {
      row = row_of_error(std::current_exception());
    }
    if (plan && callbacks.of_runs.planned) callbacks.of_runs.planned(*plan);
    all.add(number, std::move(row));
  }
  return all.conclude();
}

}  // namespace feconv
