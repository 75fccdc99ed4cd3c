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
  /// Empty unless files are to be written.
  [[nodiscard]] const Provenance& provenance() const { return provenance_; }

  /// As Run::finished_summary.
  [[nodiscard]] std::optional<std::string> finished_summary() const;

  void write_prepared(const std::filesystem::path& file);

  /// Completes the plan, and solves nothing.
  void check();

  /// Calls `make_way` once nothing is known to be in the way, just before it takes the output folder.
  Result solve(Problem problem, const RunCallbacks& callbacks, const std::function<void()>& make_way = {});

  /// Writes the report and the summary of a result on this grid, and commits the files. `seconds` are the
  /// run's so far, and `fingerprint` is that of its first grid.
  Outcome finish(Result result, const Timing& seconds, const std::string& fingerprint);

 private:
  /// The problem with its displacements in files laid on this grid.
  [[nodiscard]] Problem with_displacements(Problem problem) const;
  void adopt(const Survey& survey);
  [[nodiscard]] std::string report_page(const Outcome& outcome) const;

  const ConfigInput& input_;
  Plan plan_;
  LoadedImage loaded_;
  /// Those of the config and the image.
  std::vector<std::string> input_warnings_;
  std::optional<analyses::CoarseningCheck> coarsening_;
  /// One for each of Config::displacement_files.
  std::vector<VectorField> displacements_;
  Provenance provenance_;
  std::optional<ResultWriter> writer_;
};

}  // namespace feconv
