#include "solver/analyses/cell_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "kernels/plasticity/tensors.hpp"
#include "solver/analyses/boundary/cell.hpp"
#include "solver/analyses/boundary/pressures.hpp"
#include "solver/analyses/load_steps.hpp"
#include "solver/analyses/nullspace/null_space.hpp"

namespace feconv::analyses {
namespace {

/// The normal strains share their supports, and each shear has its own.
int support_group(int component) { return component < 3 ? 0 : component; }

/// The weights that take a strain or a stress to its size along the load: along the strains or the stresses
/// that drive it. They are zero if neither is given.
Vector6 load_direction(const CellLoad& load, bool by_strain) {
  Vector6 along{};
  std::ranges::transform(load.strain, along.begin(), [](const auto& strain) { return strain.value_or(0); });
  if (!by_strain) along = load.stress;
  const double largest = std::ranges::max(along, {}, [](double part) { return std::abs(part); });
  const double squares = plasticity::work(along, along);
  for (double& part : along) part *= squares > 0 ? largest / squares : 0;
  return along;
}

CurvePoint point_along(const Vector6& direction, const Vector6& strain, const Vector6& stress) {
  return {plasticity::work(direction, strain), plasticity::work(direction, stress)};
}

CurveAxes cell_axes(const Vector6& direction, const CaseResult& whole, const ElasticCell& elastic) {
  const auto zeros = std::ranges::count(direction, 0.0);
  if (zeros == 6) return {};
  const auto first =
      std::ranges::find_if(direction, [](double part) { return part != 0; }) - direction.begin();
  const std::string which = zeros == 5 ? std::string(voigt_names[first]) : "along the load";
  const CurvePoint end = point_along(direction, whole.mean_strain, whole.mean_stress);
  const CurvePoint undriven = point_along(direction, elastic.undriven_strain, elastic.undriven_stress);
  return {"strain " + which, "stress " + which, end,
          (end.effort - undriven.effort) / (end.travel - undriven.travel), offset_strain};
}

}  // namespace

bool is_driven_by_strain(const CellLoad& load, const CaseResult& elastic) {
  double of_strains = 0;
  double of_stresses = 0;
  for (int i = 0; i < 6; ++i) {
    of_strains += std::abs(load.strain[i].value_or(0) * elastic.mean_stress[i]);
    of_stresses += std::abs(load.stress[i] * elastic.mean_strain[i]);
  }
  return of_strains >= of_stresses;
}

int supported_component(const CellLoad& load, CellBoundary boundary) {
  std::optional<int> group;
  if (load.temperature_change != 0 || load.pore_pressure != 0) group = 0;
  for (int i = 0; i < 6 && supports_vary(boundary); ++i) {
    if (load.strain[i].value_or(load.stress[i]) == 0) continue;
    if (group.value_or(support_group(i)) != support_group(i)) {
      throw InputError(fmt::format(
          "Under 'boundary: {}' the faces are held in another way for each shear, and plastic solutions "
          "cannot be added. So the load may have normal components or one shear, but no mix of them. For "
          "that, use 'boundary: periodic' or 'kinematic'.",
          name_of(boundary)));
    }
    group = support_group(i);
  }
  return group.value_or(0);
}

void load_cell_in_steps(CaseRunner& runner, const CellLoad& load, CellBoundary boundary,
                        const ElasticCell& elastic) {
  const Specimen& specimen = runner.specimen();
  const int component = supported_component(load, boundary);
  const Supports supports = cell_supports(specimen, boundary, component);
  const Vector3 box = position_of(specimen.model().size, specimen.model().spacing);
  const double volume = box[0] * box[1] * box[2];
  const CaseResult& solved = runner.result().cases.back();
  const Vector6 direction = load_direction(load, elastic.by_strain);
  Stepping stepping{.load = {.elastic = {.name = "load",
                                         .strain = solved.mean_strain,
                                         .temperature_change = load.temperature_change},
                             .least_stiffness = elastic.noise * volume},
                    .axes = cell_axes(direction, solved, elastic)};
  Load& whole = stepping.load.elastic;
  add_pore_pressure(specimen, supports, load.pore_pressure, whole);
  // The mean stress counts the pressure in the voids and in the pores that drain, but the equations do not.
  const double pressed = load.pore_pressure == 0
                             ? 0
                             : load.pore_pressure * (volume - specimen.integral(&Phase::share)) +
                                   specimen.model().pressure_integral(whole.pore_pressures);
  for (int i = 0; i < 6; ++i) {
    if (supports_vary(boundary) && support_group(i) != component) {
      whole.strain[i] = 0;
    } else if (!load.strain[i]) {
      Release& release = stepping.load.releases.emplace_back();
      release.unit.strain[i] = 1;
      release.force = volume * load.stress[i] + (i < 3 ? pressed : 0);
    }
  }
  stepping.measure = [&](const Solution& /*solution*/, const LoadState& state, LoadStep& step) {
    step.mean_strain = load_at(stepping.load, state).strain;
    if (direction != Vector6{}) step.point = point_along(direction, step.mean_strain, step.mean_stress);
  };
  follow_steps(runner, supports, find_null_space(specimen, supports).free_bodies, stepping);
}

}  // namespace feconv::analyses
