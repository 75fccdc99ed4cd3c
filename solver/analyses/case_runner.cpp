#include "solver/analyses/case_runner.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/runtime/stopwatch.hpp"
#include "solver/analyses/nullspace/null_space.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

/// Several solves, told as one.
Convergence in_sequence(const std::vector<Convergence>& parts) {
  Convergence whole{.converged = true};
  for (const Convergence& part : parts) {
    whole.converged = whole.converged && part.converged;
    whole.promoted = whole.promoted || part.promoted;
    whole.iterations += part.iterations;
    whole.residual = part.residual;
    whole.history.insert(whole.history.end(), part.history.begin(), part.history.end());
    if (whole.reason.empty()) whole.reason = part.reason;
  }
  return whole;
}

Vector6 mean_strain_of_solid(const std::vector<MaterialStatistics>& materials, const Specimen& specimen) {
  Vector6 sum{};
  double volume = 0;
  for (const Material* solid : specimen.solids()) {
    const MaterialStatistics& material = materials[solid - specimen.materials().data()];
    volume += material.volume;
    for (int i = 0; i < 6; ++i) sum[i] += material.volume * material.mean_strain[i];
  }
  for (double& component : sum) component = volume > 0 ? component / volume : 0;
  return sum;
}

}  // namespace

Vector6 mean_stress(const std::vector<MaterialStatistics>& materials, const Solution& solution,
                    const Specimen& specimen) {
  const auto box = static_cast<double>(product(specimen.model().size));
  double voids = box;
  Vector6 sum{};
  for (const MaterialStatistics& material : materials) {
    voids -= material.volume;
    for (int i = 0; i < 6; ++i) sum[i] += material.volume / box * material.mean_stress[i];
  }
  for (int i = 0; i < 3; ++i) sum[i] -= voids / box * solution.void_pressure();
  return sum;
}

CaseRunner::CaseRunner(Device& device, const Specimen& specimen, const Problem& problem,
                       const Callbacks& callbacks, int solves, Result& result)
    : device_(&device),
      specimen_(&specimen),
      problem_(&problem),
      callbacks_(&callbacks),
      result_(&result),
      solves_(solves + (problem.is_plastic() ? static_cast<int>(problem.steps.factors.size()) : 0)) {
  result.converged = true;
}

void CaseRunner::drop_supports() {
  validator_.reset();
  equilibrium_.reset();
}

void CaseRunner::support(Supports supports, std::span<const FreeBody> free_bodies, std::size_t load_count) {
  const Stopwatch watch;
  drop_supports();
  supports_ = std::move(supports);
  const bool writes_fields = callbacks_->field_stream && problem_->fields != FieldChoice{};
  equilibrium_ = std::make_unique<Equilibrium>(
      *device_, specimen_->model(), supports_, free_bodies, problem_->solver, load_count,
      writes_fields ? SpareMemory::for_levels : SpareMemory::for_levels_and_batches);
  device_->synchronize();
  result_->setup_seconds += watch.seconds();
}

void CaseRunner::support(Supports supports, std::size_t load_count) {
  const Stopwatch watch;
  const NullSpace null_space = find_null_space(*specimen_, supports);
  result_->setup_seconds += watch.seconds();
  support(std::move(supports), null_space.free_bodies, load_count);
}

void CaseRunner::solve(std::span<const Load> loads, const SolutionSink& sink, std::span<const double> start) {
  const auto monitor = [&](std::size_t first, std::size_t count, int iteration, double residual) {
    running_names_.clear();
    for (const Load& load : loads.subspan(first, count)) {
      running_names_ += (running_names_.empty() ? "" : ", ") + load.name;
    }
    progress_ = {
        running_names_, finished_ + static_cast<int>(first), static_cast<int>(count), solves_, iteration,
        residual};
    tell_progress();
  };
  const Stopwatch watch;
  double in_sink = 0;
  const auto timed_sink = [&](std::size_t index, const Convergence& convergence, Solution& solution) {
    const Stopwatch sink_watch;
    hand_over(loads[index], index, convergence, solution, sink);
    in_sink += sink_watch.seconds();
  };
  equilibrium_->solve(loads, monitor, timed_sink, start);
  finished_ += static_cast<int>(loads.size());
  result_->solve_seconds += watch.seconds() - in_sink;
}

