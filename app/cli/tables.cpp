#include "app/cli/tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "app/report/resolution.hpp"
#include "app/report/sweep_report.hpp"
#include "app/report/wording.hpp"
#include "app/summary.hpp"
#include "kernels/runtime/host_memory.hpp"

namespace feconv {
namespace {

std::string row(std::string_view heading, std::string_view text) {
  return fmt::format("{:<17} {}\n", heading, text);
}

using Cells = std::vector<std::string>;

/// The first column is set to the left and the others to the right. Each is as wide as `least` says, or as
/// its longest cell needs to stand clear of the one before.
std::string columns(const std::vector<Cells>& rows, std::vector<std::size_t> least) {
  for (const Cells& cells : rows) {
    for (std::size_t c = 0; c < cells.size(); ++c)
      least.at(c) = std::max(least.at(c), cells[c].size() + (c > 0 ? 2 : 0));
  }
  std::string text;
  for (const Cells& cells : rows) {
    text += fmt::format("{:<{}}", cells[0], least[0]);
    for (std::size_t c = 1; c < cells.size(); ++c) text += fmt::format("{:>{}}", cells[c], least[c]);
    text += '\n';
  }
  return text;
}

/// Rows of a heading and up to six numbers.
std::string number_columns(const std::vector<Cells>& rows, std::size_t heading_width = 18) {
  return columns(rows, {heading_width, 13, 13, 13, 13, 13, 13});
}

std::string number_row(std::string_view heading, const std::optional<double>& value) {
  return value ? row(heading, fmt::format("{:.6g}", *value)) : "";
}

/// As many decimals as give the largest six digits, so that rounding noise shows as zero.
std::string rounded(double value, double largest) {
  if (largest == 0) return "0";
  if (!(largest >= 1e-5 && largest < 1e7))
    return std::abs(value) < 1e-6 * largest ? "0" : fmt::format("{:.4e}", value);
  const int decimals = std::max(0, 5 - static_cast<int>(std::floor(std::log10(largest))));
  return fmt::format("{:.{}f}", std::abs(value) < 0.5 * std::pow(10.0, -decimals) ? 0 : value, decimals);
}

double largest_of(std::span<const double> values) {
  return std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
}

Cells vector_cells(const std::string& heading, std::span<const double> values) {
  Cells cells{heading};
  for (const double value : values) cells.push_back(rounded(value, largest_of(values)));
  return cells;
}

std::string describe_calibration(const Calibration& calibration) {
  const auto [slope, intercept] = calibration.scaling;
  return fmt::format("{:.6g} x value {} {:.6g}{}{}", slope, intercept < 0 ? '-' : '+', std::abs(intercept),
                     calibration.unit.empty() ? "" : ", in ", calibration.unit);
}

/// What the steps found out or chose.
std::string step_rows(const Plan& plan) {
  const PreparationRecord& record = plan.image.record;
  const MeshSource& mesh = plan.config.mesh;
  std::string text;
  if (record.calibration) text += row("Calibration", describe_calibration(*record.calibration));
  if (record.interpolation)
    text +=
        row("Interpolation", describe_choice(name_of(*record.interpolation), record.interpolation_reason));
  if (record.caps) {
    text +=
        row("Caps", fmt::format("{} voxels thick, and {} deep", fmt::join(record.caps->thickness, " and "),
                                fmt::join(record.caps->depth, " and ")));
  }
  if (plan.values && (mesh.caps || mesh.crop_to_solid))
    text += row("Not yet applied", "caps and a crop to the solid need the materials");
  return text;
}

std::string image_rows(const Plan& plan) {
  const ImageInfo& image = plan.image;
  constexpr std::array sources{"from the config", "from the file",
                               "the default: set mesh.spacing for real units", "that along z is a default"};
  const std::string exchanged = plan.config.mesh.rotation ? "" : describe_exchanged_axes(image.direction);
  return row("Image", fmt::format("{} voxels", fmt::join(image.size, " x "))) +
         row("Spacing",
             fmt::format("{:.6g}{}{} ({})", fmt::join(image.spacing, " x "), image.unit.empty() ? "" : " ",
                         image.unit, sources.at(static_cast<std::size_t>(image.spacing_source)))) +
         (exchanged.empty() ? "" : row("Axes", exchanged)) + step_rows(plan);
}

Cells share_cells(const std::string& name, double share, Index voxels) {
  return {"  " + name, std::to_string(voxels), fmt::format("{:.3f} %", 100 * share)};
}

std::string share_columns(const std::vector<Cells>& rows) { return "\n" + columns(rows, {30, 12, 12, 14}); }

std::string value_rows(const ValueListing& listing, Index total, Physics physics) {
  std::vector<Cells> rows{{listing.banded ? "Values" : "Value", "Voxels", "Share"}};
  const auto add = [&](const std::string& name, Index voxels) {
    if (voxels > 0)
      rows.push_back(share_cells(name, static_cast<double>(voxels) / static_cast<double>(total), voxels));
  };
  for (const ValueCount& count : listing.rows) {
    add(count.low == count.high ? fmt::format("{}", count.low)
                                : fmt::format("{} to {}", count.low, count.high),
        count.voxels);
  }
  add("NaN", listing.nan_voxels);
  add("masked", listing.masked_voxels);
  std::string text = share_columns(rows);
  rows = {{"Common values among these"}};
  for (const ValueCount& count : listing.common) add(fmt::format("{}", count.low), count.voxels);
  if (!listing.common.empty()) text += share_columns(rows);
  return text + fmt::format(
                    "\nThe config has no materials yet. Give each value one, as in\n\nmaterials:\n"
                    "  - {{{}, void: true}}\n  - {{{}, {}}}\n",
                    listing.banded ? "below: 100" : "labels: 0",
                    listing.banded ? "range: [100, .inf]" : "labels: 1",
                    physics == Physics::conduction ? "conductivity: 1" : "young: 1000, poisson: 0.3");
}

std::string material_rows(const Plan& plan) {
  const std::vector<Material>& materials = plan.config.problem.materials;
  const Physics physics = plan.survey.physics;
  const char* const emptiness = physics == Physics::conduction ? " (insulator)" : " (void)";
  const bool mask = plan.survey.mask_fraction.has_value();
  std::vector<Cells> rows{{"Material", "Voxels", "Share"}};
  if (mask) rows[0].emplace_back("In the mask");
  for (std::size_t m = 0; m < materials.size(); ++m) {
    const double share = plan.survey.volume_fractions[m];
    rows.push_back(share_cells(materials[m].name + (materials[m].is_matter(physics) ? "" : emptiness), share,
                               std::llround(share * static_cast<double>(product(plan.image.size)))));
    if (mask) rows.back().push_back(fmt::format("{:.3f} %", 100 * plan.survey.volume_fractions_in_mask[m]));
  }
  return share_columns(rows);
}

std::string case_rows(const Result& result) {
  if (result.cases.empty()) return "";
  std::vector<Cells> rows{{"Case", "Iterations", "Residual"}};
  for (const CaseResult& solved : result.cases) {
    const Convergence& convergence = solved.convergence;
    rows.push_back(
        {solved.name, std::to_string(convergence.iterations), fmt::format("{:.1e}", convergence.residual)});
    if (!convergence.converged) rows.back().emplace_back(solved.curve ? "NOT FINISHED" : "NOT CONVERGED");
  }
  return columns(rows, {16, 12, 12, 0});
}

/// Empty if no column was solved.
template <std::size_t N>
std::string matrix_rows(std::string_view heading,
                        const std::array<std::optional<std::array<double, N>>, N>& solved) {
  double largest = -1;
  for (const auto& column : solved) {
    if (column) largest = std::max(largest, largest_of(*column));
  }
  if (largest < 0) return "";
  std::vector<Cells> rows(N, Cells(1));
  for (std::size_t i = 0; i < N; ++i) {
    for (const auto& column : solved) rows[i].push_back(column ? rounded((*column)[i], largest) : "-");
  }
  return fmt::format("\n{}\n{}", heading, number_columns(rows, 0));
}

std::string conductivity_rows(const Conductivity& found) {
  std::string text = matrix_rows("Conductivity (x, y, z)", found.columns) + "\n";
  std::vector<Cells> rows;
  for (const AxisFigures& figures : figures_by_axis(found)) {
    rows.push_back({figures.name});
    for (const std::optional<double>& value : figures.values)
      rows.back().push_back(value ? fmt::format("{:.6g}", *value) : "-");
  }
  text += number_columns(rows);
  return found.of_material
             ? text +
                   row("Porosity", fmt::format("{:.6g}, with dead ends and isolated pores", found.porosity))
             : text;
}

/// Of conduction under the user's conditions.
std::string flow_rows(const CaseResult& solved) {
  double largest = 0;
  for (const PlaceResult& place : solved.places) largest = std::max(largest, std::abs(place.flow));
  std::vector<Cells> rows{{"Condition", "Flow in", "Mean temperature"}};
  for (const PlaceResult& place : solved.places)
    rows.push_back(
        {"  " + place.name, rounded(place.flow, largest), fmt::format("{:.6g}", place.mean_temperature)});
  return "\n" + number_columns({vector_cells("Mean flux", solved.mean_flux)}) +
         row("Temperatures",
             fmt::format("from {:.6g}", fmt::join(temperature_range(solved.fluxes), " to "))) +
         "\n" + number_columns(rows);
}

std::string constant_rows(const ElasticConstants& constants) {
  return "\n" + row("Young (x, y, z)", fmt::format("{:.6g}", fmt::join(constants.young, "  "))) +
         number_row("Bulk (Hill)", constants.bulk.hill) + number_row("Shear (Hill)", constants.shear.hill) +
         number_row("Anisotropy", constants.anisotropy) + number_row("Vp", constants.vp) +
         number_row("Vs", constants.vs);
}

std::string test_rows(const TestResult& test) {
  return "\n" + number_row("Force", test.force) + number_row("Displacement", test.displacement) +
         number_row("Moment", test.moment) + number_row("Angle (degrees)", test.angle) +
         number_row("Stiffness", test.stiffness) + number_row("Apparent modulus", test.apparent_modulus) +
         (test.apparent_modulus ? number_row("  over the area", test.area) : "") +
         number_row("Failure load", test.failure_load) + number_row("Failure moment", test.failure_moment) +
         (test.failure_load || test.failure_moment ? row("  by", describe_criterion(test.failure_criterion))
                                                   : "") +
         number_row("Yield load", test.yield_load) + number_row("Yield moment", test.yield_moment) +
         number_row("Ultimate load", test.ultimate_load) +
         number_row("Ultimate moment", test.ultimate_moment) +
         ((test.ultimate_load && !test.yield_load) || (test.ultimate_moment && !test.yield_moment)
              ? row("Yield point", "not found: it lies at 0.2 % of plastic strain")
              : "");
}

std::string curve_rows(const LoadCurve& curve) {
  // Of very many steps, every few are enough to show the curve.
  constexpr std::size_t most_rows = 40;
  const std::size_t stride = (curve.steps.size() + most_rows - 1) / most_rows;
  std::vector<Cells> rows{{"Step", "Factor", capitalised(curve.travel_name), capitalised(curve.effort_name),
                           "Yielded", "Iterations"}};
  for (std::size_t k = 1; k <= curve.steps.size(); ++k) {
    const LoadStep& step = curve.steps[k - 1];
    if (k % stride != 0 && k < curve.steps.size()) continue;
    rows.push_back({std::to_string(k), fmt::format("{:.4g}", step.factor),
                    fmt::format("{:.6g}", step.point.travel + 0.0),
                    rounded(step.point.effort, std::abs(curve.ultimate_effort)),
                    fmt::format("{:.1f} %", 100 * step.yielded_fraction), std::to_string(step.iterations)});
  }
  if (curve.travel_name != "factor") return "\n" + columns(rows, {6, 10, 14, 14, 10, 12});
  // Where no place leads, the curve's own two columns would repeat the others.
  for (Cells& row : rows) row.erase(row.begin() + 2, row.begin() + 4);
  return "\n" + columns(rows, {6, 10, 10, 12});
}

/// Of a case whose load the user chose.
std::string response_rows(const CaseResult& solved) {
  const std::string means =
      "\n" +
      number_columns(
          {vector_cells(solved.name == "load" ? "Mean strain" : "Solid mean strain", solved.mean_strain),
           vector_cells("Mean stress", solved.mean_stress)}) +
      (solved.curve && solved.curve->yield_point
           ? number_columns({vector_cells("Stress at yield", solved.curve->yield_stress)})
           : "");
  std::vector<Cells> reactions;
  for (const auto& [name, force] : solved.reactions) reactions.push_back(vector_cells("  " + name, force));
  std::vector<Cells> shifts;
  for (const PlaceResult& place : solved.places)
    shifts.push_back(vector_cells("  " + place.name, place.mean_displacement));
  return means + (reactions.empty() ? "" : "\nReactions (x, y, z)\n") + number_columns(reactions) +
         (shifts.empty() ? "" : "\nMean displacements (x, y, z)\n") + number_columns(shifts);
}

/// Of a static analysis.
std::string failure_rows(const CaseResult& solved, const FailureCriterion& criterion) {
  if (!solved.failure_factor) return "";
  std::vector<Cells> forces;
  forces.reserve(solved.places.size());
  // The forces of a plastic solid do not grow with the factor.
  if (!solved.curve) {
    for (const PlaceResult& place : solved.places)
      forces.push_back(vector_cells("  " + place.name, place.force_at(*solved.failure_factor)));
  }
  return "\n" + number_row("Failure factor", solved.failure_factor) +
         row("  by", describe_criterion(criterion)) +
         (forces.empty() ? "" : "\nForces at failure (x, y, z)\n") + number_columns(forces);
}

std::string level_rows(const Result& result, const Refinement& refinement) {
  const std::vector<LevelSeries> series = headline_series(result);
  std::vector<Cells> rows{{"Level"}};
  for (const RefinementLevel& level : refinement.levels)
    rows.push_back({fmt::format("{}", fmt::join(level.size, " x "))});
  if (!series.empty() && series.front().extrapolated) rows.push_back({"Extrapolated"});
  for (const LevelSeries& one : series) {
    auto cells = rows.begin();
    cells->push_back(one.name);
    for (const double value : one.values) (++cells)->push_back(fmt::format("{:.6g}", value));
    if (one.extrapolated) rows.back().push_back(fmt::format("{:.6g}", *one.extrapolated));
  }
  return "\n" + number_columns(rows);
}

std::string resolution_rows(const ResolutionVerdict& resolution) {
  std::string text =
      "\n" + row("Resolution error", fmt::format("{}, in the {}", resolution.amount, resolution.property));
  for (const std::string& sentence : resolution.sentences) text += row("", sentence);
  return text;
}

}  // namespace

std::string describe_start(const Plan& plan) {
  const Survey& survey = plan.survey;
  const bool conducts = survey.physics == Physics::conduction;
  return image_rows(plan) +
         row(conducts ? "Conductor" : "Solid", fmt::format("{} voxels", survey.solid_voxels)) +
         row("Removed", fmt::format("{} voxels, {} loose piece{}", survey.removed_voxels,
                                    survey.removed_pieces, survey.removed_pieces == 1 ? "" : "s")) +
         (conducts ? "" : row("Element", describe_choice(name_of(survey.element), survey.element_reason))) +
         (survey.boundary
              ? row("Boundary", describe_choice(name_of(*survey.boundary), survey.boundary_reason))
              : "") +
         row("Back end",
             fmt::format("{} ({})", survey.backend == Backend::cuda ? "cuda" : "cpu", survey.device)) +
         (survey.backend_reason.empty() ? "" : row("No GPU", survey.backend_reason)) +
         (plan.ranks > 1 ? row("Ranks", fmt::format("{}, each with such a back end", plan.ranks)) : "");
}

std::string describe_level(const Plan& plan, int level) {
  return row(fmt::format("Level {}", level), fmt::format("{} voxels", fmt::join(plan.image.size, " x ")));
}

std::string describe_check(const Plan& plan) {
  if (plan.values)
    return image_rows(plan) +
           value_rows(*plan.values, product(plan.image.size), plan.config.problem.physics());
  const Survey& survey = plan.survey;
  std::string memory = format_bytes(static_cast<double>(survey.host_bytes));
  if (survey.backend == Backend::cuda) {
    memory += fmt::format(", and {} on the GPU", format_bytes(static_cast<double>(survey.device_bytes)));
  }
  if (plan.ranks > 1) memory += ", for each rank";
  return describe_start(plan) +
         row("Cases",
             survey.case_names.empty() ? "none" : fmt::format("{}", fmt::join(survey.case_names, ", "))) +
         row("Memory needed", memory) + row("Disk needed", format_bytes(plan.disk_bytes)) +
         (plan.config.accuracy
              ? row("Accuracy", "this is the first level: each further one needs up to 8 times as much")
              : "") +
         material_rows(plan);
}

std::string describe_in_brief(const Plan& plan) {
  const std::optional<Calibration>& calibration = plan.image.record.calibration;
  return fmt::format("{} voxels of {:.6g}, {:.2f} % solid, {} of disk{}", fmt::join(plan.image.size, " x "),
                     fmt::join(plan.image.spacing, " x "), 100 * plan.survey.matter_fraction,
                     format_bytes(plan.disk_bytes),
                     calibration ? ". Calibration: " + describe_calibration(*calibration) : "");
}

std::string describe_sweep(const Table& table, const std::vector<std::string>& names) {
  const std::vector<MainResult> results = main_results(table);
  std::vector<Cells> rows{{"Run"}};
  for (const MainResult& result : results) rows[0].push_back(result.title);
  for (std::size_t k = 0; k < names.size(); ++k) {
    rows.push_back({names[k]});
    for (const MainResult& result : results) {
      const std::optional<double> value = number_in(table.rows[k][result.column]);
      rows.back().push_back(value ? fmt::format("{:.6g}", *value) : "-");
    }
  }
  return columns(rows, std::vector<std::size_t>(rows[0].size()));
}

std::string describe_results(const Outcome& outcome) {
  const Result& result = outcome.result;
  std::string text =
      case_rows(result) + matrix_rows("Stiffness (xx, yy, zz, yz, xz, xy)", result.stiffness_columns);
  if (result.conductivity) text += conductivity_rows(*result.conductivity);
  if (result.constants) text += constant_rows(*result.constants);
  std::vector<Cells> tensors;
  if (result.expansion) tensors.push_back(vector_cells("Expansion", *result.expansion));
  if (result.biot) tensors.push_back(vector_cells("Biot", *result.biot));
  text += number_columns(tensors);
  if (const LoadCurve* curve = result.curve()) text += curve_rows(*curve);
  if (result.test) text += test_rows(*result.test);
  for (const CaseResult& solved : result.cases) {
    if (!result.test && (solved.name == "solution" || solved.name == "load"))
      text += result.survey.physics == Physics::conduction ? flow_rows(solved) : response_rows(solved);
  }
  if (result.failure_criterion) text += failure_rows(result.cases.front(), *result.failure_criterion);
  if (result.refinement) text += level_rows(result, *result.refinement);
  if (const auto resolution = judge_resolution(result, voxelization_of(outcome.plan.config.mesh)))
    text += resolution_rows(*resolution);
  if (result.validation) {
    text += "\n" +
            row("Validation", fmt::format("{}: {:.1e} from Eigen's {} solve",
                                          result.validation->passed ? "passed" : "FAILED",
                                          result.validation->relative_error,
                                          result.curve() != nullptr ? "Newton" : result.validation->method));
  }
  return text;
}

}  // namespace feconv
