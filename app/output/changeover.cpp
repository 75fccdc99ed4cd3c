#include "app/output/changeover.hpp"

#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "app/output/result_files.hpp"

namespace feconv {
namespace {

namespace fs = std::filesystem;

constexpr const char* complete_folder = ".feconv-complete";
constexpr const char* incoming_folder = ".feconv-incoming";

bool is_taken(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

fs::path numbered_folder(const fs::path& folder, long number) {
  return folder / earlier_folder / std::to_string(number);
}

/// 0 if earlier/ holds no number.
long last_number(const fs::path& folder) {
  constexpr std::size_t most_digits = 15;
  long last = 0;
  if (!fs::is_directory(folder / earlier_folder)) return last;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / earlier_folder)) {
    const std::string name = entry.path().filename();
    if (name.size() <= most_digits && name.find_first_not_of("0123456789") == std::string::npos)
      last = std::max(last, std::stol(name));
  }
  return last;
}

fs::path make_earlier_folder(const fs::path& folder) {
  fs::path earlier = next_earlier_folder(folder);
  fs::create_directories(earlier);
  sync_to_disk(earlier.parent_path());
  return earlier;
}

void rename_within(const fs::path& folder, const char* from, const char* to) {
  sync_to_disk(folder);
  fs::rename(folder / from, folder / to);
  sync_to_disk(folder);
}

/// Gives a file a second name. False where the file system has no hard links, as FAT has not.
bool add_link(const fs::path& file, const fs::path& name) {
  std::error_code error;
  fs::create_hard_link(file, name, error);
  return !error;
}

/// Step 2. Without hard links the files are moved, and the new set is the whole one meanwhile.
void set_aside(const fs::path& folder, const std::vector<std::string>& names, const fs::path& earlier) {
  for (const std::string& name : shared_pieces(folder)) {
    if (!is_taken(earlier / name) && !add_link(folder / name, earlier / name))
      fs::copy_file(folder / name, earlier / name);
  }
  for (const std::string& name : std::vector(names.rbegin(), names.rend())) {
    if (!is_taken(earlier / name) && !add_link(folder / name, earlier / name))
      fs::rename(folder / name, earlier / name);
  }
  sync_to_disk(earlier);
  for (const std::string& name : names) fs::remove(folder / name);
}

/// Step 3.
void move_in(const fs::path& folder) {
  const fs::path incoming = folder / incoming_folder;
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(incoming))
    names.push_back(entry.path().filename());
  if (std::ranges::any_of(names, [&](const std::string& name) { return is_taken(folder / name); })) {
    // Something else has written to the folder since the kill.
    fs::rename(incoming, make_earlier_folder(folder));
    return;
  }
  for (const std::string& name : names) {
    if (name != summary_file) fs::rename(incoming / name, folder / name);
  }
  sync_to_disk(folder);
  if (is_taken(incoming / summary_file)) fs::rename(incoming / summary_file, folder / summary_file);
  sync_to_disk(folder);
  fs::remove(incoming);
}

/// The folder that step 2 was filling, unless it has since gone or holds other files under these names.
fs::path interrupted_folder(const fs::path& folder, const std::vector<std::string>& names) {
  fs::path last = numbered_folder(folder, last_number(folder));
  const auto differs = [&](const std::string& name) {
    return is_taken(last / name) && !fs::equivalent(last / name, folder / name);
  };
  return fs::is_directory(last) && std::ranges::none_of(names, differs) ? last : make_earlier_folder(folder);
}

}  // namespace

fs::path next_earlier_folder(const fs::path& folder) {
  const long number = last_number(folder);
  fs::path last = numbered_folder(folder, number);
  // A kill just before step 1 leaves an empty one.
  return fs::is_directory(fs::symlink_status(last)) && fs::is_empty(last)
             ? last
             : numbered_folder(folder, number + 1);
}

std::optional<fs::path> change_over(const fs::path& folder) {
  const std::vector<std::string> names = movable_results(folder);
  std::optional<fs::path> earlier;
  if (!names.empty()) earlier = make_earlier_folder(folder);
  sync_to_disk(folder / staging_folder);
  rename_within(folder, staging_folder, earlier ? complete_folder : incoming_folder);
  if (earlier) {
    set_aside(folder, names, *earlier);
    rename_within(folder, complete_folder, incoming_folder);
  }
  move_in(folder);
  return earlier;
}

bool resume_changeover(const fs::path& folder) {
  if (is_taken(folder / complete_folder)) {
    const std::vector<std::string> names = movable_results(folder);
    if (!names.empty()) set_aside(folder, names, interrupted_folder(folder, names));
    rename_within(folder, complete_folder, incoming_folder);
  }
  if (!is_taken(folder / incoming_folder)) return false;
  move_in(folder);
  return true;
}

void delete_superseded(const fs::path& folder, const fs::path& earlier) {
  // So that a kill leaves no half of a set in earlier/.
  fs::rename(earlier, folder / staging_folder);
  fs::remove_all(folder / staging_folder);
  // rmdir removes a folder only if it is empty.
  rmdir(earlier.parent_path().c_str());
}

}  // namespace feconv
