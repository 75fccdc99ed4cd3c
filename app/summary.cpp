#include "app/summary.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "app/version.hpp"

namespace feconv {
namespace {

using Json = nlohmann::ordered_json;

/// A part appears only where it applies.
template <typename T>
void put_if(Json& object, const char* key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}

Json config_json(const Setting& setting) {
  Json json = setting.is_map() ? Json::object() : Json::array();
  switch (setting.kind) {
    case Setting::Kind::empty:
      return nullptr;
    case Setting::Kind::text:
      return setting.spelling;
    case Setting::Kind::flag:
      return setting.value != 0;
    case Setting::Kind::number:
      // JSON has no infinity, and the parser takes YAML's word for it in quotes too.
      if (std::isinf(setting.value)) return setting.value > 0 ? ".inf" : "-.inf";
      if (setting.value != std::floor(setting.value) || std::abs(setting.value) > 0x1p53)
        return setting.value;
      return static_cast<Index>(setting.value);
    case Setting::Kind::list:
      for (const Setting& child : setting.children) json.push_back(config_json(child));
      break;
    case Setting::Kind::map:
      for (const Setting& child : setting.children) json[child.key] = config_json(child);
      break;
  }
  return json;
}

/// Adds a key that is known to be new, without the search that makes thousands of materials slow.
void append(Json& object, const std::string& key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
}

Json mesh_json(const Plan& plan) {
  constexpr std::array spacing_sources{"config", "file", "default", "default"};
  Json json;
  json["size"] = plan.image.size;
  json["spacing"] = plan.image.spacing;
  json["spacing_source"] = spacing_sources.at(static_cast<std::size_t>(plan.image.spacing_source));
  json["unit"] = plan.image.unit.empty() ? Json() : Json(plan.image.unit);
  json["origin"] = plan.image.origin;
  json["direction"] = plan.image.direction;
  json["solid_voxels"] = plan.survey.solid_voxels;
  json["removed_voxels"] = plan.survey.removed_voxels;
  json["kept_pieces"] = plan.survey.kept_pieces;
  json["removed_pieces"] = plan.survey.removed_pieces;
  put_if(json, "density", plan.survey.density);
  put_if(json, "mask_fraction", plan.survey.mask_fraction);
  return json;
}

Json distribution_json(const Distribution& distribution) {
  Json json;
  json["mean"] = distribution.mean;
  json["deviation"] = distribution.deviation;
  json["max"] = distribution.max;
  for (std::size_t i = 0; i < percentile_levels.size(); ++i) {
    json["percentiles"][fmt::format("{}", percentile_levels[i])] = distribution.percentiles[i];
  }
  return json;
}

Json statistics_json(const MaterialStatistics& statistics) {
  Json json;
  json["voxels"] = statistics.voxels;
  json["mean_strain"] = statistics.mean_strain;
  json["mean_stress"] = statistics.mean_stress;
  json["strain_deviation"] = statistics.strain_deviation;
  json["stress_deviation"] = statistics.stress_deviation;
  json["von_mises"] = distribution_json(statistics.von_mises);
  json["equivalent_strain"] = distribution_json(statistics.equivalent_strain);
  return json;
}

Json case_json(const CaseResult& result, const Problem& problem) {
  const std::vector<Material>& materials = problem.materials;
  const Convergence& convergence = result.convergence;
  Json json;
  json["name"] = result.name;
  json["converged"] = convergence.converged;
  if (!convergence.converged) json["reason"] = convergence.reason;
  json["iterations"] = convergence.iterations;
  json["residual"] = convergence.residual;
  if (convergence.promoted) json["finished_in_double"] = true;
  json["mean_strain"] = result.mean_strain;
  json["mean_strain_over"] = std::holds_alternative<Homogenization>(problem.analysis) ? "box" : "solid";
  json["mean_stress"] = result.mean_stress;
  for (const auto& [name, force] : result.reactions) json["reactions"][name] = force;
  Json& by_material = json["materials"] = Json::object();
  for (std::size_t m = 0; m < result.materials.size(); ++m) {
    if (result.materials[m].voxels == 0) continue;
    Json entry = statistics_json(result.materials[m]);
    if (!result.load_shares.empty()) {
      entry["load_share"]["lower"] = result.load_shares[m].lower;
      entry["load_share"]["upper"] = result.load_shares[m].upper;
    }
    append(by_material, materials[m].name, std::move(entry));
  }
  return json;
}

Json materials_json(const Plan& plan) {
  Json json = Json::object();
  for (std::size_t m = 0; m < plan.survey.volume_fractions.size(); ++m) {
    Json entry;
    entry["volume_fraction"] = plan.survey.volume_fractions[m];
    if (plan.survey.mask_fraction)
      entry["volume_fraction_in_mask"] = plan.survey.volume_fractions[m] / *plan.survey.mask_fraction;
    append(json, plan.config.problem.materials[m].name, std::move(entry));
  }
  return json;
}

Json stiffness_json(const Result& result) {
  Json rows;
  for (std::size_t i = 0; i < 6; ++i) {
    for (const auto& column : result.stiffness_columns)
      rows[i].push_back(column ? Json((*column)[i]) : Json());
  }
  return rows;
}

Json averages_json(const ModulusAverages& averages) {
  Json json;
  json["voigt"] = averages.voigt;
  json["reuss"] = averages.reuss;
  json["hill"] = averages.hill;
  return json;
}

Json constants_json(const ElasticConstants& constants) {
  constexpr std::string_view axes = "xyz";
  Json json;
  json["young"] = constants.young;
  json["shear_moduli"]["yz"] = constants.shear_moduli[0];
  json["shear_moduli"]["xz"] = constants.shear_moduli[1];
  json["shear_moduli"]["xy"] = constants.shear_moduli[2];
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) {
      const std::optional<double>& ratio = constants.poisson[i][j];
      if (i != j) json["poisson"][std::string{axes[i], axes[j]}] = ratio ? Json(*ratio) : Json();
    }
  }
  json["bulk"] = averages_json(constants.bulk);
  json["shear"] = averages_json(constants.shear);
  put_if(json, "anisotropy", constants.anisotropy);
  json["orthotropic_axes"] = constants.orthotropic_axes;
  json["orthotropic_misfit"] = constants.orthotropic_misfit;
  put_if(json, "vp", constants.vp);
  put_if(json, "vs", constants.vs);
  put_if(json, "compliance", constants.compliance);
  if (!constants.soft_strains.empty()) json["soft_strains"] = constants.soft_strains;
  return json;
}

