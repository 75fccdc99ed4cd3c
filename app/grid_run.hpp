// A config on one grid of voxels: its image, its solve, and its files until they are committed. A run has one
// such grid, or one for each level on the way to an accuracy.
#pragma once

#include <functional>
#include <optional>

#include "app/output/result_writer.hpp"
#include "app/run.hpp"
#include "kernels/runtime/stopwatch.hpp"
#include "solver/analyses/coarsening_error.hpp"

namespace feconv {

/// All ranks call its functions. If it ends before `finish`, the output folder stays as it was.
class GridRun {
 public:
  /// Obtains the image, with `factor` times the config's voxels along each edge. `input` must outlast it.
  GridRun(const ConfigInput& input, Config config, Index factor, std::optional<Image> given,
          const Communicator& ranks);
  GridRun(const GridRun&) = delete;
  GridRun& operator=(const GridRun&) = delete;

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] Index resolving_factor() const { return loaded_.resolving_factor; }
  [[nodiscard]] double read_seconds() const { return read_seconds_; }

  /// Completes the plan, and solves nothing.
  void check();

  /// Calls `make_way` once nothing is known to be in the way, just before it takes the output folder.
  Result solve(Problem problem, const RunCallbacks& callbacks, const std::function<void()>& make_way = {});

  /// Writes the report and the summary of a result on this grid, and commits the files. `clock` is the run's.
  Outcome finish(Result result, double read_seconds, const Stopwatch& clock);

 private:
  void adopt(const Survey& survey);
  [[nodiscard]] std::string report_page(const Outcome& outcome) const;

  const ConfigInput& input_;
  Plan plan_;
  LoadedImage loaded_;
  /// Those of the config and the image.
  std::vector<std::string> input_warnings_;
  std::optional<analyses::CoarseningCheck> coarsening_;
  double read_seconds_ = 0;
  std::optional<ResultWriter> writer_;
};

}  // namespace feconv
