// The output folder. Files are written in a hidden folder inside it, and take their place by rename.
#pragma once

#include <dirent.h>

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace feconv {

inline constexpr const char* summary_file = "summary.json";
inline constexpr const char* report_file = "report.html";
inline constexpr const char* hdf5_file = "results.h5";

/// Throws the ResourceError for a write that failed with this errno.
[[noreturn]] void fail_to_write(const std::filesystem::path& file, int error);

class ResultFolder {
 public:
  /// Touches nothing yet. `inputs` are files that the run reads, and so must not replace.
  ResultFolder(std::filesystem::path directory, std::vector<std::filesystem::path> inputs);
  ~ResultFolder();
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;

  /// Makes sure that these files can be written, and keeps other runs out. Throws InputError if a file that
  /// feconv did not write is in the way, and ResourceError if there is no room or no permission.
  void open(std::vector<std::string> names, double bytes);

  /// Where to write one of the files.
  [[nodiscard]] std::filesystem::path staged(std::string_view name) const;

  /// Replaces the results of any earlier run, and returns the names. The old summary goes first and the new
  /// one comes last, so a summary never stands beside the files of another run.
  std::vector<std::string> commit();

  /// Removes what was not committed, and the folders made for it. Any thread may call it.
  void discard() noexcept;

 private:
  struct CloseFolder {
    void operator()(DIR* folder) const { closedir(folder); }
  };

  void create_and_lock();
  [[nodiscard]] std::vector<std::filesystem::path> earlier_results() const;

  std::filesystem::path directory_;
  std::filesystem::path staging_;
  std::vector<std::filesystem::path> inputs_;
  std::vector<std::string> names_;
  /// Innermost first.
  std::vector<std::filesystem::path> created_;
  std::unique_ptr<DIR, CloseFolder> lock_;
  std::mutex mutex_;
  bool discarded_ = false;
};

}  // namespace feconv