Json test_json(const TestResult& test) {
  Json json;
  put_if(json, "force", test.force);
  put_if(json, "displacement", test.displacement);
  put_if(json, "strain", test.strain);
  put_if(json, "moment", test.moment);
  put_if(json, "angle", test.angle);
  json["stiffness"] = test.stiffness;
  put_if(json, "apparent_modulus", test.apparent_modulus);
  put_if(json, "failure_load", test.failure_load);
  put_if(json, "failure_moment", test.failure_moment);
  json["length"] = test.length;
  json["area"] = test.area;
  Json& criterion = json["failure_criterion"];
  criterion["name"] = "Pistoia";
  criterion["made_for"] = "bone";
  criterion["critical_strain"] = test.failure_criterion.critical_strain;
  criterion["critical_volume"] = test.failure_criterion.critical_volume;
  criterion["materials"] = test.failure_criterion.materials;
  return json;
}

void put_answers(Json& json, const Problem& problem, const Result& result) {
  if (std::holds_alternative<Homogenization>(problem.analysis)) json["stiffness"] = stiffness_json(result);
  if (result.constants) json["constants"] = constants_json(*result.constants);
  put_if(json, "expansion", result.expansion);
  put_if(json, "biot", result.biot);
  if (result.test) json["test"] = test_json(*result.test);
  if (result.validation) {
    json["validation"]["passed"] = result.validation->passed;
    json["validation"]["relative_error"] = result.validation->relative_error;
    json["validation"]["method"] = result.validation->method;
  }
  json["cases"] = Json::array();
  for (const CaseResult& solved : result.cases) json["cases"].push_back(case_json(solved, problem));
}

void put_costs(Json& json, const Outcome& outcome) {
  json["seconds"]["read"] = outcome.seconds.read;
  json["seconds"]["start"] = outcome.result.start_seconds;
  json["seconds"]["setup"] = outcome.result.setup_seconds;
  json["seconds"]["solve"] = outcome.result.solve_seconds;
  json["seconds"]["write"] = outcome.seconds.write;
  json["seconds"]["total"] = outcome.seconds.total;
  json["memory"]["peak_device_bytes"] = outcome.result.peak_device_bytes;
  json["memory"]["peak_host_bytes"] = outcome.peak_host_bytes;
}

}  // namespace

std::string summary_json(const Outcome& outcome) {
  const Plan& plan = outcome.plan;
  Json json;
  json["format_version"] = 1;
  json["generator"] = generator_name;
  json["version"] = version;
  json["converged"] = outcome.result.converged;
  json["backend"] = plan.survey.backend == Backend::cuda ? "cuda" : "cpu";
  if (!plan.survey.backend_reason.empty()) json["backend_reason"] = plan.survey.backend_reason;
  json["device"] = plan.survey.device;
  json["ranks"] = plan.ranks;
  json["element"] = name_of(plan.survey.element);
  if (!plan.survey.element_reason.empty()) json["element_reason"] = plan.survey.element_reason;
  if (plan.survey.boundary) json["boundary"] = name_of(*plan.survey.boundary);
  if (!plan.survey.boundary_reason.empty()) json["boundary_reason"] = plan.survey.boundary_reason;
  json["mesh"] = mesh_json(plan);
  json["materials"] = materials_json(plan);
  put_answers(json, plan.config.problem, outcome.result);
  json["warnings"] = outcome.result.warnings;
  put_costs(json, outcome);
  if (plan.config.directory) {
    json["provenance"]["config"] = outcome.provenance.config;
    json["provenance"]["image"] = outcome.provenance.image;
    json["provenance"]["image_checksum"] = outcome.provenance.image_checksum;
  }
  json["config"] = config_json(plan.config.complete);
  // A path or a name need not be UTF-8, and must not cost the run its results.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace feconv
