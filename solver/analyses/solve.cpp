#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/errors.hpp"
#include "kernels/runtime/stopwatch.hpp"
#include "meshes/voxels/balance.hpp"
#include "solver/analyses/case_runner.hpp"
#include "solver/analyses/element_choice.hpp"
#include "solver/analyses/resources.hpp"
#include "solver/analyses/solve_across.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/analyses/specimen/vectors.hpp"
#include "solver/analyses/study.hpp"
#include "solver/analyses/warnings.hpp"
#include "solver/materials/materials.hpp"

namespace feconv {
namespace {

/// All that is known and checked before anything is solved.
struct Preparation {
  std::unique_ptr<Device> device{};
  std::unique_ptr<analyses::Study> study{};
  std::unique_ptr<analyses::Specimen> specimen{};
  Survey survey{};
  double start_seconds = 0;
};

/// A survey is how one learns what a run needs, perhaps on a smaller machine, so it only warns.
enum class OnShortage { warn, refuse };

void describe_materials(const Problem& problem, const Assignment& assignment, Survey& survey) {
  double density = 0;
  bool density_known = true;
  const bool by_region =
      std::ranges::any_of(problem.materials, [](const Material& one) { return !one.regions.empty(); });
  for (std::size_t i = 0; i < problem.materials.size(); ++i) {
    const Material& material = problem.materials[i];
    const double fraction = assignment.volumes[i] / static_cast<double>(product(assignment.model.size));
    survey.volume_fractions.push_back(fraction);
    const bool is_matter = material.is_matter(problem.physics());
    if (is_matter) survey.matter_fraction += fraction;
    if (is_matter && fraction == 0 && by_region) {
      survey.warnings.push_back(
          fmt::format("The material '{}' has no voxels. Check the materials' values and regions: an entry "
                      "with a 'region' comes before one without.",
                      material.name));
    }
    density += fraction * material.density.value_or(0);
    density_known =
        density_known && (material.density || !(material.stiffness || is_matter) || fraction == 0);
  }
  if (density_known) survey.density = density;
}

/// Returns the mask's mean cross-section across each axis, if there is a mask. Caps are no part of it.
std::optional<Vector3> describe_mask(const Image& slab, const Partition& partition, const Problem& problem,
                                     Survey& survey) {
  if (slab.mask.empty() || !slab.mask_is_outline) return {};
  const VoxelRuns inside(partition, {}, [&](Index first, std::span<std::uint8_t> chosen) {
    for (Index x = 0; x < std::ssize(chosen); ++x)
      chosen[x] = slab.mask[first + x] != 0 && slab.region_at(first + x) != cap_region ? 1 : 0;
  });
  const Index voxels = analyses::count_voxels(inside);
  const analyses::VoxelBox box = analyses::bounding_box(inside);
  const double mask = analyses::ratio(voxels, product(partition.size));
  const double caps = analyses::ratio(
      partition.ranks.sum<Index>(std::ranges::count(slab.regions, cap_region)), product(partition.size));
  survey.mask_fraction = mask;
  survey.matter_fraction_in_mask = (survey.matter_fraction - caps) / mask;
  for (std::size_t m = 0; m < problem.materials.size(); ++m)
    survey.volume_fractions_in_mask.push_back(
        (survey.volume_fractions[m] - (problem.materials[m].fills_caps ? caps : 0)) / mask);
  Vector3 areas{};
  for (int axis = 0; axis < 3; ++axis) {
    areas[axis] = analyses::ratio(voxels, box.end[axis] - box.begin[axis]) * slab.spacing[(axis + 1) % 3] *
                  slab.spacing[(axis + 2) % 3];
  }
  return areas;
}

void check_fields(const Problem& problem) {
  for (const FieldKind& kind : field_kinds) {
    if (problem.fields.*kind.chosen && !kind.belongs_to(problem.physics()))
      throw InputError(fmt::format("This kind of analysis has no field '{}'.", kind.name));
  }
}

void check_steps(const Problem& problem) {
  const std::vector<double>& factors = problem.steps.factors;
  if (factors.empty() || std::ssize(factors) > LoadSteps::most ||
      !std::ranges::all_of(factors, [](double factor) { return std::isfinite(factor); }))
    throw InputError(
        fmt::format("A load takes from 1 to {} steps, each with a finite factor.", LoadSteps::most));
  if (problem.solver.element == Formulation::hybrid) {
    throw InputError(
        "The hybrid element assumes elastic stresses, so it cannot yield. With plasticity, use "
        "'element: auto', 'bbar' or 'full'.");
  }
}

analyses::ElementChoice element_for(const Problem& problem, const analyses::Specimen& specimen) {
  if (problem.physics() == Physics::conduction) return {Formulation::full};
  if (problem.solver.element) return {*problem.solver.element};
  if (problem.is_plastic()) return {Formulation::bbar, "plastic flow would lock fully integrated voxels"};
  return analyses::choose_element(specimen);
}

void settle_element(const Problem& problem, analyses::Specimen& specimen, Survey& survey) {
  const analyses::ElementChoice choice = element_for(problem, specimen);
  specimen.use_element(choice.element);
  survey.element = choice.element;
  survey.element_reason = choice.reason;
}

void describe_pieces(const analyses::Specimen& specimen, Survey& survey) {
  survey.solid_voxels = specimen.kept_voxels();
  survey.removed_voxels = specimen.removed_voxels();
  survey.kept_pieces = specimen.kept_pieces();
  survey.removed_pieces = specimen.removed_pieces();
}

Preparation prepare(const Image& slab, const Partition& partition, const Problem& problem,
                    FieldDelivery delivery, OnShortage on_shortage) {
  Preparation prepared;
  Survey& survey = prepared.survey;
  survey.physics = problem.physics();
  check_fields(problem);
  if (problem.is_plastic()) check_steps(problem);
  prepared.study =
      std::visit([&](const auto& kind) { return analyses::make_study(kind, problem); }, problem.analysis);
  Assignment assignment = assign_materials(slab, partition, problem.materials, {}, problem.physics());
  describe_materials(problem, assignment, survey);
  prepared.study->choose(assignment.model, survey);
  assignment.model.periodic = prepared.study->workload().periodic;
  if (problem.validate) require_eigen_check_fits(assignment.model);
  if (problem.validate && problem.is_plastic()) require_plastic_check_fits(assignment.model);

  const Communicator& ranks = partition.ranks;
  const Stopwatch starting;
  prepared.device = analyses::open_device(problem.solver.backend, ranks, survey);
  prepared.start_seconds = starting.seconds();
  const analyses::ImageTraits traits{describe_mask(slab, partition, problem, survey), slab.refinement,
                                     slab.regions, slab.trimmed};
  prepared.specimen = std::make_unique<analyses::Specimen>(std::move(assignment.model), problem, traits);
  analyses::Specimen& specimen = *prepared.specimen;
  settle_element(problem, specimen, survey);
  prepared.study->prepare(specimen, survey.warnings);
  const analyses::Workload workload = prepared.study->workload();
  survey.case_names = workload.case_names;
  check_options(specimen.model(), problem.solver);
  describe_pieces(specimen, survey);
  analyses::warn_of_specimen(specimen, problem.solver, survey.warnings);

  const auto need_on = [&](Backend backend) {
    return analyses::estimate_memory(slab, specimen, problem, workload, backend, delivery);
  };
  const std::string shortage =
      analyses::fit_in_memory(prepared.device, need_on, problem.solver.backend, ranks, survey);
  if (!shortage.empty()) {
    if (on_shortage == OnShortage::refuse) throw Shortage(shortage);
    survey.warnings.push_back(shortage);
  }
  return prepared;
}

}  // namespace

void balance_by_solid(const Problem& problem, Image& slab, Partition& partition) {
  if (partition.ranks.alone()) return;
  // The void is not free: the image has it, and the stencil passes through some of it.
  constexpr double weight_of_any_voxel = 1.0 / 32;
  const Index area = slab.size[0] * slab.size[1];
  std::vector<double> weights(slab.size[2]);
  const auto weigh = [&](const auto& phases) {
#pragma omp parallel for
    for (Index z = 0; z < slab.size[2]; ++z) {
      const auto first = phases.begin() + z * area;
      weights[z] = static_cast<double>(area - std::count(first, first + area, 0)) +
                   weight_of_any_voxel * static_cast<double>(area);
    }
  };
  std::visit(
      weigh,
      assign_materials(slab, partition, problem.materials, {}, problem.physics()).model.phase_of_voxel);
  balance_slabs(weights, slab, partition);
}

Survey survey(const Image& slab, const Partition& partition, const Problem& problem, FieldDelivery delivery) {
  return prepare(slab, partition, problem, delivery, OnShortage::warn).survey;
}

Result solve(const Image& slab, const Partition& partition, const Problem& problem,
             const Callbacks& callbacks) {
  const Stopwatch watch;
  const FieldDelivery delivery = callbacks.fields ? FieldDelivery::whole : FieldDelivery::streamed;
  const Preparation prepared = prepare(slab, partition, problem, delivery, OnShortage::refuse);
  Result result{.survey = prepared.survey,
                .warnings = prepared.survey.warnings,
                .start_seconds = prepared.start_seconds,
                .setup_seconds = watch.seconds() - prepared.start_seconds};
  if (callbacks.surveyed) callbacks.surveyed(result.survey);
  analyses::CaseRunner runner(*prepared.device, *prepared.specimen, problem, callbacks,
                              prepared.study->workload().solves, result);
  prepared.study->run(runner);
  for (const CaseResult& solved : result.cases)
    result.resolution_error = std::max(result.resolution_error, solved.resolution_error);
  result.peak_device_bytes = prepared.device->peak_bytes();
  return result;
}

Survey survey(const Image& image, const Problem& problem) {
  return survey(image, Partition{image.size}, problem, FieldDelivery::whole);
}

Result solve(const Image& image, const Problem& problem, const Callbacks& callbacks) {
  return solve(image, Partition{image.size}, problem, callbacks);
}

}  // namespace feconv
