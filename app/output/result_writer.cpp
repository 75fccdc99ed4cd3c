#include "app/output/result_writer.hpp"

#include <omp.h>

#include <cerrno>
#include <fstream>

#include "app/output/hdf5_writer.hpp"
#include "app/output/vti_writer.hpp"
#include "kernels/host_memory.hpp"

namespace feconv {
namespace {

void write_text_file(const std::filesystem::path& file, const std::string& text) {
  std::ofstream stream(file, std::ios::binary);
  stream << text;
  stream.close();
  if (!stream) fail_to_write(file, errno);
}

}  // namespace

OutputSize output_size(const Image& image, const Config& config, const Survey& survey) {
  constexpr double summary_and_report_bytes = 300e3;
  const auto fields = static_cast<double>(survey.case_field_bytes);
  const auto voxels = static_cast<double>(product(image.size));
  // Each voxel has its value, and a byte that says whether it is solid.
  const double labels =
      voxels * std::visit([](const auto& values) { return sizeof(values[0]) + 1.0; }, image.values);
  const auto count = static_cast<double>(survey.case_names.size());
  const double vti = fields > 0 ? count * (fields + labels) : 0;
  const double hdf5 = config.hdf5 ? count * fields + labels : 0;
  return {.disk_bytes = vti + hdf5 + summary_and_report_bytes,
          .host_bytes = fields > 0 ? voxels + (count > 1 ? fields : 0) : 0};
}

ResultWriter::ResultWriter(const std::filesystem::path& directory, const Image& image, const Config& config)
    : image_(image),
      config_(config),
      folder_(std::make_shared<ResultFolder>(directory, std::vector{config.mesh.file, config.mesh.mask})) {}

std::function<void()> ResultWriter::aborter() const {
  return [weak = std::weak_ptr(folder_)] {
    if (const std::shared_ptr<ResultFolder> folder = weak.lock()) folder->discard();
  };
}

void ResultWriter::open(const Survey& survey) {
  overlap_ = survey.host_bytes <= available_host_bytes();
  std::vector<std::string> names;
  if (survey.case_field_bytes > 0) {
    for (const std::string& name : survey.case_names) names.push_back(name + ".vti");
  }
  if (config_.hdf5) names.emplace_back(hdf5_file);
  names.insert(names.end(), {report_file, summary_file});
  folder_->open(std::move(names), output_size(image_, config_, survey).disk_bytes);
  if (config_.hdf5) create_hdf5_result(folder_->staged(hdf5_file), image_);
}

void ResultWriter::wait() {
  if (pending_.valid()) pending_.get();
}

void ResultWriter::write(CaseFields fields) {
  wait();
  const auto work = [this, threads = omp_get_max_threads()](CaseFields solved) {
    omp_set_num_threads(threads);  // A new thread does not inherit it.
    if (config_.hdf5) add_hdf5_case(folder_->staged(hdf5_file), image_, solved);
    const std::filesystem::path file = folder_->staged(solved.name + ".vti");
    write_vti(file, image_, std::move(solved));
  };
  pending_ = std::async(std::launch::async, work, std::move(fields));
  if (!overlap_) wait();
}

void ResultWriter::write_report(const std::string& page) {
  write_text_file(folder_->staged(report_file), page);
  wait();
}

std::vector<std::string> ResultWriter::finish(const std::string& summary) {
  if (config_.hdf5) add_hdf5_summary(folder_->staged(hdf5_file), summary);
  write_text_file(folder_->staged(summary_file), summary);
  return folder_->commit();
}

}  // namespace feconv
