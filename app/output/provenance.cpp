#include "app/output/provenance.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <sstream>

#include "app/config/paths.hpp"
#include "app/output/result_files.hpp"
#include "app/version.hpp"
#include "meshes/readers/format.hpp"
#include "meshes/readers/text.hpp"
#include "meshes/voxels/arrays.hpp"

namespace feconv {
namespace {

template <typename T>
uLong checksum_of(std::span<const T> values, uLong so_far = 0) {
  // Given no buffer, zlib would start afresh.
  if (values.empty()) return so_far;
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(values.data()), values.size_bytes());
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
  for_each_array(image, add);
  for (const CutVoxel& cut : image.cuts) {
    uLong& sum = sums[cut.voxel / (image.size[0] * image.size[1])];
    sum = checksum_of(std::span(&cut.share, 1), sum);
  }
  return checksum_text(fmt::format("{} {} {} {} {} {} {}", partition.size, image.spacing, image.origin,
                                   image.direction, image.unit, image.values.index(),
                                   partition.ranks.joined(sums)));
}

/// Empty if it cannot be read.
std::string contents_of(const std::filesystem::path& file) {
  std::error_code absent;
  std::ostringstream text;
  // Opening a pipe would never return.
  if (std::filesystem::is_regular_file(file, absent)) text << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(text).str();
}

/// Keys are taken in their alphabetical order, and numbers by their value, so that retyping changes nothing.
std::string canonical_text(const Setting& setting) {
  if (setting.kind == Setting::Kind::number || setting.kind == Setting::Kind::flag)
    return fmt::to_string(setting.value);
  std::vector<std::string> parts;
  for (const Setting& child : setting.children) {
    // What files hold is in the checksums, and where they lie changes no result.
    if (!names_input_file(child.path) && child.path != "output.directory")
      parts.push_back(child.key + ':' + canonical_text(child));
  }
  if (setting.is_map()) std::ranges::sort(parts);
  return fmt::format("{}:{}({})", setting.spelling.size(), setting.spelling, fmt::join(parts, ","));
}

std::string fingerprint_of(const Config& config, const std::string& checksum_of_image) {
  std::string text = fmt::format("{} {} {}", version, checksum_of_image, canonical_text(config.complete));
  for (const DisplacementFile& file : config.displacement_files) {
    // Its values may lie in a second file, so they are read as the run reads them.
    MeshSource source{.file = file.source.file, .dataset = file.source.dataset, .spacing = Vector3{1, 1, 1}};
    for (source.component = 0; *source.component < 3; ++*source.component) {
      const ImagePart part = read_image_file(source, {});
      text += image_checksum(part.image, {part.whole_size});
    }
  }
  return checksum_text(text);
}

/// Empty if there is no such file, as for a pipe.
std::string resolved(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::canonical(path, absent).string();
}

/// A case's .vti, or its .pvti, .vtm and pieces, all hold the same.
std::string whatever_the_ranks(const std::string& file) {
  const std::size_t dot = file.find('.', is_step_file(file) ? file.find('.') + 1 : 0);
  return file.ends_with("vti") || file.ends_with(".vtm") ? file.substr(0, dot) + ".vti" : file;
}

using Json = nlohmann::ordered_json;

/// Has the parser skip what is said of each material, which is nearly all of a large summary.
bool is_wanted(int /*depth*/, Json::parse_event_t event, const Json& parsed) {
  return event != Json::parse_event_t::key || parsed.get_ref<const std::string&>() != "materials";
}

std::optional<RunRecord> read_record(const std::filesystem::path& file) {
  try {
    const Json summary = Json::parse(std::ifstream(file), is_wanted);
    const auto recorded = [&](const char* key) {
      return summary.at("provenance").at(key).get<std::string>();
    };
    RunRecord record;
    record.provenance.config = recorded("config");
    record.provenance.image = recorded("image");
    record.provenance.image_checksum = recorded("image_checksum");
    record.conducts = summary.value(Json::json_pointer("/config/analysis/type"), "") == "conduction";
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
  if (earlier.conducts != run.conducts)
    return earlier.conducts ? "they are of conduction" : "they are of elasticity";
  if (!run.converged) return "this run did not converge, or was interrupted";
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

/// A sweep's table supersedes one that has no other lines.
std::optional<std::string> compare_tables(const std::string& earlier, const std::vector<std::string>& files,
                                          const RunRecord& sweep, const std::string& table) {
  const auto is_new_too = [&](const std::string& file) { return std::ranges::count(sweep.files, file) > 0; };
  if (earlier.empty() || !std::ranges::all_of(files, is_new_too)) return "they are not those of a sweep";
  const std::vector<std::string_view> lines = split(table, "\n");
  const std::set<std::string_view> known(lines.begin(), lines.end());
  if (std::ranges::all_of(split(earlier, "\n"), [&](std::string_view line) { return known.contains(line); }))
    return {};
  return "their table differs from the new one";
}

}  // namespace

std::string checksum_text(const std::string& text) {
  return fmt::format("crc32:{:08x}", checksum_of<char>(text));
}

std::optional<FinishedRun> find_finished_run(const std::filesystem::path& folder,
                                             const std::string& fingerprint) {
  FinishedRun run{contents_of(folder / summary_file)};
  try {
    const Json summary = Json::parse(run.summary, is_wanted);
    if (summary.at("provenance").at("fingerprint") != fingerprint) return {};
    for (const Json& solved : summary.at("cases")) run.cases.push_back(solved.at("name"));
  } catch (const nlohmann::json::exception&) {
    return {};
  }
  return run;
}

Provenance trace_provenance(const ConfigInput& input, const Config& config, const LoadedImage& loaded) {
  std::string origin = resolved(input.file);
  std::error_code absent;
  if (!std::filesystem::is_regular_file(origin, absent))
    origin = checksum_text(fmt::format("{}\n{}", input.text, fmt::join(input.overrides, "\n")));
  const std::string checksum = image_checksum(loaded.image, loaded.partition);
  return {.config = origin,
          .image = resolved(config.mesh.file),
          .image_checksum = checksum,
          .fingerprint = input.swept.empty() ? "" : fingerprint_of(config, checksum)};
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
  if (run.table) return compare_tables(contents_of(file_.parent_path() / table_file), files, run, *run.table);
  if (std::ranges::count(files, summary_file) == 0) return "they have no summary";
  const std::optional<RunRecord> earlier =
      record_.valid() && time_written(file_) == written_ ? record_.get() : read_record(file_);
  if (!earlier) return "their summary does not say which config and image they are of";
  return compare_with_record(*earlier, files, run);
}

}  // namespace feconv
