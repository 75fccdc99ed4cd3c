// Writes a run's files. The end of each goes to the disk while the next case is solved.
#pragma once

#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/config/config.hpp"
#include "app/output/result_folder.hpp"
#include "app/output/vti_writer.hpp"
#include "meshes/voxels/partition.hpp"
#include "solver/result.hpp"

namespace feconv {

struct OutputSize {
  double disk_bytes = 0;
  /// What a rank's writer holds beside the solver's memory.
  double host_bytes = 0;
};

OutputSize output_size(const Image& image, const Partition& partition, const Config& config,
                       const Survey& survey);

/// The files of a run with these cases, that has done up to so many load steps.
std::vector<std::string> result_names(const LoadedImage& loaded, const Config& config,
                                      const std::vector<std::string>& cases,
                                      std::size_t steps_done = LoadSteps::most);

/// All ranks call `open` and what follows it, in that order. Unless `finish` is reached, the folder stays as
/// it was.
class ResultWriter {
 public:
  /// The image and the config must outlast it.
  ResultWriter(const std::filesystem::path& directory, const LoadedImage& loaded, const Config& config);

  /// See RunCallbacks::on_abort.
  [[nodiscard]] std::function<void()> aborter() const;

  /// Why `open` would fail, if that can be told without writing.
  [[nodiscard]] std::optional<std::string> find_obstacle(const Survey& survey) const;

  /// The survey's host_bytes_to_come include those of output_size.
  void open(const Survey& survey);
  /// Returns once the case before is on the disk, and this one is on its way.
  void write(const FieldStream& fields);
  /// Also writes a test's slices and a load's curve. Returns once the fields are written too.
  void write_report(const std::string& page, const Result& result);
  /// The names of all the files, once the report is written.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// What the user must hear of the files, and of what `finish` will do to the folder's earlier results.
  [[nodiscard]] std::vector<std::string> notices(const Provenance& provenance, const Result& result) const;
  void finish(const Provenance& provenance, const Result& result, const std::string& summary);

 private:
  [[nodiscard]] RunRecord record(const Provenance& provenance, const Result& result) const;

  void wait_until_pending(std::size_t count);

  const LoadedImage& loaded_;
  const Image& image_;
  const Partition& partition_;
  const Config& config_;
  std::shared_ptr<ResultFolder> folder_;
  std::vector<std::string> names_;
  VtkOptions vtk_;
  std::size_t cases_left_ = 0;
  /// What ParaView opens for each load step that was written.
  std::vector<std::string> step_files_;
  bool has_void_ = false;
  bool hdf5_has_solid_ = false;
  std::size_t most_pending_ = 1;
  /// The cases that wait for the disk. Last, so that their threads end before the folder is discarded.
  std::deque<std::future<void>> pending_;
};

}  // namespace feconv
