#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

#include "app/report/html.hpp"
#include "app/report/sections.hpp"
#include "app/report/wording.hpp"
#include "solver/materials/bounds.hpp"

namespace feconv::report {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// A polycrystal has thousands, and summary.json has them all.
constexpr std::size_t most_materials = 16;

constexpr std::string_view at_offset = " <small>at 0.2 % offset</small>";

std::string card(std::string_view name, std::optional<double> value, std::string_view unit = "") {
  return value ? fmt::format("<div><dt>{}</dt><dd>{}{}</dd></div>\n", name, number(*value), unit) : "";
}

std::string test_cards(const TestResult& test) {
  constexpr std::string_view for_bone = " <small>Pistoia, for bone</small>";
  // Beside a strength that was solved for, an elastic estimate would only mislead.
  const std::string estimate = test.ultimate_load || test.ultimate_moment
                                   ? ""
                                   : card("Failure load", test.failure_load, for_bone) +
                                         card("Failure moment", test.failure_moment, for_bone);
  return card("Stiffness", test.stiffness, test.moment ? " <small>per radian</small>" : "") +
         card("Apparent modulus", test.apparent_modulus) + card("Yield load", test.yield_load, at_offset) +
         card("Yield moment", test.yield_moment, at_offset) + card("Ultimate load", test.ultimate_load) +
         card("Ultimate moment", test.ultimate_moment) + estimate + card("Force", test.force) +
         card("Moment", test.moment) + card("Displacement", test.displacement) +
         card("Angle", test.angle, "°");
}

std::string cell_cards(const ElasticConstants& constants) {
  std::string cards;
  for (int i = 0; i < 3; ++i) cards += card(fmt::format("Young's modulus, {}", "xyz"[i]), constants.young[i]);
  return cards + card("Anisotropy index", constants.anisotropy) +
         card("Bulk modulus, Hill", constants.bulk.hill) + card("Shear modulus, Hill", constants.shear.hill) +
         card("P-wave speed", constants.vp) + card("S-wave speed", constants.vs);
}

std::string column_cards(const Result& result) {
  std::string cards;
  for (int i = 0; i < 6; ++i) {
    if (const auto& column = result.stiffness_columns[i]) {
      cards += card(fmt::format("Stiffness, {}", voigt_names[i]), (*column)[i]);
    }
  }
  return cards;
}

std::string conduction_cards(const Result& result) {
  std::string cards;
  if (!result.conductivity) {
    for (const PlaceResult& place : result.cases.front().places)
      cards += card("Flow in at " + escaped(place.name), place.flow);
    const auto [least, greatest] = temperature_range(result.cases.front().fluxes);
    return card("Greatest temperature", greatest) + card("Least temperature", least) + cards;
  }
  for (int i = 0; i < 3; ++i)
    cards += card(fmt::format("Conductivity, {}", "xyz"[i]), result.conductivity->along(i));
  for (int i = 0; i < 3; ++i)
    cards += card(fmt::format("Formation factor, {}", "xyz"[i]), result.conductivity->formation_factor(i));
  for (int i = 0; i < 3; ++i)
    cards += card(fmt::format("Tortuosity, {}", "xyz"[i]), result.conductivity->tortuosity(i));
  return cards;
}

std::string stress_cards(const CaseResult& solved) {
  double sum = 0;
  double volume = 0;
  double most = 0;
  for (const MaterialStatistics& material : solved.materials) {
    if (material.voxels == 0) continue;
    sum += material.von_mises.mean * material.volume;
    volume += material.volume;
    most = std::max(most, material.von_mises.max);
  }
  return card("Failure factor", solved.failure_factor, " <small>Pistoia, for bone</small>") +
         card("Mean von Mises stress", sum / volume) + card("Largest von Mises stress", most);
}

/// Formats `value` to the decimal place of the fifth digit of `largest`, so that noise shows as zero.
std::string beside(double value, double largest) {
  if (!std::isnormal(largest) || !std::isfinite(value)) return number(value);
  const int decimals = 4 - static_cast<int>(std::floor(std::log10(largest)));
  const double unit = std::pow(10.0, -decimals);
  if (std::abs(value) < unit / 2) return "<span class=zero>0</span>";
  if (decimals < 1 || decimals > 7) return number(std::round(value / unit) * unit, 5);
  return fmt::format("{}{:.{}f}", value < 0 ? "−" : "", std::abs(value), decimals);
}

double largest_of(std::span<const double> values, double so_far) {
  for (const double value : values) so_far = std::max(so_far, std::abs(value));
  return so_far;
}

std::vector<std::string> row_of(const std::string& heading, std::span<const double> values, double largest) {
  std::vector<std::string> row{heading};
  for (const double value : values) row.push_back(beside(value, largest));
  return row;
}

/// With a dash in the columns that were not solved.
template <std::size_t N>
Rows matrix_rows(const std::array<const char*, N>& names,
                 const std::array<std::optional<std::array<double, N>>, N>& columns) {
  double largest = 0;
  Rows rows{{""}};
  for (std::size_t i = 0; i < N; ++i) {
    largest = largest_of(columns[i].value_or(std::array<double, N>{}), largest);
    rows.front().emplace_back(names[i]);
  }
  for (std::size_t i = 0; i < N; ++i) {
    rows.push_back({names[i]});
    for (const auto& column : columns) rows.back().push_back(column ? beside((*column)[i], largest) : "–");
  }
  return rows;
}

/// The indices of the materials that have voxels. If there are too many to show, only the largest, and the
/// note then says so.
template <class Statistics>
std::vector<std::size_t> solved_materials(const std::vector<Statistics>& materials, std::string& note) {
  std::vector<std::size_t> indices(materials.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::erase_if(indices, [&](std::size_t index) { return materials[index].voxels == 0; });
  if (indices.size() > most_materials) {
    std::stable_sort(indices.begin(), indices.end(),
                     [&](std::size_t a, std::size_t b) { return materials[a].voxels > materials[b].voxels; });
    note += fmt::format(" These are the {} largest of {}; summary.json has them all.", most_materials,
                        count(std::ssize(indices)));
    indices.resize(most_materials);
  }
  return indices;
}

/// What the headline numbers rest on.
std::string assumptions(const Result& result) {
  const Survey& survey = result.survey;
  std::string text =
      survey.physics == Physics::conduction
          ? ""
          : fmt::format("Element: {}.", describe_choice(name_of(survey.element), survey.element_reason));
  if (survey.boundary)
    text += fmt::format(" Boundary: {}.", describe_choice(name_of(*survey.boundary), survey.boundary_reason));
  if (result.failure_criterion)
    text += fmt::format(" All loads may grow by the failure factor, by {}.",
                        describe_criterion(*result.failure_criterion));
  if (!result.test) return text;
  const TestResult& test = *result.test;
  if (test.apparent_modulus)
    text += fmt::format(" The apparent modulus is over an area of {:.5g}.", test.area);
  if (test.failure_load || test.failure_moment)
    text += fmt::format(" Failure is by {}.", describe_criterion(test.failure_criterion));
  return text;
}

std::string resolution_box(const ResolutionVerdict& resolution, Physics physics) {
  return fmt::format(
      "<dl class='resolution {}'><div><dt>Resolution error</dt><dd>{}</dd></div><div><dt>This estimates the "
      "error that the voxels' size leaves in the {}. {} are less exact."
      "</dt><dd>{}</dd></div></dl>\n",
      concern_class(resolution), resolution.amount, resolution.property,
      physics == Physics::conduction ? "Peak fluxes" : "Peak stresses and failure loads",
      escaped(fmt::to_string(fmt::join(resolution.sentences, " "))));
}

}  // namespace

const char* concern_class(const ResolutionVerdict& resolution) {
  return std::array{"met", "doubtful", "missed"}.at(static_cast<std::size_t>(resolution.concern));
}

std::string headline_numbers(const Result& result, const std::optional<ResolutionVerdict>& resolution) {
  std::string cards = result.constants ? cell_cards(*result.constants) : column_cards(result);
  const bool conducts = result.survey.physics == Physics::conduction;
  if (conducts) cards = conduction_cards(result);
  if (result.test) cards += test_cards(*result.test);
  if (cards.empty() && !result.cases.empty()) cards = stress_cards(result.cases.front());
  if (const LoadCurve* curve = result.curve(); curve != nullptr && !result.test && curve->yield_point)
    cards = card("Yield " + curve->effort_name, curve->yield_point->effort, at_offset) + cards;
  const std::string fraction = conducts ? "Conducting fraction" : "Solid fraction";
  const double solid = 100 * result.survey.matter_fraction;
  cards += card(fraction, solid, " <small>%</small>");
  if (result.survey.mask_fraction)
    cards +=
        card(fraction + " in the mask", 100 * result.survey.matter_fraction_in_mask, " <small>%</small>");
  return fmt::format(
      "<dl class=cards>{}</dl>\n{}<p class=note>{}</p>\n", cards + card("Density", result.survey.density),
      resolution ? resolution_box(*resolution, result.survey.physics) : "", escaped(assumptions(result)));
}

std::string stiffness_section(const Result& result) {
  const auto& columns = result.stiffness_columns;
  if (std::count(columns.begin(), columns.end(), std::nullopt) == 6 && !result.biot) return "";
  Rows rows = matrix_rows(voigt_names, columns);
  std::string note = "Each column is the mean stress under a unit strain, with engineering shear.";
  if (result.constants && !result.constants->soft_strains.empty()) {
    note += fmt::format(" <b>The cell has no stiffness against {}.</b>",
                        fmt::join(result.constants->soft_strains, "; "));
  }
  if (result.expansion) {
    rows.push_back(row_of("Expansion", *result.expansion, largest_of(*result.expansion, 0)));
  }
  if (result.biot) rows.push_back(row_of("Biot", *result.biot, 1));
  return section("Effective stiffness", note, fmt::format("<div class=matrix>{}</div>", table(rows)));
}

std::string conductivity_section(const Result& result) {
  if (!result.conductivity) return "";
  const Conductivity& found = *result.conductivity;
  Rows rows = matrix_rows(std::array{"x", "y", "z"}, found.columns);
  for (const AxisFigures& figures : figures_by_axis(found)) {
    rows.push_back({figures.name});
    for (const std::optional<double>& value : figures.values)
      rows.back().push_back(number(value.value_or(NAN), 5));
  }
  std::string note =
      "Each column is the mean flux over the whole box under a unit gradient, with its sign reversed. The "
      "connected share is that of the conductor which lies in pieces that cross the sample.";
  if (found.of_material)
    note += fmt::format(
        " Tortuosity is the formation factor times the porosity of {}, in which dead ends and isolated pores "
        "count too.",
        percentage(found.porosity));
  return section("Effective conductivity", note, fmt::format("<div class=matrix>{}</div>", table(rows)));
}

std::string flows_section(const Problem& problem, const Result& result, const CaseResult& shown) {
  std::string note = fmt::format("In the case <b>{}</b>. A flow is into the body.", escaped(shown.name));
  double largest = 0;
  for (const FluxStatistics& material : shown.fluxes) largest = largest_of(material.mean_flux, largest);
  Rows materials{{"Material", "Mean flux, x", "y", "z", "Largest", "Volume"}};
  for (const std::size_t m : solved_materials(shown.fluxes, note)) {
    materials.push_back(row_of(escaped(problem.materials.at(m).name), shown.fluxes[m].mean_flux, largest));
    materials.back().insert(materials.back().end(), {number(shown.fluxes[m].largest_flux),
                                                     percentage(result.survey.volume_fractions.at(m))});
  }
  Rows places{{"Condition", "Flow", "Mean temperature"}};
  for (const PlaceResult& place : shown.places)
    places.push_back({escaped(place.name), number(place.flow, 5), number(place.mean_temperature, 5)});
  return section("Flows", note, (shown.places.empty() ? "" : table(places)) + table(materials));
}

std::string bounds_section(const Problem& problem, const Result& result) {
  if (!result.constants) return "";
  const auto bounds = hashin_shtrikman_bounds(problem.materials, result.survey.volume_fractions);
  if (!bounds) return "";
  const IsotropicModuli cell = hill_moduli(*result.constants);
  Rows rows{{"Modulus", "Lower bound", "This cell, Hill", "Upper bound", "Of the upper bound"}};
  const auto add = [&](std::string name, const auto& modulus) {
    const double found = std::invoke(modulus, cell);
    const double upper = std::invoke(modulus, bounds->upper);
    rows.push_back({std::move(name), number(std::invoke(modulus, bounds->lower)), number(found),
                    number(upper), upper > 0 ? percentage(found / upper) : "–"});
  };
  add("Bulk", &IsotropicModuli::bulk);
  add("Shear", &IsotropicModuli::shear);
  add("Young's, from those", &IsotropicModuli::young);
  const bool walled =
      result.survey.boundary == CellBoundary::kinematic || result.survey.boundary == CellBoundary::direct;
  return section(
      "Hashin–Shtrikman bounds",
      fmt::format(
          "No isotropic mixture of these materials, in these shares, lies outside them. Nor does a "
          "periodic cell's average over all directions, such as Hill's, but for the resolution error. Its "
          "Young's or shear modulus along one axis may.{}",
          walled ? " <b>This boundary stiffens the cell, which may take it past the upper bound.</b>" : ""),
      table(rows));
}

std::string places_section(const CaseResult& shown) {
  // The walls of a confined test have reactions, but are no places.
  std::vector<std::pair<std::string, Vector3>> forces;
  double largest_shift = 0;
  double largest_moment = 0;
  double longest_arm = 0;
  for (const PlaceResult& place : shown.places) {
    forces.emplace_back(place.name, place.force);
    largest_shift = largest_of(place.mean_displacement, largest_shift);
    largest_moment = largest_of(place.moment, largest_moment);
    longest_arm = largest_of(place.centroid, longest_arm);
  }
  for (const auto& reaction : shown.reactions) {
    if (std::ranges::count(shown.places, reaction.first, &PlaceResult::name) == 0) forces.push_back(reaction);
  }
  if (forces.empty()) return "";
  // A force and a moment are each noise beside the other.
  double largest = longest_arm > 0 ? largest_moment / longest_arm : 0;
  for (const auto& [name, force] : forces) largest = largest_of(force, largest);
  Rows rows{{"Force", "x", "y", "z"}};
  for (const auto& [name, force] : forces) rows.push_back(row_of(escaped(name), force, largest));
  Rows moments{{"Moment", "x", "y", "z"}};
  Rows shifts{{"Mean displacement", "x", "y", "z"}};
  for (const PlaceResult& place : shown.places) {
    moments.push_back(row_of(escaped(place.name), place.moment, largest * longest_arm));
    shifts.push_back(row_of(escaped(place.name), place.mean_displacement, largest_shift));
  }
  return section("Supports and loads", "What each puts on the body. A moment is about the place's centroid.",
                 fmt::format("<div class='beside even'>{}{}</div>", table(rows),
                             shown.places.empty() ? "" : table(moments) + table(shifts)));
}

std::string materials_section(const Problem& problem, const Result& result, const CaseResult& shown) {
  std::string note = fmt::format("Von Mises stress in the load case <b>{}</b>.", escaped(shown.name));
  const std::vector<std::size_t> indices = solved_materials(shown.materials, note);
  if (indices.empty()) return "";
  constexpr std::size_t median = 3;
  constexpr std::size_t top = 6;
  static_assert(percentile_levels[median] == 50 && percentile_levels[top] == 99);
  Rows rows{{"Material", "Volume", "Mean", "Median", "99th percentile", "Largest"}};
  if (!shown.load_shares.empty()) rows.front().emplace_back("Load, lower / upper plate");
  for (const std::size_t index : indices) {
    const Distribution& stress = shown.materials[index].von_mises;
    rows.push_back({escaped(problem.materials.at(index).name),
                    percentage(result.survey.volume_fractions.at(index)), number(stress.mean),
                    number(stress.percentiles[median]), number(stress.percentiles[top]), number(stress.max)});
    if (shown.load_shares.empty()) continue;
    const LoadShare& share = shown.load_shares.at(index);
    rows.back().push_back(percentage(share.lower) + " / " + percentage(share.upper));
  }
  return section("Materials", note, table(rows));
}

}  // namespace feconv::report
