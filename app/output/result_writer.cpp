#include "app/output/result_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "app/output/chunks.hpp"
#include "app/output/csv.hpp"
#include "app/output/hdf5_writer.hpp"
#include "app/output/result_files.hpp"
#include "app/output/volume_writer.hpp"
#include "app/output/vti_header.hpp"
#include "app/output/vti_writer.hpp"
#include "app/output/vtk_tuples.hpp"
#include "kernels/runtime/host_memory.hpp"

namespace feconv {

namespace {

/// Values do not shrink, but zeros all but vanish. With less void than this, a disk is as fast as the codec.
bool compression_pays(const Partition& partition, const Survey& survey) {
  return 2 * survey.solid_voxels <= product(partition.size);
}

/// While more cases are to come, so much of one may wait for the disk.
std::size_t backlog_bytes(const Partition& partition, const Survey& survey) {
  constexpr std::size_t most = std::size_t{3} << 29;
  return survey.case_names.size() > 1 ? std::min(most, survey.nonzero_field_bytes / partition.ranks.count())
                                      : 0;
}

/// A small case is solved sooner than a disk confirms its file, so several may wait for that.
std::size_t cases_to_queue(const Survey& survey) {
  constexpr std::size_t room = std::size_t{1} << 27;
  return std::clamp<std::size_t>(room / (survey.case_field_bytes + 1), 1, 8);
}

/// How many load steps have files of their own, if all are done.
std::size_t written_steps(const Problem& problem) {
  const bool writes = problem.is_plastic() && problem.steps.with_fields && problem.fields != FieldChoice{};
  return writes ? problem.steps.factors.size() : 0;
}

std::string series_file(const Problem& problem) { return fmt::format("{}.pvd", problem.stepped_case()); }

std::string volume_file(const std::string& case_name, std::string_view field, VolumeFormat format) {
  return fmt::format("{}.{}{}", case_name, field, extension_of(format));
}

}  // namespace

OutputSize output_size(const Image& image, const Partition& partition, const Config& config,
                       const Survey& survey) {
  constexpr double summary_and_report_bytes = 300e3;
  // Neither codec takes zeros down to less than about this share.
  constexpr double share_of_zeros = 1.0 / 200;
  const auto plain = static_cast<double>(survey.case_field_bytes);
  const double compressed =
      std::min(plain, static_cast<double>(survey.nonzero_field_bytes) + share_of_zeros * plain);
  // Each voxel has its value, perhaps its region, and a byte that says whether it is solid.
  std::size_t voxel_bytes = 1;
  for (const SlabArray& array : image_arrays(image)) voxel_bytes += array.value_bytes;
  const auto labels = static_cast<double>(product(partition.size) * voxel_bytes);
  const auto count = static_cast<double>(survey.case_names.size());
  const double vti = plain > 0 ? (count + static_cast<double>(written_steps(config.problem))) *
                                     ((compression_pays(partition, survey) ? compressed : plain) + labels)
                               : 0;
  const double hdf5 = config.hdf5 ? count * compressed + labels : 0;

  const bool doubles = config.problem.solver.precision == Precision::double_precision;
  const SlabArray widest{.value_bytes = doubles ? sizeof(double) : sizeof(float), .components = 6};
  const std::size_t for_hdf5 = config.hdf5 ? funnel_bytes(widest, partition) : 0;
  const std::size_t for_vtk = std::min(survey.case_field_bytes, vtk_writer_bytes());
  return {.disk_bytes = vti + hdf5 + (config.images ? count * compressed : 0) + summary_and_report_bytes,
          .host_bytes = static_cast<double>(for_hdf5 + for_vtk)};
}

std::vector<std::string> result_names(const LoadedImage& loaded, const Config& config,
                                      const std::vector<std::string>& cases, std::size_t steps_done) {
  std::vector<std::string> names;
  const FieldChoice& fields = config.problem.fields;
  for (const std::string& name : cases) {
    if (fields != FieldChoice{})
      std::ranges::move(vtk_files(name, loaded.image, loaded.partition.ranks.count()),
                        std::back_inserter(names));
    for (const FieldKind& kind : field_kinds) {
      if (config.images && !kind.nodal && fields.*kind.chosen)
        names.push_back(volume_file(name, kind.name, *config.images));
    }
  }
  const std::size_t steps = std::min(steps_done, written_steps(config.problem));
  for (std::size_t step = 1; step <= steps; ++step) {
    std::ranges::move(vtk_files(step_name(config.problem.stepped_case(), step), loaded.image,
                                loaded.partition.ranks.count()),
                      std::back_inserter(names));
  }
  if (steps > 0) names.push_back(series_file(config.problem));
  if (config.problem.is_plastic()) names.emplace_back(curve_file);
  if (std::holds_alternative<MechanicalTest>(config.problem.analysis)) names.emplace_back(slices_file);
  if (config.hdf5) names.emplace_back(hdf5_file);
  names.insert(names.end(), {report_file, summary_file});
  return names;
}

ResultWriter::ResultWriter(const std::filesystem::path& directory, const LoadedImage& loaded,
                           const Config& config)
    : loaded_(loaded),
      image_(loaded.image),
      partition_(loaded.partition),
      config_(config),
      folder_(std::make_shared<ResultFolder>(directory, config.inputs(), loaded.partition.ranks)) {
  if (config.images) check_volume_size(*config.images, partition_.size);
}

std::function<void()> ResultWriter::aborter() const {
  return [weak = std::weak_ptr(folder_)] {
    if (const std::shared_ptr<ResultFolder> folder = weak.lock()) folder->discard();
  };
}

std::optional<std::string> ResultWriter::find_obstacle(const Survey& survey) const {
  try {
    folder_->check(result_names(loaded_, config_, survey.case_names),
                   output_size(image_, partition_, config_, survey).disk_bytes);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return std::nullopt;
}

void ResultWriter::open(const Survey& survey) {
  // A backlog only saves time, so those of two cases take no more than half of the memory that the run leaves
  // free.
  const std::size_t available = available_host_bytes(partition_.ranks.info().count_on_machine);
  has_void_ = survey.solid_voxels < product(partition_.size);
  vtk_ = {.compressed = compression_pays(partition_, survey),
          .backlog_bytes = std::min(backlog_bytes(partition_, survey),
                                    (available - std::min(available, survey.host_bytes_to_come)) / 4)};
  most_pending_ = cases_to_queue(survey);
  cases_left_ = survey.case_names.size();
  names_ = result_names(loaded_, config_, survey.case_names);
  folder_->open(names_, output_size(image_, partition_, config_, survey).disk_bytes);
  if (config_.hdf5) create_hdf5_result(folder_->staging() / hdf5_file, image_, partition_);
}

void ResultWriter::wait_until_pending(std::size_t count) {
  for (; pending_.size() > count; pending_.pop_front()) pending_.front().get();
}

void ResultWriter::write(const FieldStream& fields) {
  const bool of_step = fields.outline.of_step;
  if (config_.hdf5 && !of_step)
    add_hdf5_case(folder_->staging() / hdf5_file, partition_, fields, !std::exchange(hdf5_has_solid_, true));
  const std::string& name = fields.outline.name;
  std::vector<SlabArray> arrays = image_arrays(image_);
  for (const SlabArray& field : field_arrays(fields)) {
    arrays.push_back(field);
    if (config_.images && !field.nodal && !of_step)
      write_volume(folder_->staging() / volume_file(name, field.name, *config_.images), *config_.images,
                   loaded_, field);
  }
  if (has_void_) arrays.push_back(slab_array(ghost_array, *fields.outline.solid));
  if (of_step) step_files_.push_back(vtk_files(name, image_, partition_.ranks.count()).back());
  if (!of_step && --cases_left_ == 0) vtk_.backlog_bytes = 0;
  std::unique_ptr<BackgroundFile> file =
      write_vtk(folder_->staging(), name, image_, partition_, arrays, vtk_);
  wait_until_pending(most_pending_ - 1);
  // Only the machine that wrote a file can sync it, and here that overlaps the next case.
  pending_.push_back(std::async(std::launch::async,
                                [file = std::move(file)]() mutable { std::exchange(file, {})->finish(); }));
}

void ResultWriter::write_report(const std::string& page, const Result& result) {
  const auto* test = std::get_if<MechanicalTest>(&config_.problem.analysis);
  if (test != nullptr && partition_.ranks.first()) {
    write_text_file(folder_->staging() / slices_file,
                    csv_text(slices_table(config_.problem, result, image_.spacing[test->axis])));
  }
  names_ = result_names(loaded_, config_, result.survey.case_names, step_files_.size());
  if (const LoadCurve* curve = result.curve(); curve != nullptr && partition_.ranks.first()) {
    write_text_file(folder_->staging() / curve_file, csv_text(curve_table(*curve, test != nullptr)));
    if (!step_files_.empty())
      write_text_file(folder_->staging() / series_file(config_.problem), pvd_text(step_files_));
  }
  if (partition_.ranks.first()) write_text_file(folder_->staging() / report_file, page);
  wait_until_pending(0);
}

RunRecord ResultWriter::record(const Provenance& provenance, const Result& result) const {
  RunRecord run{.provenance = provenance,
                .conducts = result.survey.physics == Physics::conduction,
                .converged = result.converged,
                .failed_validation = result.validation && !result.validation->passed,
                .fields = config_.field_names,
                .files = names_};
  for (const CaseResult& solved : result.cases) run.cases.push_back(solved.name);
  return run;
}

std::vector<std::string> ResultWriter::notices(const Provenance& provenance, const Result& result) const {
  std::vector<std::string> notices = folder_->notices(record(provenance, result));
  if (result.survey.case_field_bytes > 0 && needs_vtm(image_, partition_.ranks.count()))
    notices.emplace_back(
        "The image is turned or mirrored in its file, which ParaView ignores in a .pvti. Open the .vtm, "
        "which lies on the input.");
  return notices;
}

void ResultWriter::finish(const Provenance& provenance, const Result& result, const std::string& summary) {
  if (partition_.ranks.first()) {
    if (config_.hdf5) add_hdf5_summary(folder_->staging() / hdf5_file, summary);
    write_text_file(folder_->staging() / summary_file, summary);
  }
  folder_->commit(record(provenance, result));
}

}  // namespace feconv
