// How a new set of results takes the place of the old one in a folder. No system call swaps several files at
// once, so the steps are ordered to leave a whole set after each, and a later run can take up the rest:
//
//   1. The new set, synced, is renamed from .feconv-partial to .feconv-complete.
//   2. The old files are linked into earlier/N, and only then removed from the folder.
//   3. The new set is renamed to .feconv-incoming, and its files are moved into the folder.
//
// A summary arrives last and leaves first, so it never stands beside the files of another run.
#pragma once

#include <filesystem>
#include <optional>

namespace feconv {

inline constexpr const char* staging_folder = ".feconv-partial";
inline constexpr const char* earlier_folder = "earlier";

// These throw filesystem_error or ResourceError. Those that change the folder need its lock.

/// Where `change_over` would put the folder's results.
std::filesystem::path next_earlier_folder(const std::filesystem::path& folder);

/// Puts the staged files, which must be synced, in place of the folder's results. Returns where those now
/// are, if there were any.
std::optional<std::filesystem::path> change_over(const std::filesystem::path& folder);

/// Takes the steps that a killed run left undone. Returns whether there were any.
bool resume_changeover(const std::filesystem::path& folder);

/// Deletes the results that `change_over` has just moved to `earlier`.
void delete_superseded(const std::filesystem::path& folder, const std::filesystem::path& earlier);

}  // namespace feconv
