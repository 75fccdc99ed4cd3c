#include "app/output/provenance.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <span>

#include "app/output/result_files.hpp"

namespace feconv {
namespace {

template <typename T>
uLong checksum_of(std::span<const T> values, uLong so_far = 0) {
  // Given no buffer, zlib would start afresh.
  if (values.empty()) return so_far;
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(values.data()), values.size_bytes());
}

std::string checksum_text(const std::string& text) {
  return fmt::format("crc32:{:08x}", checksum_of<char>(text));
}

/// Each layer has a checksum of its own, so that threads and ranks can share the work in any way.
std::string image_checksum(const Image& image, const Partition& partition) {
  const Index layers = image.size[2];
  std::vector<uLong> sums(layers);
  const auto add = [&]<typename T>(const std::vector<T>& values) {
    const std::size_t count = values.size() / sums.size();
#pragma omp parallel for if (values.size() > 1'000'000)
    for (Index z = 0; z < layers; ++z)
      sums[z] = checksum_of(std::span(values).subspan(z * count, count), sums[z]);
  };
  std::visit(add, image.values);
  add(image.mask);
  for (const CutVoxel& cut : image.cuts) {
    uLong& sum = sums[cut.voxel / (image.size[0] * image.size[1])];
    sum = checksum_of(std::span(&cut.share, 1), sum);
  }
  for (const auto& named : image.directions) add(named.second);
  return checksum_text(fmt::format("{} {} {} {} {} {} {}", partition.size, image.spacing, image.origin,
                                   image.direction, image.unit, image.values.index(),
                                   partition.ranks.joined(sums)));
}

/// Empty if there is no such file, as for a pipe.
std::string resolved(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::canonical(path, absent).string();
}

/// A case's .vti, or its .pvti, .vtm and pieces, all hold the same.
std::string whatever_the_ranks(const std::string& file) {
  return file.ends_with("vti") || file.ends_with(".vtm") ? file.substr(0, file.find('.')) + ".vti" : file;
}

/// Skips what is said of each material, which is nearly all of a large summary.
std::optional<RunRecord> read_record(const std::filesystem::path& file) {
  using Json = nlohmann::ordered_json;
  const auto is_wanted = [](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    return event != Json::parse_event_t::key || parsed.get_ref<const std::string&>() != "materials";
  };
  try {
    const Json summary = Json::parse(std::ifstream(file), is_wanted);
    const auto recorded = [&](const char* key) {
      return summary.at("provenance").at(key).get<std::string>();
    };
    RunRecord record;
    record.provenance.config = recorded("config");
    record.provenance.image = recorded("image");
    record.provenance.image_checksum = recorded("image_checksum");
    for (const Json& solved : summary.at("cases"))
      record.cases.push_back(solved.at("name").get<std::string>());
    for (const Json& field : summary.at("config").at("output").at("fields"))
      record.fields.push_back(field.get<std::string>());
    return record;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

/// The earliest of times if there is no such file.
std::filesystem::file_time_type time_written(const std::filesystem::path& file) {
  std::error_code absent;
  return std::filesystem::last_write_time(file, absent);
}

std::optional<std::string> compare_with_record(const RunRecord& earlier,
                                               const std::vector<std::string>& files, const RunRecord& run) {
  const Provenance& own = run.provenance;
  if (earlier.provenance.config != own.config) return "they are of another config";
  if (earlier.provenance.image != own.image || earlier.provenance.image_checksum != own.image_checksum)
    return "they are of another image";
  if (!run.converged) return "this run did not converge";
  if (run.failed_validation) return "this run failed validation";

  for (const std::string& file : files) {
    if (std::ranges::count(run.files, whatever_the_ranks(file), whatever_the_ranks) == 0)
      return "this run has no " + whatever_the_ranks(file);
  }
  for (const std::string& name : earlier.cases) {
    if (std::ranges::count(run.cases, name) == 0) return "this run has no case " + name;
  }
  for (const std::string& name : earlier.fields) {
    if (std::ranges::count(run.fields, name) == 0) return "this run has no field " + name;
  }
  return std::nullopt;
}

}  // namespace

Provenance trace_provenance(const ConfigInput& input, const MeshSource& source, const LoadedImage& loaded) {
  std::string config = resolved(input.file);
  std::error_code absent;
  if (!std::filesystem::is_regular_file(config, absent))
    config = checksum_text(fmt::format("{}\n{}", input.text, fmt::join(input.overrides, "\n")));
  return {.config = config,
          .image = resolved(source.file),
          .image_checksum = image_checksum(loaded.image, loaded.partition)};
}

EarlierSummary::EarlierSummary(const std::filesystem::path& folder)
    : file_(folder / summary_file), written_(time_written(file_)) {
  std::error_code absent;
  // Opening a pipe of that name would never return.
  if (std::filesystem::is_regular_file(file_, absent))
    record_ = std::async(std::launch::async, read_record, file_);
}

std::optional<std::string> EarlierSummary::reason_to_keep(const std::vector<std::string>& files,
                                                          const RunRecord& run) const {
  if (std::ranges::count(files, summary_file) == 0) return "they have no summary";
  const std::optional<RunRecord> earlier =
      record_.valid() && time_written(file_) == written_ ? record_.get() : read_record(file_);
  if (!earlier) return "their summary does not say which config and image they are of";
  return compare_with_record(*earlier, files, run);
}

}  // namespace feconv
