// The names of a run's files, and how a later run recognises them as feconv's.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace feconv {

inline constexpr const char* summary_file = "summary.json";
inline constexpr const char* report_file = "report.html";
inline constexpr const char* hdf5_file = "results.h5";
inline constexpr const char* slices_file = "slices.csv";
inline constexpr const char* curve_file = "curve.csv";
inline constexpr const char* table_file = "table.csv";

bool is_result_name(const std::string& name);
bool written_by_feconv(const std::filesystem::path& file);

/// One rank's file of a .pvti, which VTK calls a piece. A user would not give a copy a name such as
/// xx.piece-0-of-4.vti.
std::string piece_file(const std::string& case_name, int rank, int ranks);
bool is_piece_file(const std::string& name);
/// Whether it holds the fields of a load step, or a piece of them.
bool is_step_file(const std::string& name);

struct EarlierFile {
  std::filesystem::path path{};
  /// Why it must stay. Empty if a run may move it.
  std::string protection{};
};

/// The files in a folder that have the name of a result, the summary first.
std::vector<EarlierFile> earlier_files(const std::filesystem::path& folder);

/// The names of those that a run may move, in the same order.
std::vector<std::string> movable_results(const std::filesystem::path& folder);

/// The pieces of a movable .pvti that must also stay, for a copy of it under another name.
std::vector<std::string> shared_pieces(const std::filesystem::path& folder);

/// Throws the ResourceError for a write that failed with this errno.
[[noreturn]] void fail_to_write(const std::filesystem::path& file, int error);

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
/// Closes without a check. Code that has written through it releases it, and checks the closing itself.
using OpenFile = std::unique_ptr<std::FILE, CloseFile>;

void write_text_file(const std::filesystem::path& file, const std::string& text);

/// Returns once a file's bytes, or the names in a folder, would outlast a power cut.
void sync_to_disk(const std::filesystem::path& path);

}  // namespace feconv
