#include "app/run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "app/config/encoding.hpp"
#include "app/output/result_writer.hpp"
#include "app/report/report.hpp"
#include "app/summary.hpp"
#include "app/version.hpp"
#include "kernels/errors.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/runtime/host_memory.hpp"
#include "kernels/runtime/stopwatch.hpp"
#include "solver/analyses/solve_across.hpp"

namespace feconv {
namespace {

bool may_use_gpu(const Problem& problem) {
  return problem.solver.backend != Backend::cpu && !problem.materials.empty();
}

/// Whether the input may ask for the CPU, as far as can be told without parsing it.
bool names_cpu(const ConfigInput& input) {
  const auto names = [](const std::string& text) { return text.find("cpu") != std::string::npos; };
  return input.backend ? names(*input.backend)
                       : names(input.text) || std::ranges::any_of(input.overrides, names);
}

/// The GPU's driver takes as long to start as a large image or config to read, so they go side by side.
std::future<bool> start_gpu_driver(const Communicator& ranks) {
  return std::async(std::launch::async, [place = ranks.info()] {
    // Or the driver would take memory on another rank's GPU.
    if (place.count > 1) Device::choose_gpu(place.on_machine);
    return Device::cuda_available();
  });
}

LoadedImage obtain_image(Plan& plan, std::optional<Image> given, const Communicator& ranks) {
  const MeshSource& source = plan.config.mesh;
  const Setting& block = plan.config.complete.require("mesh");
  if (given && (source.generate || !source.file.empty())) {
    block.fail("an image was handed over, so remove 'file' and 'generate'");
  }
  try {
    LoadedImage loaded = given ? prepare_image(*std::move(given), source) : load_image(source, ranks);

    plan.image = {.size = loaded.partition.size,
                  .spacing = loaded.image.spacing,
                  .origin = loaded.image.origin,
                  .direction = loaded.image.direction,
                  .unit = loaded.image.unit,
                  .spacing_source = loaded.spacing_source};
    plan.survey.warnings = plan.config.warnings;
    plan.survey.warnings.insert(plan.survey.warnings.end(), loaded.warnings.begin(), loaded.warnings.end());
    return loaded;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", block.source, error.what()));
  }
}

/// A load along the wrong axis is the likely cause of a refusal where the image's axes are not the scanner's.
template <class Work>
auto minding_the_axes(const Image& image, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    const std::string exchanged = describe_exchanged_axes(image.direction);
    if (exchanged.empty()) throw;
    throw InputError(
        fmt::format("{} Axes in the config are the image's own, and {}.", error.what(), exchanged));
  }
}

void adopt_survey(Plan& plan, const LoadedImage& loaded, const Survey& survey) {
  const std::vector<std::string> earlier = std::exchange(plan.survey, survey).warnings;
  plan.survey.warnings.insert(plan.survey.warnings.begin(), earlier.begin(), earlier.end());
  record_choices(survey, plan.config);
  const OutputSize size =
      plan.config.directory ? output_size(loaded.image, loaded.partition, plan.config, survey) : OutputSize{};
  plan.disk_bytes = size.disk_bytes;
  plan.survey.host_bytes_to_come += static_cast<std::size_t>(size.host_bytes);
  // The process also holds its libraries and the GPU's driver, and may have had its peak while it read the
  // image.
  plan.survey.host_bytes = loaded.partition.ranks.max(
      std::max(peak_host_bytes(), resident_host_bytes() + plan.survey.host_bytes_to_come));
}

std::string report_page(const ConfigInput& input, const LoadedImage& loaded, const Outcome& outcome) {
  std::string config = input.text;
  for (const std::string& assignment : input.overrides) config += "\n# --set " + assignment;
  const std::string title = std::filesystem::path(input.name).filename().string();
  return as_utf8(render_report(loaded.image, loaded.partition, outcome.plan.config.problem, outcome.result,
                               voxelization_of(outcome.plan.config.mesh),
                               {.title = title, .config = config, .version = version}));
}

}  // namespace

