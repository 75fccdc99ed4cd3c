// What a run was made from, and whether it supersedes the results that a folder holds.
#pragma once

#include <filesystem>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "app/config/config.hpp"
#include "meshes/source.hpp"

namespace feconv {

/// "crc32:1c291ca3".
std::string checksum_text(const std::string& text);

/// The summary records it, so that a later run can tell its own earlier results from others.
struct Provenance {
  /// The config's file with links resolved or, where there is no file, a checksum of the config as given.
  std::string config{};
  /// The image's file or folder with links resolved. Empty if it was generated or handed over.
  std::string image{};
  /// Of the prepared image, with its geometry, mask and directions. The same on any number of ranks.
  std::string image_checksum{};
  /// Of all that the results follow from: the version, the config in full, the image, and any displacements
  /// in files. Where they were written is no part of it.
  std::string fingerprint{};
};

/// `config` is as it was read, before the run has made its choices. Collective.
Provenance trace_provenance(const ConfigInput& input, const Config& config, const LoadedImage& loaded);

struct FinishedRun {
  /// The text of its summary.
  std::string summary{};
  std::vector<std::string> cases{};
};

/// The one whose summary the folder holds, if that has this fingerprint.
std::optional<FinishedRun> find_finished_run(const std::filesystem::path& folder,
                                             const std::string& fingerprint);

/// What a run offers in place of earlier results.
struct RunRecord {
  Provenance provenance{};
  bool conducts = false;
  bool converged = false;
  bool failed_validation = false;
  std::vector<std::string> cases{};
  std::vector<std::string> fields{};
  std::vector<std::string> files{};
  /// A sweep has only this and its files: the text of its table.
  std::optional<std::string> table{};
};

/// The summary of the results that a folder holds. One of many materials is large, so it is read on another
/// thread while the run goes on, and again only if the file changes.
class EarlierSummary {
 public:
  explicit EarlierSummary(const std::filesystem::path& folder);

  /// Why the results that are these files of the folder must be kept, to follow "because". No value if `run`
  /// supersedes them.
  [[nodiscard]] std::optional<std::string> reason_to_keep(const std::vector<std::string>& files,
                                                          const RunRecord& run) const;

 private:
  std::filesystem::path file_;
  std::filesystem::file_time_type written_;
  /// Its provenance, cases and fields, if it gives them.
  std::shared_future<std::optional<RunRecord>> record_;
};

}  // namespace feconv
