#include "app/grid_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/config/encoding.hpp"
#include "app/output/prepared_image.hpp"
#include "app/report/report.hpp"
#include "app/summary.hpp"
#include "app/version.hpp"
#include "kernels/errors.hpp"
#include "kernels/runtime/host_memory.hpp"
#include "meshes/voxels/arrays.hpp"
#include "solver/analyses/solve_across.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/materials/materials.hpp"

namespace feconv {
namespace {

/// The problem must outlast it.
ValueMeanings meanings_of(const Problem& problem) {
  ValueMeanings meanings;
  if (!problem.materials.empty())
    meanings.find_solid = [&](const Image& image) {
      return find_solid_voxels(image, problem.materials, problem.physics());
    };
  for (const Material& material : problem.materials) {
    meanings.labels.insert(meanings.labels.end(), material.labels.begin(), material.labels.end());
    meanings.graded =
        meanings.graded || material.law_in(problem.physics()) ||
        (problem.physics() == Physics::elasticity && material.plasticity && material.plasticity->is_graded());
    meanings.oriented = meanings.oriented || !material.orientation.empty();
  }
  return meanings;
}

std::vector<VectorField> open_displacements(const Config& config, const LoadedImage& loaded, Index factor) {
  const Index3& size = loaded.partition.size;
  const ImagePart grid{
      .image = blank_like(loaded.image, size), .whole_size = size, .placement = {.anatomy = loaded.anatomy}};
  std::vector<VectorField> fields;
  for (const DisplacementFile& file : config.displacement_files) {
    try {
      fields.emplace_back(file.source, grid, factor);
    } catch (const InputError& error) {
      const Condition& condition =
          std::get<StaticAnalysis>(config.problem.analysis).conditions[file.condition];
      throw InputError(fmt::format("{}: displacement: {}", condition.source, error.what()));
    }
  }
  return fields;
}

LoadedImage obtain_image(Config& config, Index factor, std::optional<Image> given,
                         const Communicator& ranks) {
  MeshSource source = config.mesh;
  source.refine *= factor;
  source.level_factor = factor;
  source.meanings = meanings_of(config.problem);
  const Setting& block = config.complete.require("mesh");
  if (given && (source.generate || !source.file.empty())) {
    block.fail("an image was handed over, so remove 'file' and 'generate'");
  }
  try {
    return given ? prepare_image(*std::move(given), source) : load_image(source, ranks);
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

}  // namespace

GridRun::GridRun(const ConfigInput& input, Config config, Index factor, std::optional<Image> given,
                 const Communicator& ranks)
    : input_(input), plan_{.config = std::move(config), .ranks = ranks.count()} {
  loaded_ = obtain_image(plan_.config, factor, std::move(given), ranks);
  Image& image = loaded_.image;
  plan_.image = {.size = loaded_.partition.size,
                 .spacing = image.spacing,
                 .origin = image.origin,
                 .direction = image.direction,
                 .unit = image.unit,
                 .spacing_source = loaded_.spacing_source,
                 .record = loaded_.record};
  input_warnings_ = plan_.config.warnings;
  input_warnings_.insert(input_warnings_.end(), loaded_.warnings.begin(), loaded_.warnings.end());
  displacements_ = open_displacements(plan_.config, loaded_, factor);
  for (const VectorField& field : displacements_)
    std::ranges::copy(field.warnings(), std::back_inserter(input_warnings_));
  plan_.survey.warnings = input_warnings_;

  const Problem& problem = plan_.config.problem;
  if (problem.materials.empty()) return;
  if (const std::optional<Image> original = std::exchange(loaded_.original, {}))
    coarsening_.emplace(*original, image, loaded_.partition, plan_.config.mesh.coarsen, problem);
  balance_by_solid(problem, image, loaded_.partition);
  if (plan_.config.directory) provenance_ = trace_provenance(input_, plan_.config, loaded_);
}

std::optional<std::string> GridRun::finished_summary() const {
  const std::optional<std::filesystem::path>& folder = plan_.config.directory;
  const std::optional<FinishedRun> run =
      folder ? find_finished_run(*folder, provenance_.fingerprint) : std::nullopt;
  if (!folder || !run) return {};
  for (const std::string& name : result_names(loaded_, plan_.config, run->cases)) {
    std::error_code absent;
    if (std::filesystem::is_empty(*folder / name, absent) || absent) return {};
  }
  return run->summary;
}

void GridRun::write_prepared(const std::filesystem::path& file) {
  const std::vector<Material>& materials = plan_.config.problem.materials;
  plan_.prepared_files = write_prepared_image(
      file, loaded_,
      materials.empty() ? std::vector<std::uint32_t>()
                        : number_materials(loaded_.image, materials, plan_.config.problem.physics()),
      plan_.config);
}

Problem GridRun::with_displacements(Problem problem) const {
  for (std::size_t k = 0; k < displacements_.size(); ++k) {
    std::get<StaticAnalysis>(problem.analysis)
        .conditions[plan_.config.displacement_files[k].condition]
        .action = DisplacementField{std::bind_front(&VectorField::at, &displacements_[k])};
  }
  return problem;
}

void GridRun::adopt(const Survey& survey) {
  Config& config = plan_.config;
  plan_.survey = survey;
  plan_.survey.warnings.insert(plan_.survey.warnings.begin(), input_warnings_.begin(), input_warnings_.end());
  record_choices(loaded_.record, survey, config);
  const OutputSize size =
      config.directory ? output_size(loaded_.image, loaded_.partition, config, survey) : OutputSize{};
  plan_.disk_bytes = size.disk_bytes;
  plan_.survey.host_bytes_to_come += static_cast<std::size_t>(size.host_bytes);
  // The process also holds its libraries and the GPU's driver, and may have had its peak while it read the
  // image.
  plan_.survey.host_bytes = loaded_.partition.ranks.max(
      std::max(peak_host_bytes(), resident_host_bytes() + plan_.survey.host_bytes_to_come));
  if (config.directory) writer_.emplace(*config.directory, loaded_, config);
}

void GridRun::check() {
  const Problem& problem = plan_.config.problem;
  if (problem.materials.empty()) {
    plan_.values = list_values(loaded_.image, loaded_.partition);
    return;
  }
  adopt(minding_the_axes(loaded_.image, [&] {
    return survey(loaded_.image, loaded_.partition, with_displacements(problem), FieldDelivery::streamed);
  }));
  if (!writer_ || !loaded_.partition.ranks.first()) return;
  if (const auto obstacle = writer_->find_obstacle(plan_.survey)) plan_.survey.warnings.push_back(*obstacle);
}

Result GridRun::solve(Problem problem, const RunCallbacks& callbacks, const std::function<void()>& make_way) {
  const Communicator& ranks = loaded_.partition.ranks;
  problem = with_displacements(std::move(problem));
  const auto surveyed = [&](const Survey& survey) {
    adopt(survey);
    if (make_way) {
      const std::string own =
          writer_ && ranks.first() ? writer_->find_obstacle(plan_.survey).value_or("") : "";
      if (const std::string obstacle = analyses::first_text(ranks, own); !obstacle.empty())
        throw Shortage(obstacle);
      make_way();
      ranks.wait_for_all();
    }
    if (writer_ && callbacks.on_abort) callbacks.on_abort(writer_->aborter());
    if (writer_) writer_->open(plan_.survey);
    if (callbacks.planned) callbacks.planned(plan_);
  };
  Callbacks told{.surveyed = surveyed,
                 .progress = callbacks.progress,
                 .fields = callbacks.fields,
                 .stop = callbacks.stop};
  if (plan_.config.directory) {
    told.field_stream = [&](const FieldStream& fields) { writer_->write(fields); };
  } else if (!callbacks.fields) {
    problem.fields = {};
  }
  Result result = minding_the_axes(
      loaded_.image, [&] { return feconv::solve(loaded_.image, loaded_.partition, problem, told); });
  if (coarsening_) coarsening_->add_error(problem, told, result);
  if (loaded_.resolving_factor > 1) {
    // No solve can tell what the gap would do if it were open.
    result.resolution_error = 1;
    for (CaseResult& solved : result.cases) solved.resolution_error = 1;
  }
  result.warnings.insert(result.warnings.begin(), input_warnings_.begin(), input_warnings_.end());
  return result;
}

std::string GridRun::report_page(const Outcome& outcome) const {
  const std::string config = text_with_changes(input_);
  std::string title = std::filesystem::path(input_.name).filename().string();
  // A folder of slices may be given with a slash at its end.
  const std::filesystem::path scan = (plan_.config.mesh.file / "").parent_path().filename();
  if (!scan.empty()) title = fmt::format("{} · {}", scan.string(), title);
  return as_utf8(render_report(loaded_.image, loaded_.partition, outcome.plan.config.problem, outcome.result,
                               voxelization_of(outcome.plan.config.mesh),
                               {.title = title, .config = config, .version = version}));
}

Outcome GridRun::finish(Result result, const Timing& seconds, const std::string& fingerprint) {
  const Stopwatch writing;
  const Communicator& ranks = loaded_.partition.ranks;
  Outcome outcome{.plan = plan_, .result = std::move(result), .seconds = seconds};
  Survey& survey = outcome.plan.survey;
  survey.element_reason = outcome.result.survey.element_reason;
  survey.boundary_reason = outcome.result.survey.boundary_reason;
  survey.backend_reason = outcome.result.survey.backend_reason;
  if (writer_) {
    outcome.provenance = provenance_;
    outcome.provenance.fingerprint = fingerprint;
    writer_->write_report(report_page(outcome), outcome.result);
    outcome.files = writer_->names();
    for (std::string& notice : writer_->notices(outcome.provenance, outcome.result))
      outcome.result.warnings.push_back(std::move(notice));
  }
  // The ranks wait here for the last to have written its fields.
  outcome.result.peak_device_bytes = ranks.max(outcome.result.peak_device_bytes);
  outcome.peak_host_bytes = ranks.max(peak_host_bytes());
  outcome.seconds.write = outcome.result.field_seconds + writing.seconds();
  outcome.seconds.total += writing.seconds();
  outcome.summary = summary_json(outcome);
  if (writer_) writer_->finish(outcome.provenance, outcome.result, outcome.summary);
  return outcome;
}

}  // namespace feconv
