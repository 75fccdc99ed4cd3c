#include "solver/analyses/warnings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "meshes/parallel_lists.hpp"
#include "solver/analyses/vectors.hpp"
#include "solver/elasticity.hpp"

namespace feconv::analyses {
namespace {

constexpr double most_removed = 0.05;
constexpr double most_thin = 0.25;
constexpr double most_poisson = 0.45;
constexpr double most_coupling = 0.25;

void warn_of_removal(const Specimen& specimen, std::vector<std::string>& warnings) {
  const double share = ratio(specimen.removed_voxels(), specimen.removed_voxels() + specimen.solid_voxels());
  if (share <= most_removed) return;
  warnings.push_back(
      fmt::format("{:.3g} % of the solid was removed, in {} loose piece{} that can carry no load. Check the "
                  "segmentation and the labels; a finer scan may join them.",
                  100 * share, specimen.removed_pieces(), specimen.removed_pieces() == 1 ? "" : "s"));
}

/// Whether the solid is at most two voxels across there, along some axis. The box's faces do not bound it.
bool is_thin_at(const Specimen& specimen, const Index3& voxel) {
  const Model& model = specimen.model();
  for (int axis = 0; axis < 3; ++axis) {
    const Index n = model.size[axis];
    const auto solid = [&](Index step) {
      Index3 at = voxel;
      at[axis] = model.periodic[axis] ? (at[axis] + step + 2 * n) % n : at[axis] + step;
      return at[axis] < 0 || at[axis] >= n || specimen.phase_at(at).material >= 0;
    };
    const bool before = solid(-1);
    const bool after = solid(1);
    if (!(before && after) && !(before && solid(-2)) && !(after && solid(2))) return true;
  }
  return false;
}

void warn_of_thin_struts(const Specimen& specimen, std::vector<std::string>& warnings) {
  const std::vector<Index3> sample = specimen.solid().sample(2048);
  const Index thin =
      std::ranges::count_if(sample, [&](const Index3& at) { return is_thin_at(specimen, at); });
  const double share = ratio(thin, std::ssize(sample));
  if (share <= most_thin) return;
  warnings.push_back(
      fmt::format("About {:.0f} % of the solid is in struts or walls only one or two voxels thick, which are "
                  "too stiff in bending. Use a finer image, or see how much 'refine: 2' changes the result.",
                  100 * share));
}

/// For each layer along an axis, the share of its voxels whose material differs from the next layer's.
std::vector<double> layer_mismatches(const Specimen& specimen, int axis) {
  constexpr Index most_columns = 32;
  const Index3& size = specimen.model().size;
  const int u = (axis + 1) % 3;
  const int v = (axis + 2) % 3;
  const Index columns_u = std::min(size[u], most_columns);
  const Index columns_v = std::min(size[v], most_columns);
  std::vector<double> shares(size[axis]);
  run_tasks(size[axis], [&](Index layer) {
    Index different = 0;
    for (Index j = 0; j < columns_v; ++j) {
      for (Index i = 0; i < columns_u; ++i) {
        Index3 here{};
        here[axis] = layer;
        // Each line is shifted against the last, so that the columns do not keep in step with a lattice.
        here[u] = (i * size[u] / columns_u + j) % size[u];
        here[v] = (j * size[v] / columns_v + (size[v] > columns_v ? i : 0)) % size[v];
        Index3 next = here;
        next[axis] = (layer + 1) % size[axis];
        different += specimen.phase_at(here).material != specimen.phase_at(next).material ? 1 : 0;
      }
    }
    shares[layer] = ratio(different, columns_u * columns_v);
  });
  return shares;
}

void warn_of_seams(const Specimen& specimen, std::vector<std::string>& warnings) {
  std::string seams;
  for (int axis = 0; axis < 3; ++axis) {
    if (!specimen.model().periodic[axis] || specimen.model().size[axis] < 3) continue;
    const std::vector<double> shares = layer_mismatches(specimen, axis);
    const double worst_inside = *std::max_element(shares.begin(), shares.end() - 1);
    if (shares.back() <= 2 * worst_inside + 0.02) continue;
    seams +=
        fmt::format("{}{:.0f} % along {}", seams.empty() ? "" : ", ", 100 * shares.back(), axis_name(axis));
  }
  if (seams.empty()) return;
  warnings.push_back(fmt::format(
      "Opposite faces match poorly (the material differs over {}), so the image is not periodic, and "
      "wrapping it can make it too soft. To homogenize such a sample, compare with 'boundary: mixed'.",
      seams));
}

/// The first of the solids that the image holds for which `matches` is true, or null.
template <class Predicate>
const Material* find_solid(const Specimen& specimen, const Predicate& matches) {
  std::vector<bool> in_image(specimen.materials().size());
  for (const Phase& phase : specimen.model().phases) {
    if (phase.material >= 0) in_image[phase.material] = true;
  }
  for (std::size_t i = 0; i < in_image.size(); ++i) {
    if (in_image[i] && matches(specimen.materials()[i])) return &specimen.materials()[i];
  }
  return nullptr;
}

double mean_poisson(const Material& material) {
  const Matrix6 stiffness = material.stiffness.value_or(Matrix6{});
  const double bulk = voigt_bulk(stiffness);
  const double shear = voigt_shear(stiffness);
  return (3 * bulk - 2 * shear) / (6 * bulk + 2 * shear);
}

void warn_of_locking(const Specimen& specimen, std::vector<std::string>& warnings) {
  const Material* locking =
      find_solid(specimen, [](const Material& m) { return mean_poisson(m) > most_poisson + 1e-9; });
  if (locking == nullptr) return;
  warnings.push_back(fmt::format(
      "The material '{}' is nearly incompressible (Poisson's ratio {:.4g}). These elements lock on it, and "
      "are too stiff where it changes shape. See how much 'refine: 2' changes the result.",
      locking->name, mean_poisson(*locking)));
}

}  // namespace

void warn_of_specimen(const Specimen& specimen, const SolverOptions& options,
                      std::vector<std::string>& warnings) {
  warn_of_removal(specimen, warnings);
  warn_of_thin_struts(specimen, warnings);
  warn_of_seams(specimen, warnings);
  warn_of_locking(specimen, warnings);
  if (options.precision == Precision::single_precision) {
    warnings.emplace_back(
        "With 'precision: single' the solver stops on its own estimate of the residual, and the true "
        "residual may be above the tolerance. Use 'precision: mixed' for a checked answer.");
  }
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
  const Material* lacking = find_solid(specimen, [](const Material& m) { return !m.expansion; });
  if (lacking == nullptr) return;
  warnings.push_back(fmt::format(
      "The material '{}' has no 'expansion', so it is taken not to expand. Give it one, or 'expansion: 0'.",
      lacking->name));
}

void require_densities(const Specimen& specimen) {
  const Material* lacking = find_solid(specimen, [](const Material& m) { return !m.density; });
  if (lacking == nullptr) return;
  throw InputError(fmt::format(
      "'gravity' is given, but the material '{}' has no 'density'. Give it one, or use 'body_force'.",
      lacking->name));
}

}  // namespace feconv::analyses
