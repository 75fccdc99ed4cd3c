#include "app/output/result_folder.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "app/output/changeover.hpp"
#include "app/output/result_files.hpp"
#include "kernels/errors.hpp"
#include "kernels/runtime/host_memory.hpp"

namespace feconv {
namespace {

namespace fs = std::filesystem;

struct ExistingFolder {
  fs::path path;
  /// How many levels above the one asked for.
  int missing = 0;
};

ExistingFolder nearest_existing(const fs::path& directory) {
  ExistingFolder existing{directory};
  for (; !fs::exists(fs::symlink_status(existing.path)); ++existing.missing) {
    existing.path = existing.path.parent_path();
  }
  if (!fs::is_directory(existing.path)) {
    throw InputError(
        fmt::format("cannot write results to {}: {} is not a folder. Choose another with --output",
                    directory.string(), existing.path.string()));
  }
  return existing;
}

[[noreturn]] void fail_in_folder(const fs::path& directory, const std::error_code& error) {
  throw ResourceError(fmt::format("cannot write to the folder {}: {}. Choose another with --output",
                                  directory.string(), error.message()));
}

}  // namespace

ResultFolder::ResultFolder(fs::path directory, std::vector<fs::path> inputs, Communicator ranks)
    : directory_(std::move(directory)),
      staging_(directory_ / staging_folder),
      inputs_(std::move(inputs)),
      ranks_(std::move(ranks)) {}

ResultFolder::~ResultFolder() { discard(); }

void ResultFolder::exclusively(const std::function<void()>& step) {
  try {
    const std::scoped_lock guard(mutex_);
    if (ended_) throw Interrupted();
    step();
  } catch (const fs::filesystem_error& error) {
    fail_in_folder(directory_, error.code());
  } catch (...) {
    throw;  // This frees the mutex for `discard`, even if no caller catches.
  }
}

void ResultFolder::create_and_lock() {
  created_ = nearest_existing(directory_).missing;
  fs::create_directories(directory_);
  std::unique_ptr<DIR, CloseFolder> folder(opendir(directory_.c_str()));
  if (!folder) fail_in_folder(directory_, {errno, std::generic_category()});
  // Some cluster file systems have no locks. That is no reason to refuse them.
  if (flock(dirfd(folder.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(
        fmt::format("another run is writing to {}. Wait for it, or choose another folder with --output",
                    directory_.string()));
  }
  lock_ = std::move(folder);
  staged_ = true;
  fs::remove_all(staging_);  // Left by a run that was killed.
  resumed_ = resume_changeover(directory_);
  fs::create_directory(staging_);
}

void ResultFolder::join(int created) {
  if (!fs::is_directory(staging_)) {
    throw ResourceError(fmt::format(
        "the folder {} is not on a file system that all ranks share. Choose another with --output",
        directory_.string()));
  }
  created_ = created;
  staged_ = true;
}

void ResultFolder::require_nothing_in_the_way(const std::vector<std::string>& names) const {
  for (const auto& [file, protection] : earlier_files(directory_)) {
    if (!protection.empty() && std::ranges::count(names, file.filename().string()) == 0) continue;
    const auto is_file = [&file = file](const fs::path& input) {
      std::error_code absent;
      return fs::equivalent(input, file, absent);
    };
    if (!protection.empty() || std::ranges::any_of(inputs_, is_file)) {
      throw InputError(
          fmt::format("{} would be replaced, but {}. Move it, or choose another folder with --output",
                      file.string(), protection.empty() ? "it is this run's input" : protection));
    }
  }
  const fs::path earlier = directory_ / earlier_folder;
  const fs::file_status status = fs::symlink_status(earlier);
  if (!fs::exists(status) || movable_results(directory_).empty()) return;
  if (!fs::is_directory(status)) {
    throw InputError(
        fmt::format("{} is where earlier results are kept, but it is a file or a link. Move it, or "
                    "choose another folder with --output",
                    earlier.string()));
  }
  if (access(earlier.c_str(), W_OK) != 0) fail_in_folder(earlier, {errno, std::generic_category()});
}

void ResultFolder::check(const std::vector<std::string>& names, double bytes) const {
  // The next run would not know such a file for a result, and so would neither keep nor replace it.
  if (const auto stray = std::ranges::find_if_not(names, is_result_name); stray != names.end())
    throw std::logic_error(fmt::format("{} is missing from the names of results", *stray));
  try {
    const auto [existing, missing] = nearest_existing(directory_);
    if (access(existing.c_str(), W_OK) != 0) fail_in_folder(directory_, {errno, std::generic_category()});
    if (missing == 0) require_nothing_in_the_way(names);
    const auto available = static_cast<double>(fs::space(existing).available);
    if (bytes > available) {
      throw ResourceError(fmt::format(
          "the results need {} of disk, and {} has {} free. Ask for fewer output.fields, or use --output",
          format_bytes(bytes), directory_.string(), format_bytes(available)));
    }
  } catch (const fs::filesystem_error& error) {
    fail_in_folder(directory_, error.code());
  }
}

void ResultFolder::open(const std::vector<std::string>& names, double bytes) {
  // No rank may still be able to fail while the folders are made: it would not know which of them to remove.
  ranks_.wait_for_all();
  if (ranks_.first()) {
    exclusively([&] {
      create_and_lock();
      check(names, bytes);
      earlier_ = std::make_unique<EarlierSummary>(directory_);
    });
  }
  const int created = ranks_.max(created_);
  exclusively([&] { join(created); });
}

std::vector<std::string> ResultFolder::notices(const RunRecord& run) {
  std::vector<std::string> lines;
  if (!ranks_.first()) return lines;
  if (resumed_) {
    lines.push_back(
        fmt::format("A run into {} was killed while it moved its results into place, so this run "
                    "finished that first. Any results from before it are in {}/",
                    directory_.string(), earlier_folder));
  }
  exclusively([&] {
    const std::vector<std::string> files = movable_results(directory_);
    if (files.empty()) return;
    if (const std::optional<std::string> reason = earlier_->reason_to_keep(files, run)) {
      lines.push_back(fmt::format("The folder's earlier results were moved to {}, because {}",
                                  next_earlier_folder(directory_).string(), *reason));
    }
  });
  return lines;
}

void ResultFolder::commit(const RunRecord& run) {
  // No other rank may discard files while the first moves them.
  if (!ranks_.first()) exclusively([&] { ended_ = true; });
  ranks_.wait_for_all();
  if (!ranks_.first()) return;
  for (const std::string& name : run.files) sync_to_disk(staging_ / name);
  exclusively([&] {
    require_nothing_in_the_way(run.files);
    const bool superseded = !earlier_->reason_to_keep(movable_results(directory_), run);
    const std::optional<fs::path> earlier = change_over(directory_);
    if (earlier && superseded) delete_superseded(directory_, *earlier);
    // The name of a new folder is held by the one above it, which a user may be unable to read.
    fs::path above = directory_;
    for (int level = 0; level < created_; ++level) {
      above = above.parent_path();
      if (access(above.c_str(), R_OK) == 0) sync_to_disk(above);
    }
  });
}

void ResultFolder::discard() noexcept {
  const std::scoped_lock guard(mutex_);
  if (std::exchange(ended_, true)) return;
  std::error_code error;
  // Meanwhile a writer may add a file, or another rank remove one.
  while (staged_ && fs::remove_all(staging_, error) != 0 &&
         (error == std::errc::directory_not_empty || error == std::errc::no_such_file_or_directory)) {
  }
  // rmdir removes a folder only if it is empty.
  for (fs::path folder = directory_; created_-- > 0; folder = folder.parent_path()) rmdir(folder.c_str());
  lock_.reset();
}

}  // namespace feconv
