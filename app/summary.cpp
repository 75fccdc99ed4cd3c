#include "app/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "app/output/json_writer.hpp"
#include "app/version.hpp"
#include "solver/materials/bounds.hpp"

namespace feconv {
namespace {

void add_setting(JsonWriter& json, const Setting& setting) {
  switch (setting.kind) {
    case Setting::Kind::empty:
      return json.add_null();
    case Setting::Kind::text:
      return json.add(setting.spelling);
    case Setting::Kind::flag:
      return json.add(setting.value != 0);
    case Setting::Kind::number:
      // JSON has no infinity, and the parser takes YAML's word for it in quotes too.
      if (std::isinf(setting.value)) return json.add(setting.value > 0 ? ".inf" : "-.inf");
      if (setting.value != std::floor(setting.value) || std::abs(setting.value) > 0x1p53)
        return json.add(setting.value);
      return json.add(static_cast<Index>(setting.value));
    case Setting::Kind::list:
      return json.add_list(setting.children, [&](const Setting& child) { add_setting(json, child); });
    case Setting::Kind::map:
      return json.add([&] {
        for (const Setting& child : setting.children) add_setting(json.key(child.key), child);
      });
  }
}

/// An estimate rests on a solution, so there is none without one.
std::optional<double> estimate_if(bool converged, double estimate) {
  return converged ? std::optional(estimate) : std::nullopt;
}

// Each put_ function writes members of the object that is open.

void put_mesh(JsonWriter& json, const Plan& plan) {
  constexpr std::array spacing_sources{"config", "file", "default", "default"};
  json.put("size", plan.image.size);
  json.put("spacing", plan.image.spacing);
  json.put("spacing_source", spacing_sources.at(static_cast<std::size_t>(plan.image.spacing_source)));
  json.put("unit", plan.image.unit.empty() ? std::nullopt : std::optional(plan.image.unit));
  json.put("origin", plan.image.origin);
  json.put("direction", plan.image.direction);
  if (const std::optional<Calibration>& calibration = plan.image.record.calibration) {
    json.put("calibration", [&, &found = *calibration] {
      json.put("slope", found.scaling.slope);
      json.put("intercept", found.scaling.intercept);
      if (!found.unit.empty()) json.put("unit", found.unit);
    });
  }
  json.put("solid_voxels", plan.survey.solid_voxels);
  json.put("removed_voxels", plan.survey.removed_voxels);
  json.put("kept_pieces", plan.survey.kept_pieces);
  json.put("removed_pieces", plan.survey.removed_pieces);
  json.put_if("density", plan.survey.density);
  json.put_if("mask_fraction", plan.survey.mask_fraction);
}

void put_distribution(JsonWriter& json, const Distribution& distribution) {
  static const auto names = [] {
    std::array<std::string, percentile_levels.size()> texts;
    std::ranges::transform(percentile_levels, texts.begin(),
                           [](double level) { return fmt::to_string(level); });
    return texts;
  }();
  json.put("mean", distribution.mean);
  json.put("deviation", distribution.deviation);
  json.put("max", distribution.max);
  json.put("percentiles", [&] {
    for (std::size_t i = 0; i < percentile_levels.size(); ++i)
      json.put(names[i], distribution.percentiles[i]);
  });
}

void put_statistics(JsonWriter& json, const CaseResult& result, std::size_t material) {
  const MaterialStatistics& statistics = result.materials[material];
  json.put("voxels", statistics.voxels);
  json.put("mean_strain", statistics.mean_strain);
  json.put("mean_stress", statistics.mean_stress);
  json.put("strain_deviation", statistics.strain_deviation);
  json.put("stress_deviation", statistics.stress_deviation);
  json.put("von_mises", [&] { put_distribution(json, statistics.von_mises); });
  json.put("equivalent_strain", [&] { put_distribution(json, statistics.equivalent_strain); });
  if (result.load_shares.empty()) return;
  json.put("load_share", [&] {
    json.put("lower", result.load_shares[material].lower);
    json.put("upper", result.load_shares[material].upper);
  });
}

void put_place(JsonWriter& json, const PlaceResult& place, const double* failure_factor) {
  json.put("force", place.force);
  json.put("moment", place.moment);
  json.put("mean_displacement", place.mean_displacement);
  json.put("centroid", place.centroid);
  if (failure_factor != nullptr) json.put("failure_force", place.force_at(*failure_factor));
}

void put_places(JsonWriter& json, const std::vector<PlaceResult>& places, const double* failure_factor) {
  if (places.empty()) return;
  json.put("places", [&] {
    for (const PlaceResult& place : places)
      json.put(place.name, [&] { put_place(json, place, failure_factor); });
  });
}

void put_curve(JsonWriter& json, const LoadCurve& curve, const Analysis& analysis) {
  json.put("factor_reached", curve.end.factor);
  json.put("yielded_fraction", curve.end.yielded_fraction);
  if (curve.yield_point && std::holds_alternative<Homogenization>(analysis))
    json.put("yield_stress", curve.yield_stress);
  json.key("steps").add_list(curve.steps, [&](const LoadStep& step) {
    json.add([&] {
      json.put("factor", step.factor);
      json.put("iterations", step.iterations);
      json.put("linear_iterations", step.linear_iterations);
      if (std::holds_alternative<MechanicalTest>(analysis)) {
        json.put(curve.effort_name, step.point.effort);
        json.put(curve.travel_name, step.point.travel);
      }
      json.put("yielded_fraction", step.yielded_fraction);
      json.put("mean_strain", step.mean_strain);
      json.put("mean_stress", step.mean_stress);
      put_places(json, step.places, nullptr);
    });
  });
}

void put_flows(JsonWriter& json, const CaseResult& result, const Problem& problem) {
  json.put("mean_flux", result.mean_flux);
  if (!result.places.empty()) {
    json.put("places", [&] {
      for (const PlaceResult& place : result.places) {
        json.put(place.name, [&] {
          json.put("flow", place.flow);
          json.put("mean_temperature", place.mean_temperature);
          json.put("centroid", place.centroid);
        });
      }
    });
  }
  json.put("materials", [&] {
    for (std::size_t m = 0; m < result.fluxes.size(); ++m) {
      const FluxStatistics& own = result.fluxes[m];
      if (own.voxels == 0) continue;
      json.put(problem.materials[m].name, [&] {
        json.put("voxels", own.voxels);
        json.put("mean_gradient", own.mean_gradient);
        json.put("mean_flux", own.mean_flux);
        json.put("largest_flux", own.largest_flux);
        json.put("least_temperature", own.least_temperature);
        json.put("greatest_temperature", own.greatest_temperature);
      });
    }
  });
}

void put_case(JsonWriter& json, const CaseResult& result, const Problem& problem) {
  const Convergence& convergence = result.convergence;
  json.put("name", result.name);
  json.put("converged", convergence.converged);
  if (!convergence.converged) json.put("reason", convergence.reason);
  json.put("iterations", convergence.iterations);
  json.put("residual", convergence.residual);
  if (convergence.promoted) json.put("finished_in_double", true);
  json.put("resolution_error", estimate_if(convergence.converged, result.resolution_error));
  if (problem.physics() == Physics::conduction) return put_flows(json, result, problem);
  json.put("mean_strain", result.mean_strain);
  json.put("mean_strain_over", std::holds_alternative<Homogenization>(problem.analysis) ? "box" : "solid");
  json.put("mean_stress", result.mean_stress);
  if (!result.reactions.empty()) {
    json.put("reactions", [&] {
      for (const auto& [name, force] : result.reactions) json.put(name, force);
    });
  }
  // A test has its failure load instead.
  const bool fails = std::holds_alternative<StaticAnalysis>(problem.analysis) && result.failure_factor;
  // The forces of a plastic solid do not grow with the factor.
  put_places(json, result.places, fails && !result.curve ? &*result.failure_factor : nullptr);
  if (fails) json.put_if("failure_factor", result.failure_factor);
  if (result.curve) put_curve(json, *result.curve, problem.analysis);
  json.put("materials", [&] {
    for (std::size_t m = 0; m < result.materials.size(); ++m) {
      if (result.materials[m].voxels > 0)
        json.put(problem.materials[m].name, [&] { put_statistics(json, result, m); });
    }
  });
}

void put_materials(JsonWriter& json, const Plan& plan) {
  const Survey& survey = plan.survey;
  for (std::size_t m = 0; m < survey.volume_fractions.size(); ++m) {
    json.put(plan.config.problem.materials[m].name, [&] {
      json.put("volume_fraction", survey.volume_fractions[m]);
      if (survey.mask_fraction) json.put("volume_fraction_in_mask", survey.volume_fractions_in_mask[m]);
    });
  }
}

/// A column that was not solved has no values.
template <std::size_t N>
auto rows_of(const std::array<std::optional<std::array<double, N>>, N>& columns) {
  std::array<std::array<std::optional<double>, N>, N> rows{};
  for (std::size_t j = 0; j < N; ++j) {
    const std::optional<std::array<double, N>>& column = columns[j];
    for (std::size_t i = 0; i < N && column; ++i) rows[i][j] = (*column)[i];
  }
  return rows;
}

void put_averages(JsonWriter& json, const ModulusAverages& averages) {
  json.put("voigt", averages.voigt);
  json.put("reuss", averages.reuss);
  json.put("hill", averages.hill);
}

void put_constants(JsonWriter& json, const ElasticConstants& constants) {
  constexpr std::string_view axes = "xyz";
  json.put("young", constants.young);
  json.put("shear_moduli", [&] {
    json.put("yz", constants.shear_moduli[0]);
    json.put("xz", constants.shear_moduli[1]);
    json.put("xy", constants.shear_moduli[2]);
  });
  json.put("poisson", [&] {
    for (std::size_t i = 0; i < 3; ++i) {
      for (std::size_t j = 0; j < 3; ++j) {
        if (i != j) json.put(std::string{axes[i], axes[j]}, constants.poisson[i][j]);
      }
    }
  });
  json.put("bulk", [&] { put_averages(json, constants.bulk); });
  json.put("shear", [&] { put_averages(json, constants.shear); });
  json.put_if("anisotropy", constants.anisotropy);
  json.put("orthotropic_axes", constants.orthotropic_axes);
  json.put("orthotropic_misfit", constants.orthotropic_misfit);
  json.put_if("vp", constants.vp);
  json.put_if("vs", constants.vs);
  json.put_if("compliance", constants.compliance);
  if (!constants.soft_strains.empty()) json.put("soft_strains", constants.soft_strains);
}

void put_bounds(JsonWriter& json, const ModulusBounds& bounds, const IsotropicModuli& cell) {
  const auto put_modulus = [&](std::string_view name, const auto& modulus) {
    json.put(name, [&] {
      json.put("lower", std::invoke(modulus, bounds.lower));
      json.put("upper", std::invoke(modulus, bounds.upper));
      json.put("share_of_upper", std::invoke(modulus, cell) / std::invoke(modulus, bounds.upper));
    });
  };
  put_modulus("bulk", &IsotropicModuli::bulk);
  put_modulus("shear", &IsotropicModuli::shear);
  put_modulus("young", &IsotropicModuli::young);
}

void put_criterion(JsonWriter& json, const FailureCriterion& criterion) {
  json.put("failure_criterion", [&] {
    json.put("name", "Pistoia");
    json.put("made_for", "bone");
    json.put("critical_strain", criterion.critical_strain);
    json.put("critical_volume", criterion.critical_volume);
    json.put("materials", criterion.materials);
  });
}

void put_test(JsonWriter& json, const TestResult& test) {
  json.put_if("force", test.force);
  json.put_if("displacement", test.displacement);
  json.put_if("strain", test.strain);
  json.put_if("moment", test.moment);
  json.put_if("angle", test.angle);
  json.put("stiffness", test.stiffness);
  json.put_if("apparent_modulus", test.apparent_modulus);
  json.put_if("failure_load", test.failure_load);
  json.put_if("failure_moment", test.failure_moment);
  json.put_if("yield_load", test.yield_load);
  json.put_if("yield_moment", test.yield_moment);
  json.put_if("ultimate_load", test.ultimate_load);
  json.put_if("ultimate_moment", test.ultimate_moment);
  json.put("length", test.length);
  json.put("area", test.area);
  put_criterion(json, test.failure_criterion);
}

void put_conductivity(JsonWriter& json, const Conductivity& found) {
  json.put("conductivity", rows_of(found.columns));
  if (found.of_material) {
    json.put("formation_factor",
             std::array{found.formation_factor(0), found.formation_factor(1), found.formation_factor(2)});
    json.put("tortuosity", std::array{found.tortuosity(0), found.tortuosity(1), found.tortuosity(2)});
    json.put("porosity", found.porosity);
  }
  json.put("connected_share", found.connected_share);
}

/// `found` is a Result or a RefinementLevel.
template <class Found>
void put_stiffness(JsonWriter& json, const Problem& problem, const Found& found) {
  if (std::holds_alternative<Homogenization>(problem.analysis))
    json.put("stiffness", rows_of(found.stiffness_columns));
  if (found.conductivity) put_conductivity(json, *found.conductivity);
  if (found.constants)
    json.put("constants", [&, &constants = *found.constants] { put_constants(json, constants); });
  if (found.test) json.put("test", [&, &test = *found.test] { put_test(json, test); });
}

void put_level(JsonWriter& json, const Problem& problem, const Result& result, const RefinementLevel& level,
               bool converged) {
  json.put("size", level.size);
  json.put("spacing", level.spacing);
  json.put("resolution_error", estimate_if(converged, level.resolution_error));
  put_stiffness(json, problem, level);
  if (level.conductivity) return;
  std::size_t index = 0;
  json.key("cases").add_list(level.twice_energies, [&](double twice_energy) {
    json.add([&] {
      json.put("name", result.cases.at(index++).name);
      json.put("energy", twice_energy / 2);
    });
  });
}

void put_refinement(JsonWriter& json, const Problem& problem, const Result& result,
                    const Refinement& refinement) {
  json.put("accuracy", [&] {
    json.put("requested", refinement.accuracy);
    json.put("reached", result.converged && refinement.obstacle.empty());
    if (!refinement.obstacle.empty()) json.put("obstacle", refinement.obstacle);
  });
  json.key("levels").add_list(refinement.levels, [&](const RefinementLevel& level) {
    // A level that does not converge is the last.
    const bool converged = result.converged || &level != &refinement.levels.back();
    json.add([&] { put_level(json, problem, result, level, converged); });
  });
}

void put_answers(JsonWriter& json, const Problem& problem, const Result& result) {
  json.put("resolution_error", estimate_if(result.converged, result.resolution_error));
  if (result.converged) json.put_if("coarsening_error", result.coarsening_error);
  put_stiffness(json, problem, result);
  if (result.constants) {
    const IsotropicModuli cell = hill_moduli(*result.constants);
    if (const auto bounds = hashin_shtrikman_bounds(problem.materials, result.survey.volume_fractions))
      json.put("hashin_shtrikman", [&, &found = *bounds] { put_bounds(json, found, cell); });
  }
  if (result.failure_criterion) {
    json.put_if("failure_factor", result.cases.front().failure_factor);
    put_criterion(json, *result.failure_criterion);
  }
  json.put_if("expansion", result.expansion);
  json.put_if("biot", result.biot);
  if (result.refinement) put_refinement(json, problem, result, *result.refinement);
  if (result.validation) {
    json.put("validation", [&, &validation = *result.validation] {
      json.put("passed", validation.passed);
      json.put("relative_error", validation.relative_error);
      json.put("method", validation.method);
    });
  }
  json.key("cases").add_list(
      result.cases, [&](const CaseResult& solved) { json.add([&] { put_case(json, solved, problem); }); });
}

void put_costs(JsonWriter& json, const Outcome& outcome) {
  json.put("seconds", [&] {
    json.put("read", outcome.seconds.read);
    json.put("start", outcome.result.start_seconds);
    json.put("setup", outcome.result.setup_seconds);
    json.put("solve", outcome.result.solve_seconds);
    json.put("write", outcome.seconds.write);
    json.put("total", outcome.seconds.total);
  });
  json.put("memory", [&] {
    json.put("peak_device_bytes", outcome.result.peak_device_bytes);
    json.put("peak_host_bytes", outcome.peak_host_bytes);
  });
}

void put_summary(JsonWriter& json, const Outcome& outcome) {
  const Plan& plan = outcome.plan;
  json.put("format_version", 1);
  json.put("generator", generator_name);
  json.put("version", version);
  json.put("converged", outcome.result.converged);
  json.put("backend", plan.survey.backend == Backend::cuda ? "cuda" : "cpu");
  if (!plan.survey.backend_reason.empty()) json.put("backend_reason", plan.survey.backend_reason);
  json.put("device", plan.survey.device);
  json.put("ranks", plan.ranks);
  json.put("element", name_of(plan.survey.element));
  if (!plan.survey.element_reason.empty()) json.put("element_reason", plan.survey.element_reason);
  if (plan.survey.boundary) json.put("boundary", name_of(*plan.survey.boundary));
  if (!plan.survey.boundary_reason.empty()) json.put("boundary_reason", plan.survey.boundary_reason);
  json.put("mesh", [&] { put_mesh(json, plan); });
  json.put("materials", [&] { put_materials(json, plan); });
  put_answers(json, plan.config.problem, outcome.result);
  json.put("warnings", outcome.result.warnings);
  put_costs(json, outcome);
  if (plan.config.directory) {
    json.put("provenance", [&] {
      json.put("config", outcome.provenance.config);
      json.put("image", outcome.provenance.image);
      json.put("image_checksum", outcome.provenance.image_checksum);
      if (!outcome.provenance.fingerprint.empty()) json.put("fingerprint", outcome.provenance.fingerprint);
    });
  }
  add_setting(json.key("config"), plan.config.complete);
}

}  // namespace

std::string summary_json(const Outcome& outcome) {
  // A material takes about so much in each case, and once more in the config.
  constexpr std::size_t material_bytes = 2200;
  JsonWriter json(material_bytes * outcome.plan.config.problem.materials.size() *
                  (outcome.result.cases.size() + 1));
  json.add([&] { put_summary(json, outcome); });
  return std::move(json).finish();
}

Voxelization voxelization_of(const MeshSource& mesh) {
  using Source = Voxelization::Source;
  if (mesh.needs_image()) return {.source = Source::scan, .coarsened = mesh.coarsen > 1};
  const bool part = is_stl_part(mesh);
  const Source of_file = part ? Source::part : Source::scan;
  const bool curved = part || (mesh.generate && mesh.generate->shape != Shape::block);
  return {.source = mesh.generate ? Source::shape : of_file,
          .staircase = curved && mesh.voxels == Voxels::whole,
          .coarsened = mesh.coarsen > 1 && mesh.voxels != Voxels::partial};
}

}  // namespace feconv
