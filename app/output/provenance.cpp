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

/// Throws if the summary lacks a key.
std::optional<std::string> compare_with_summary(const nlohmann::ordered_json& summary,
                                                const std::vector<std::string>& files, const RunRecord& run) {
  const auto recorded = [&](const char* key) { return summary.at("provenance").at(key).get<std::string>(); };
  const Provenance& own = run.provenance;
  if (recorded("config") != own.config) return "they are of another config";
  if (recorded("image") != own.image || recorded("image_checksum") != own.image_checksum)
    return "they are of another image";
  if (!run.converged) return "this run did not converge";
  if (run.failed_validation) return "this run failed validation";

  for (const std::string& file : files) {
    if (std::ranges::count(run.files, whatever_the_ranks(file), whatever_the_ranks) == 0)
      return "this run has no " + whatever_the_ranks(file);
  }
  for (const auto& solved : summary.at("cases")) {
    const auto name = solved.at("name").get<std::string>();
    if (std::ranges::count(run.cases, name) == 0) return "this run has no case " + name;
  }
  for (const auto& field : summary.at("config").at("output").at("fields")) {
    const auto name = field.get<std::string>();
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

std::optional<std::string> reason_to_keep(const std::filesystem::path& folder,
                                          const std::vector<std::string>& files, const RunRecord& run) {
  if (std::ranges::count(files, summary_file) == 0) return "they have no summary";
  try {
    return compare_with_summary(nlohmann::ordered_json::parse(std::ifstream(folder / summary_file)), files,
                                run);
  } catch (const nlohmann::ordered_json::exception&) {
    return "their summary does not say which config and image they are of";
  }
}

}  // namespace feconv