std::string describe_exchanged_axes(const Matrix3& direction) {
  std::vector<std::string> clauses;
  for (int world = 0; world < 3; ++world) {
    const Vector3& cosines = direction[world];
    const auto axis =
        std::ranges::max_element(cosines, {}, [](double c) { return std::abs(c); }) - cosines.begin();
    if (axis != world)
      clauses.push_back(fmt::format("the scanner's {} is this image's {}", "xyz"[world], "xyz"[axis]));
  }
  return fmt::format("{}", fmt::join(clauses, ", "));
}

Outcome run(const ConfigInput& input, std::optional<Image> image, const RunCallbacks& callbacks,
            const Communicator& ranks) {
  const Stopwatch clock;
  std::future<bool> driver;
  if (!names_cpu(input)) driver = start_gpu_driver(ranks);
  Outcome outcome{.plan = {.config = parse_config(input, {.mesh = !image}), .ranks = ranks.count()}};
  Plan& plan = outcome.plan;
  if (!driver.valid() && may_use_gpu(plan.config.problem)) driver = start_gpu_driver(ranks);
  LoadedImage loaded = obtain_image(plan, std::move(image), ranks);
  balance_by_solid(plan.config.problem, loaded.image, loaded.partition);
  outcome.seconds.read = clock.seconds();

  std::optional<ResultWriter> writer;
  if (plan.config.directory) {
    outcome.provenance = trace_provenance(input, plan.config.mesh, loaded);
    writer.emplace(*plan.config.directory, loaded.image, loaded.partition, plan.config);
    if (callbacks.on_abort) callbacks.on_abort(writer->aborter());
  }
  const std::ptrdiff_t input_warnings = std::ssize(plan.survey.warnings);
  const auto surveyed = [&](const Survey& survey) {
    adopt_survey(plan, loaded, survey);
    if (writer) writer->open(plan.survey);
    if (callbacks.planned) callbacks.planned(plan);
  };
  Callbacks told{.surveyed = surveyed, .progress = callbacks.progress, .fields = callbacks.fields};
  if (writer) told.field_stream = [&](const FieldStream& fields) { writer->write(fields); };
  Problem problem = plan.config.problem;
  if (!writer && !callbacks.fields) problem.fields = {};
  Result& result = outcome.result =
      minding_the_axes(loaded.image, [&] { return solve(loaded.image, loaded.partition, problem, told); });
  result.warnings.insert(result.warnings.begin(), plan.survey.warnings.begin(),
                         plan.survey.warnings.begin() + input_warnings);

  const Stopwatch writing;
  if (writer) {
    writer->write_report(report_page(input, loaded, outcome));
    for (std::string& notice : writer->notices(outcome.provenance, result))
      result.warnings.push_back(std::move(notice));
  }
  // The ranks wait here for the last to have written its fields.
  result.peak_device_bytes = ranks.max(result.peak_device_bytes);
  outcome.peak_host_bytes = ranks.max(peak_host_bytes());
  outcome.seconds.write = result.field_seconds + writing.seconds();
  outcome.seconds.total = clock.seconds();
  outcome.summary = summary_json(outcome);
  if (writer) outcome.files = writer->finish(outcome.provenance, result, outcome.summary);
  return outcome;
}

Plan check(const ConfigInput& input, std::optional<Image> image, const Communicator& ranks) {
  Plan plan{.config = parse_config(input, {.mesh = !image, .materials = false}), .ranks = ranks.count()};
  const auto driver = may_use_gpu(plan.config.problem) ? start_gpu_driver(ranks) : std::future<bool>();
  LoadedImage loaded = obtain_image(plan, std::move(image), ranks);
  if (plan.config.problem.materials.empty()) {
    plan.values = list_values(loaded.image, loaded.partition);
    return plan;
  }
  balance_by_solid(plan.config.problem, loaded.image, loaded.partition);
  adopt_survey(plan, loaded, minding_the_axes(loaded.image, [&] {
                 return survey(loaded.image, loaded.partition, plan.config.problem, FieldDelivery::streamed);
               }));
  if (plan.config.directory && ranks.first()) {
    const ResultWriter writer(*plan.config.directory, loaded.image, loaded.partition, plan.config);
    if (const auto obstacle = writer.find_obstacle(plan.survey)) plan.survey.warnings.push_back(*obstacle);
  }
  return plan;
}

}  // namespace feconv