void CaseRunner::superpose(const Load& load, std::span<const double> saved,
                           const std::vector<Convergence>& parts, const SolutionSink& sink) {
  const SolverOptions& options = problem_->solver;
  Convergence whole = in_sequence(parts);
  bool missed = false;
  equilibrium_->evaluate(load, saved, [&](std::size_t, const Convergence& sum, Solution& solution) {
    whole.residual = sum.residual;
    missed = whole.converged && options.precision != Precision::single_precision &&
             sum.residual > options.tolerance;
    if (!missed) hand_over(load, 0, whole, solution, sink);
  });
  if (!missed) return;
  ++solves_;
  const auto after_parts = [&](std::size_t, const Convergence& last, Solution& solution) {
    sink(0, in_sequence({whole, last}), solution);
  };
  solve({&load, 1}, after_parts, saved);
}

void CaseRunner::hand_over(const Load& load, std::size_t index, const Convergence& convergence,
                           Solution& solution, const SolutionSink& sink) {
  result_->converged = result_->converged && convergence.converged;
  if (problem_->validate) {
    if (!validator_)
      validator_ = std::make_unique<Validator>(specimen_->model(), supports_, Validator::Kind::elastic,
                                               check_options());
    validate(*validator_, load, solution);
  }
  const Stopwatch watch;
  sink(index, convergence, solution);
  result_->field_seconds += watch.seconds();
}

// Eigen may take minutes. Repeating the last progress gives the caller its chance to end the run.
EigenCheckOptions CaseRunner::check_options() const {
  return {.heartbeat = [this] { tell_progress(); }};
}

void CaseRunner::validate(Validator& validator, const Load& load, const Solution& solution) {
  const EigenComparison comparison = validator.compare(load, solution);
  const double limit = std::sqrt(problem_->solver.tolerance);
  const std::string doubt = "Eigen itself did not converge on the case '" + load.name +
                            "', so that answer is unchecked. Validate a smaller crop.";
  if (comparison.inconclusive(limit) && std::ranges::count(result_->warnings, doubt) == 0)
    result_->warnings.push_back(doubt);
  Validation validation = result_->validation.value_or(Validation{.passed = true});
  validation.passed = validation.passed && comparison.passes(limit);
  if (comparison.relative_error >= validation.relative_error) {
    validation.relative_error = comparison.relative_error;
    validation.method = validator.method();
  }
  if (problem_->is_plastic()) validation.method = validator.method();
  result_->validation = validation;
}

void CaseRunner::tell_progress() const {
  if (callbacks_->progress) callbacks_->progress(progress_);
}

void CaseRunner::tell_step(const std::string& name, int steps_done, int iteration, double residual) {
  running_names_ = name;
  progress_ = {running_names_, finished_ + steps_done, 1, solves_, iteration, residual, steps_done};
  tell_progress();
}

void CaseRunner::measure(const Solution& solution, CaseResult& entry) const {
  if (problem_->physics() == Physics::conduction) {
    entry.fluxes = solution.flux_statistics();
    const auto box = static_cast<double>(product(specimen_->model().size));
    for (const FluxStatistics& material : entry.fluxes)
      entry.mean_flux = entry.mean_flux + material.volume / box * material.mean_flux;
    entry.twice_energy = solution.twice_energy();
    return;
  }
  entry.materials = solution.statistics();
  entry.mean_strain = mean_strain_of_solid(entry.materials, *specimen_);
  entry.mean_stress = mean_stress(entry.materials, solution, *specimen_);
}

CaseResult& CaseRunner::report(const std::string& name, const Convergence& convergence,
                               const Solution& solution) {
  CaseResult& entry = result_->cases.emplace_back();
  entry.name = name;
  entry.convergence = convergence;
  measure(solution, entry);
  entry.slices = solution.slices();
  estimate_ = solution.resolution_error(specimen_->kept_voxels());
  entry.resolution_error = estimate_.relative;
  if (name != problem_->stepped_case()) pass_fields(name, solution);
  return entry;
}

void CaseRunner::pass_fields(const std::string& name, const Solution& solution, bool of_step) {
  if (!callbacks_->fields && !callbacks_->field_stream) return;
  const FieldReader reader(solution, problem_->fields);
  if (reader.outlines().empty()) return;
  if (!matter_mask_)
    matter_mask_ = std::make_shared<const std::vector<std::uint8_t>>(specimen_->matter_mask());
  if (callbacks_->fields) callbacks_->fields({name, reader.whole(), matter_mask_, of_step});
  if (callbacks_->field_stream)
    callbacks_->field_stream({{name, reader.outlines(), matter_mask_, of_step},
                              std::bind_front(&FieldReader::read, &reader, std::ref(part_memory_))});
}

}  // namespace feconv::analyses
