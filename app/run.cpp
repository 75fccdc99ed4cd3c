#include "app/run.hpp"

#include <fmt/format.h>

#include <future>

#include "app/output/result_writer.hpp"
#include "app/output/summary.hpp"
#include "app/report/report.hpp"
#include "app/version.hpp"
#include "kernels/device.hpp"
#include "kernels/errors.hpp"
#include "solver/stopwatch.hpp"

namespace feconv {
namespace {

/// The GPU's driver takes as long to start as a large image to read, so the two go side by side.
std::future<bool> start_gpu_driver(const Problem& problem) {
  if (problem.solver.backend == Backend::cpu || problem.materials.empty()) return {};
  return std::async(std::launch::async, Device::cuda_available);
}

Image obtain_image(Plan& plan, std::optional<Image> given) {
  const MeshSource& source = plan.config.mesh;
  const Setting& block = plan.config.complete.require("mesh");
  if (given && (source.generate || !source.file.empty())) {
    block.fail("an image was handed over, so remove 'file' and 'generate'");
  }
  try {
    LoadedImage loaded = given ? prepare_image(*std::move(given), source) : load_image(source);
    plan.image = {.size = loaded.image.size,
                  .spacing = loaded.image.spacing,
                  .origin = loaded.image.origin,
                  .spacing_source = loaded.spacing_source};
    plan.survey.warnings = plan.config.warnings;
    plan.survey.warnings.insert(plan.survey.warnings.end(), loaded.warnings.begin(), loaded.warnings.end());
    return std::move(loaded.image);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", block.source, error.what()));
  }
}

void adopt_survey(Plan& plan, const Image& image, const Survey& survey) {
  const std::vector<std::string> earlier = std::exchange(plan.survey, survey).warnings;
  plan.survey.warnings.insert(plan.survey.warnings.begin(), earlier.begin(), earlier.end());
  if (!plan.config.directory) return;
  const OutputSize size = output_size(image, plan.config, survey);
  plan.disk_bytes = size.disk_bytes;
  plan.survey.host_bytes += static_cast<std::size_t>(size.host_bytes);
}

std::string report_page(const ConfigInput& input, const Image& image, const Outcome& outcome) {
  std::string config = input.text;
  for (const std::string& assignment : input.overrides) config += "\n# --set " + assignment;
  const std::string title = std::filesystem::path(input.name).filename().string();
  return render_report(image, outcome.plan.config.problem, outcome.result,
                       {.title = title, .config = config, .version = version});
}

}  // namespace

Outcome run(const ConfigInput& input, std::optional<Image> image, const RunCallbacks& callbacks) {
  const Stopwatch clock;
  Outcome outcome{.plan = {.config = parse_config(input, {.mesh = !image})}};
  Plan& plan = outcome.plan;
  const std::future<bool> driver = start_gpu_driver(plan.config.problem);
  const Image voxels = obtain_image(plan, std::move(image));
  outcome.seconds.read = clock.seconds();

  std::optional<ResultWriter> writer;
  if (plan.config.directory) {
    writer.emplace(*plan.config.directory, voxels, plan.config);
    if (callbacks.on_abort) callbacks.on_abort(writer->aborter());
  }
  const std::ptrdiff_t input_warnings = std::ssize(plan.survey.warnings);
  const auto surveyed = [&](const Survey& survey) {
    adopt_survey(plan, voxels, survey);
    if (writer) writer->open(plan.survey);
    if (callbacks.planned) callbacks.planned(plan);
  };
  const auto fields = [&](CaseFields solved) {
    if (callbacks.fields) callbacks.fields(solved);
    if (writer) writer->write(std::move(solved));
  };
  Problem problem = plan.config.problem;
  if (!writer && !callbacks.fields) problem.fields = {};
  Result& result = outcome.result =
      solve(voxels, problem, {.surveyed = surveyed, .progress = callbacks.progress, .fields = fields});
  result.warnings.insert(result.warnings.begin(), plan.survey.warnings.begin(),
                         plan.survey.warnings.begin() + input_warnings);

  const Stopwatch writing;
  if (writer) writer->write_report(report_page(input, voxels, outcome));
  outcome.seconds.write = result.field_seconds + writing.seconds();
  outcome.seconds.total = clock.seconds();
  outcome.summary = summary_json(outcome);
  if (writer) outcome.files = writer->finish(outcome.summary);
  return outcome;
}

Plan check(const ConfigInput& input, std::optional<Image> image) {
  Plan plan{.config = parse_config(input, {.mesh = !image, .materials = false})};
  const std::future<bool> driver = start_gpu_driver(plan.config.problem);
  const Image voxels = obtain_image(plan, std::move(image));
  if (plan.config.problem.materials.empty()) {
    plan.values = list_values(voxels);
  } else {
    adopt_survey(plan, voxels, survey(voxels, plan.config.problem));
  }
  return plan;
}

}  // namespace feconv
