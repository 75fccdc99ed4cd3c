#include "app/output/result_folder.hpp"

#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <utility>

#include "app/output/hdf5_writer.hpp"
#include "kernels/errors.hpp"
#include "kernels/host_memory.hpp"

namespace feconv {
namespace {

namespace fs = std::filesystem;

/// Every name that a run may write, in the order of removal.
constexpr std::array result_names{summary_file, report_file, hdf5_file, "solution.vti", "load.vti", "xx.vti",
                                  "yy.vti",     "zz.vti",    "yz.vti",  "xz.vti",       "xy.vti"};

bool written_by_feconv(const fs::path& file) {
  if (!fs::is_regular_file(fs::symlink_status(file))) return false;
  if (file.filename() == hdf5_file) return is_hdf5_result(file);
  // As JSON, HTML and XML spell it. ParaView drops the attribute when a user saves the data again.
  constexpr std::array marks{R"("generator": "feconv )", R"(name="generator" content="feconv )",
                             R"( generator="feconv )"};
  std::string head(512, '\0');
  std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
  return std::ranges::any_of(marks, [&](const char* mark) { return head.find(mark) != std::string::npos; });
}

}  // namespace

void fail_to_write(const fs::path& file, int error) {
  throw ResourceError(fmt::format("cannot write {}: {}. Make room, or choose another folder with --output",
                                  file.string(), std::generic_category().message(error == 0 ? EIO : error)));
}

ResultFolder::ResultFolder(fs::path directory, std::vector<fs::path> inputs)
    : directory_(std::move(directory)),
      staging_(directory_ / ".feconv-partial"),
      inputs_(std::move(inputs)) {}

ResultFolder::~ResultFolder() { discard(); }

void ResultFolder::create_and_lock() {
  fs::path existing = directory_;
  for (; !fs::exists(fs::symlink_status(existing)); existing = existing.parent_path())
    created_.push_back(existing);
  if (!fs::is_directory(existing)) {
    throw InputError(
        fmt::format("cannot write results to {}: {} is not a folder. Choose another with --output",
                    directory_.string(), existing.string()));
  }
  fs::create_directories(directory_);
  std::unique_ptr<DIR, CloseFolder> folder(opendir(directory_.c_str()));
  if (!folder) throw fs::filesystem_error("opendir", {errno, std::generic_category()});
  // Some cluster file systems have no locks. That is no reason to refuse them.
  if (flock(dirfd(folder.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(
        fmt::format("another run is writing to {}. Wait for it, or choose another folder with --output",
                    directory_.string()));
  }
  lock_ = std::move(folder);
}

std::vector<fs::path> ResultFolder::earlier_results() const {
  std::vector<fs::path> files;
  for (const char* name : result_names) {
    const fs::path file = directory_ / name;
    if (!fs::exists(fs::symlink_status(file))) continue;
    const bool ours = written_by_feconv(file);
    if (!ours && std::ranges::count(names_, name) == 0) continue;
    std::error_code absent;
    if (!ours || std::ranges::any_of(
                     inputs_, [&](const fs::path& input) { return fs::equivalent(input, file, absent); })) {
      throw InputError(
          fmt::format("{} would be replaced, but {}. Move it, or choose another folder with --output",
                      file.string(), ours ? "it is this run's input" : "feconv did not write it"));
    }
    files.push_back(file);
  }
  return files;
}

void ResultFolder::open(std::vector<std::string> names, double bytes) {
  const std::scoped_lock guard(mutex_);
  if (discarded_) throw Interrupted();
  names_ = std::move(names);
  try {
    create_and_lock();
    std::ignore = earlier_results();
    fs::remove_all(staging_);  // Left by a run that was killed.
    fs::create_directory(staging_);
    const auto available = static_cast<double>(fs::space(directory_).available);
    if (bytes > available) {
      throw ResourceError(fmt::format(
          "the results need {} of disk, and {} has {} free. Ask for fewer output.fields, or use --output",
          format_bytes(bytes), directory_.string(), format_bytes(available)));
    }
  } catch (const fs::filesystem_error& error) {
    throw ResourceError(fmt::format("cannot write to the folder {}: {}. Choose another with --output",
                                    directory_.string(), error.code().message()));
  }
}

fs::path ResultFolder::staged(std::string_view name) const { return staging_ / name; }

std::vector<std::string> ResultFolder::commit() {
  const std::scoped_lock guard(mutex_);
  if (discarded_) throw Interrupted();
  std::stable_partition(names_.begin(), names_.end(),
                        [](const std::string& name) { return name != summary_file; });
  try {
    for (const fs::path& file : earlier_results()) fs::remove(file);
    for (const std::string& name : names_) fs::rename(staged(name), directory_ / name);
  } catch (const fs::filesystem_error& error) {
    fail_to_write(error.path1(), error.code().value());
  }
  return names_;
}

void ResultFolder::discard() noexcept {
  const std::scoped_lock guard(mutex_);
  if (std::exchange(discarded_, true)) return;
  std::error_code error;
  // The writer's thread may add a file meanwhile.
  while (lock_ && fs::remove_all(staging_, error) != 0 && error == std::errc::directory_not_empty) {
  }
  for (const fs::path& folder : created_) rmdir(folder.c_str());  // Only an empty one goes.
  lock_.reset();
}

}  // namespace feconv
