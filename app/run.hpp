// A whole run, from the text of a config to the summary and the result files. Nothing here prints or exits.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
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
  /// The names of the files written to Config::directory, but for the ranks' pieces.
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
};

/// Solves the config's image or, if there is one, `image`. Throws InputError or ResourceError, and then
/// has lost nothing that the output folder held. A case that does not converge is reported in the result.
/// All ranks call it, and several take no `image`. If one throws, the caller must end the others.
Outcome run(const ConfigInput& input, std::optional<Image> image = {}, const RunCallbacks& callbacks = {},
            const Communicator& ranks = {});

/// Checks the input as `run` does, but solves and writes nothing.
Plan check(const ConfigInput& input, std::optional<Image> image = {}, const Communicator& ranks = {});

}  // namespace feconv
