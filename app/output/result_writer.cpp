#include "app/output/result_writer.hpp"

#include <omp.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "app/output/chunks.hpp"
#include "app/output/hdf5_writer.hpp"
#include "app/output/result_files.hpp"
#include "app/output/vti_writer.hpp"
#include "kernels/runtime/host_memory.hpp"

namespace feconv {

OutputSize output_size(const Image& image, const Partition& partition, const Config& config,
                       const Survey& survey) {
  constexpr double summary_and_report_bytes = 300e3;
  const auto fields = static_cast<double>(survey.case_field_bytes);
  const auto voxels = static_cast<double>(product(partition.size));
  // Each voxel has its value, and a byte that says whether it is solid.
  const double labels =
      voxels * std::visit([](const auto& values) { return sizeof(values[0]) + 1.0; }, image.values);
  const auto count = static_cast<double>(survey.case_names.size());
  const double vti = fields > 0 ? count * (fields + labels) : 0;
  const double hdf5 = config.hdf5 ? count * fields + labels : 0;
  // The last slab is the largest.
  const Index layers = partition.size[2];
  const double share =
      static_cast<double>(partition.ranks.slab_of(partition.ranks.count() - 1, layers).layers()) /
      static_cast<double>(layers);
  const bool doubles = config.problem.solver.precision == Precision::double_precision;
  const SlabArray widest{.value_bytes = doubles ? sizeof(double) : sizeof(float), .components = 6};
  const auto compressing = static_cast<double>(config.hdf5 ? funnel_bytes(widest, partition) : 0);
  return {.disk_bytes = vti + hdf5 + summary_and_report_bytes,
          .host_bytes = compressing + (fields > 0 ? share * (voxels + (count > 1 ? fields : 0)) : 0)};
}

ResultWriter::ResultWriter(const std::filesystem::path& directory, const Image& image,
                           const Partition& partition, const Config& config)
    : image_(image),
      partition_(partition),
      config_(config),
      folder_(std::make_shared<ResultFolder>(directory, std::vector{config.mesh.file, config.mesh.mask},
                                             partition.ranks)) {}

std::function<void()> ResultWriter::aborter() const {
  return [weak = std::weak_ptr(folder_)] {
    if (const std::shared_ptr<ResultFolder> folder = weak.lock()) folder->discard();
  };
}

std::vector<std::string> ResultWriter::file_names(const Survey& survey) const {
  std::vector<std::string> names;
  if (survey.case_field_bytes > 0) {
    for (const std::string& name : survey.case_names) {
      std::ranges::move(vtk_files(name, partition_.ranks.count()), std::back_inserter(names));
    }
  }
  if (config_.hdf5) names.emplace_back(hdf5_file);
  names.insert(names.end(), {report_file, summary_file});
  return names;
}

std::optional<std::string> ResultWriter::find_obstacle(const Survey& survey) const {
  try {
    folder_->check(file_names(survey), output_size(image_, partition_, config_, survey).disk_bytes);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return std::nullopt;
}

void ResultWriter::open(const Survey& survey) {
  overlap_ = survey.host_bytes <= available_host_bytes(partition_.ranks.info().count_on_machine);
  has_void_ = survey.solid_voxels < product(partition_.size);
  names_ = file_names(survey);
  folder_->open(names_, output_size(image_, partition_, config_, survey).disk_bytes);
  if (config_.hdf5) create_hdf5_result(folder_->staging() / hdf5_file, image_, partition_);
}

void ResultWriter::add_to_hdf5(const CaseFields& fields) {
  if (!config_.hdf5) return;
  add_hdf5_case(folder_->staging() / hdf5_file, partition_, fields, !std::exchange(hdf5_has_solid_, true));
}

void ResultWriter::wait() {
  if (pending_.valid()) pending_.get();
}

void ResultWriter::write(CaseFields fields) {
  wait();
  // With several ranks, writing HDF5 takes MPI calls, which only the main thread may make.
  if (!partition_.ranks.alone()) add_to_hdf5(fields);
  const auto work = [this, threads = omp_get_max_threads()](CaseFields solved) {
    omp_set_num_threads(threads);  // A new thread does not inherit it.
    if (partition_.ranks.alone()) add_to_hdf5(solved);
    const std::string own = vtk_files(solved.name, partition_.ranks.count())[partition_.ranks.rank()];
    write_vtk(folder_->staging(), image_, partition_, std::move(solved), has_void_);
    // Only the machine that wrote a file can sync it, and here that overlaps the next solve.
    sync_to_disk(folder_->staging() / own);
  };
  pending_ = std::async(std::launch::async, work, std::move(fields));
  if (!overlap_) wait();
}

void ResultWriter::write_report(const std::string& page) {
  if (partition_.ranks.first()) write_text_file(folder_->staging() / report_file, page);
  wait();
}

RunRecord ResultWriter::record(const Provenance& provenance, const Result& result) const {
  RunRecord run{.provenance = provenance,
                .converged = result.converged,
                .failed_validation = result.validation && !result.validation->passed,
                .fields = config_.field_names,
                .files = names_};
  for (const CaseResult& solved : result.cases) run.cases.push_back(solved.name);
  return run;
}

std::vector<std::string> ResultWriter::notices(const Provenance& provenance, const Result& result) const {
  return folder_->notices(record(provenance, result));
}

std::vector<std::string> ResultWriter::finish(const Provenance& provenance, const Result& result,
                                              const std::string& summary) {
  if (partition_.ranks.first()) {
    if (config_.hdf5) add_hdf5_summary(folder_->staging() / hdf5_file, summary);
    write_text_file(folder_->staging() / summary_file, summary);
  }
  folder_->commit(record(provenance, result));
  std::vector<std::string> names = names_;
  std::erase_if(names, is_piece_file);
  return names;
}

}  // namespace feconv
