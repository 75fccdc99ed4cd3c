// A whole run, from the text of a config to the summary and the result files. Nothing here prints or exits.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/config/config.hpp"
#include "app/output/provenance.hpp"
#include "meshes/source.hpp"
#include "solver/materials/image_values.hpp"
#include "solver/solve.hpp"

namespace feconv {

struct ImageInfo {
  Index3 size{};
  Vector3 spacing{};
  Vector3 origin{};
  Matrix3 direction = upright;
  std::string unit{};
  SpacingSource spacing_source = SpacingSource::none;
  PreparationRecord record{};
};

/// "the scanner's x is this image's y, ...", by the nearest axes. Empty where each is the image's axis of
/// that name.
std::string describe_exchanged_axes(const Matrix3& direction);

/// What is known before anything is solved.
struct Plan {
  Config config{};
  /// The whole image.
  ImageInfo image{};
  int ranks = 1;
  /// Its host_bytes are the whole process's, and its warnings include the config's and the image's.
  Survey survey{};
  /// At most: compression is not counted.
  double disk_bytes = 0;
  /// In place of a survey, where a checked config has no materials yet.
  std::optional<ValueListing> values{};
  /// The names of the files that a check has written the prepared image to.
  std::vector<std::string> prepared_files{};
};

/// Files are written while later cases are solved, so `write` is only the time that the run waited for them.
struct Timing {
  double read = 0;
  double write = 0;
  double total = 0;
};

struct Outcome {
  Plan plan{};
  Result result{};
  Timing seconds{};
  /// This and the result's peak are those of the rank that took most.
  std::size_t peak_host_bytes = 0;
  /// Empty unless files are written.
  Provenance provenance{};
  /// The text of summary.json.
  std::string summary{};
  /// The names of the files written to Config::directory.
  std::vector<std::string> files{};
};

/// Each may be empty. Each is called on the caller's thread, and may throw to end the run.
struct RunCallbacks {
  /// Once the input has passed every check, before anything is solved. On the way to an accuracy it comes for
  /// each level, whose fields then take the place of those before.
  std::function<void(const Plan&)> planned{};
  std::function<void(const Progress&)> progress{};
  /// A copy of the argument shares the arrays, and they stay as they are.
  std::function<void(const CaseFields&)> fields{};
  /// Hands over a function that any thread may call at any time, just before it ends the process, to remove
  /// the unfinished files.
  std::function<void(std::function<void()>)> on_abort{};
  /// As Callbacks::stop. The files are then written as usual.
  std::function<bool()> stop{};
};

class GridRun;

/// A run in its three stages, which a sweep overlaps with those of other runs. Each may be on another thread.
/// All ranks take them in turn, and several take no `image`. If one throws, the caller must end the others.
///
/// They throw InputError or ResourceError, and then have lost nothing that the output folder held. A case
/// that does not converge is reported in the result.
class Run {
 public:
  /// Reads the config, and its image or, if there is one, `image`. The GPU's driver starts meanwhile.
  Run(ConfigInput input, std::optional<Image> image, const Communicator& ranks);
  ~Run();
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// Before it is solved: the text of the summary, if the output folder has all the results of this very run.
  [[nodiscard]] std::optional<std::string> finished_summary() const;
  void solve(const RunCallbacks& callbacks);
  /// Writes the report and the summary, and commits the files.
  Outcome finish();

 private:
  void solve_to_accuracy(double accuracy, const RunCallbacks& callbacks);

  ConfigInput input_;
  Communicator ranks_;
  std::future<bool> driver_;
  /// These two are kept only for the further levels on the way to an accuracy.
  Config config_;
  std::optional<Image> image_;
  /// The one that is to be solved, and then the finest that was.
  std::unique_ptr<GridRun> grid_;
  std::string fingerprint_;
  Result result_;
  Timing seconds_;
};

/// All three stages.
Outcome run(const ConfigInput& input, std::optional<Image> image = {}, const RunCallbacks& callbacks = {},
            const Communicator& ranks = {});

/// Checks the input as `run` does, but solves nothing. It writes only the prepared image, if `prepared` names
/// a file, and does that before it checks the analysis.
Plan check(const ConfigInput& input, std::optional<Image> image = {}, const Communicator& ranks = {},
           const std::filesystem::path& prepared = {});

}  // namespace feconv
