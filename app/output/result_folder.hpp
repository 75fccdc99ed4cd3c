// The output folder. Files are staged in a hidden folder inside it, and are committed by renaming them.
#pragma once

#include <dirent.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "app/output/provenance.hpp"
#include "kernels/distributed/communicator.hpp"

namespace feconv {

/// All ranks call `open` and `commit`. The first does the work, but any may discard what is staged.
class ResultFolder {
 public:
  /// Touches nothing yet. `inputs` are files that the run reads, and so must not replace.
  ResultFolder(std::filesystem::path directory, std::vector<std::filesystem::path> inputs,
               Communicator ranks = {});
  ~ResultFolder();
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;

  /// Changes nothing. Throws InputError if a file that must stay is in the way of these, and ResourceError if
  /// there is no room or no permission.
  void check(const std::vector<std::string>& names, double bytes) const;

  /// Checks as `check` does, creates the folder, locks it against other runs, and finishes the changeover of
  /// a run that was killed.
  void open(const std::vector<std::string>& names, double bytes);

  /// Where to write the files.
  [[nodiscard]] const std::filesystem::path& staging() const { return staging_; }

  /// What the user must hear of the folder's earlier results, if `run` is committed. Only the first rank
  /// knows.
  [[nodiscard]] std::vector<std::string> notices(const RunRecord& run);

  /// Puts the staged files in place of any earlier results, which are deleted if `run` supersedes them, and
  /// else kept in earlier/N. Each rank must have synced its own pieces.
  void commit(const RunRecord& run);

  /// Removes what was not committed, and the folders made for it. Any thread may call it.
  void discard() noexcept;

 private:
  struct CloseFolder {
    void operator()(DIR* folder) const { closedir(folder); }
  };

  /// Runs a step under the mutex, so that `discard` cannot interrupt it.
  void exclusively(const std::function<void()>& step);
  void create_and_lock();
  void join(int created);
  void require_nothing_in_the_way(const std::vector<std::string>& names) const;

  std::filesystem::path directory_;
  std::filesystem::path staging_;
  std::vector<std::filesystem::path> inputs_;
  Communicator ranks_;
  /// How many of the innermost folders of `directory_` were made for this run.
  int created_ = 0;
  std::unique_ptr<DIR, CloseFolder> lock_;
  /// Whether what is staged is this run's.
  bool staged_ = false;
  bool resumed_ = false;
  /// Only the first rank has it, once the folder is open.
  std::unique_ptr<EarlierSummary> earlier_;
  std::mutex mutex_;
  bool ended_ = false;
};

}  // namespace feconv
