#include "solver/analyses/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "solver/analyses/boundary/wrap.hpp"
#include "solver/analyses/element_choice.hpp"
#include "solver/analyses/specimen/vectors.hpp"
namespace feconv::analyses {
namespace {

constexpr double most_removed = 0.05;
constexpr double most_poisson = 0.45;
constexpr double most_coupling = 0.25;
constexpr double most_strain = 0.1;

void warn_of_removal(const Specimen& specimen, std::vector<std::string>& warnings) {
  const double share = ratio(specimen.removed_voxels(), specimen.removed_voxels() + specimen.kept_voxels());
  if (share <= most_removed || specimen.kept_voxels() == 0) return;
  if (specimen.model().physics == Physics::conduction) {
    warnings.push_back(
        fmt::format("{:.3g} % of the conductor lies in {} loose piece{}, through which nothing flows. If "
                    "that is a surprise, check the segmentation; a finer scan may join them.",
                    100 * share, specimen.removed_pieces(), specimen.removed_pieces() == 1 ? "" : "s"));
    return;
  }
  warnings.push_back(
      fmt::format("{:.3g} % of the solid was removed, in {} loose piece{} that can carry no load. Check the "
                  "segmentation and the labels; a finer scan may join them.",
                  100 * share, specimen.removed_pieces(), specimen.removed_pieces() == 1 ? "" : "s"));
}

void warn_of_wrap(const Specimen& specimen, std::vector<std::string>& warnings) {
  const std::optional<WrapCut> cut = find_cut_stiffness(specimen.model());
  if (!cut) return;
  const bool conducts = specimen.model().physics == Physics::conduction;
  warnings.push_back(fmt::format(
      "The image is not periodic: {}, so wrapping it makes it {}. For such a "
      "sample, compare with 'boundary: {}'.",
      cut->describe(), conducts ? "conduct too little" : "too soft", conducts ? "plates" : "mixed"));
}

void warn_of_locking(const Specimen& specimen, std::vector<std::string>& warnings) {
  const Material* locking = solid_with_poisson_above(specimen, most_poisson);
  if (locking == nullptr) return;
  warnings.push_back(
      fmt::format("The material '{}' is nearly incompressible. Fully integrated elements lock on it, and are "
                  "too stiff where it changes shape. Use 'element: auto' or 'hybrid'.",
                  locking->name));
}

/// The first of the materials in the image that `lacks` something, or null.
template <class Predicate>
const Material* find_lacking(const Specimen& specimen, const Predicate& lacks) {
  const std::vector<const Material*> present = specimen.present();
  const auto found =
      std::ranges::find_if(present, [&](const Material* material) { return lacks(*material); });
  return found == present.end() ? nullptr : *found;
}

}  // namespace

void warn_of_specimen(const Specimen& specimen, const SolverOptions& options,
                      std::vector<std::string>& warnings) {
  warn_of_removal(specimen, warnings);
  warn_of_wrap(specimen, warnings);
  const Model& model = specimen.model();
  if (model.physics == Physics::elasticity && model.formulation == Formulation::full)
    warn_of_locking(specimen, warnings);
  if (options.precision == Precision::single_precision) {
    warnings.emplace_back(
        "With 'precision: single' the solver stops on its own estimate of the residual, and the true "
        "residual may be above the tolerance. Use 'precision: mixed' for a checked answer.");
  }
}

double rough_energy(const MaterialStatistics& material) {
  return material.volume * material.von_mises.mean * material.equivalent_strain.mean;
}

void warn_of_large_strain(const CaseResult& solved, double applied, std::vector<std::string>& warnings) {
  double most_energy = 0;
  for (const MaterialStatistics& material : solved.materials)
    most_energy = std::max(most_energy, rough_energy(material));
  double strain = std::abs(applied);
  for (const double mean : solved.mean_strain) strain = std::max(strain, std::abs(mean));
  // A peak at a corner proves nothing, and nor does the strain of a filler, which holds next to no energy.
  static_assert(percentile_levels.back() == 99);
  for (const MaterialStatistics& material : solved.materials) {
    if (rough_energy(material) >= most_energy / 10)
      strain = std::max(strain, material.equivalent_strain.percentiles.back());
  }
  if (!solved.convergence.converged || strain <= 1.001 * most_strain) return;
  warnings.push_back(fmt::format(
      "Strains reach {:.3g} %, but the equations hold only for small ones. Stiffness does not depend on the "
      "load's size; for real stresses and displacements, check the load and its units: 1 % is 0.01.",
      100 * strain));
}

void warn_of_soft_strains(const std::vector<std::string>& strains, std::vector<std::string>& warnings) {
  if (strains.empty()) return;
  std::string list;
  for (const std::string& strain : strains) list += (list.empty() ? "" : ", ") + strain;
  warnings.push_back(
      fmt::format("The cell has no stiffness against these strains: {}. The moduli that meet them are zero. "
                  "If that is a surprise, check that the solid connects across the cell.",
                  list));
}

void warn_of_coupling(const Matrix6& stiffness, double noise, std::vector<std::string>& warnings) {
  double coupling = 0;
  for (int shear = 3; shear < 6; ++shear) {
    for (int other = 0; other < shear; ++other) {
      if (std::min(stiffness[shear][shear], stiffness[other][other]) <= noise) continue;
      const double entry = std::max(std::abs(stiffness[shear][other]), std::abs(stiffness[other][shear]));
      coupling = std::max(coupling, entry / std::sqrt(stiffness[shear][shear] * stiffness[other][other]));
    }
  }
  if (coupling <= most_coupling) return;
  warnings.push_back(
      fmt::format("The sample is not orthotropic along the box's axes (a shear couples with another strain "
                  "by {:.0f} %), as mixed conditions assume, so the stiffness may be far off. Cut the sample "
                  "along its own axes, or compare with 'boundary: periodic' and 'kinematic'.",
                  100 * coupling));
}

bool any_expands(std::span<const Material> materials) {
  return std::ranges::any_of(materials, [](const Material& m) { return m.stiffness && m.expansion; });
}

void check_expansions(const Specimen& specimen, std::vector<std::string>& warnings) {
  if (!any_expands(specimen.materials())) {
    throw InputError(
        "A 'temperature_change' is given, but no material has an 'expansion'. Give the materials one.");
  }
  const Material* lacking = find_lacking(specimen, [](const Material& m) { return !m.expansion; });
  if (lacking == nullptr) return;
  warnings.push_back(fmt::format(
      "The material '{}' has no 'expansion', so it is taken not to expand. Give it one, or 'expansion: 0'.",
      lacking->name));
}

void require_densities(const Specimen& specimen) {
  const Material* lacking = find_lacking(specimen, [](const Material& m) { return !m.density; });
  if (lacking == nullptr) return;
  throw InputError(fmt::format(
      "'gravity' is given, but the material '{}' has no 'density'. Give it one, or use 'body_force'.",
      lacking->name));
}

}  // namespace feconv::analyses
