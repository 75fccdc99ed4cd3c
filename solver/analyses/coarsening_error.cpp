#include "solver/analyses/coarsening_error.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/errors.hpp"
#include "kernels/runtime/stopwatch.hpp"
#include "meshes/transforms/transforms.hpp"
#include "solver/analyses/specimen/voxel_sets.hpp"
#include "solver/materials/materials.hpp"

namespace feconv::analyses {
namespace {

/// A crop's edge in coarse voxels, as far as its edge in the original's stays within these bounds.
constexpr Index crop_edge = 20;
constexpr Index least_original_edge = 48;
constexpr Index most_original_edge = 128;
constexpr Index least_crops = 3;
constexpr Index most_crops = 12;
/// Between those counts, the original crops have this share of the coarse image's voxels.
constexpr Index coarse_voxels_for_each_sampled = 8;
constexpr double crop_tolerance = 1e-3;
/// A component of the stress with less of a case's load is not solved for.
constexpr double least_weight = 0.15;

/// Boxes of coarse voxels, around some of the solid's. An image that is no larger than those is one crop.
std::vector<Crop> choose_crops(const Model& coarse, Index factor) {
  const Index edge =
      std::max<Index>(2, std::clamp(crop_edge * factor, least_original_edge, most_original_edge) / factor);
  Index3 size{};
  for (int axis = 0; axis < 3; ++axis) size[axis] = std::min(edge, coarse.size[axis]);
  const Index sampled = coarse_voxels_for_each_sampled * factor * factor * factor * product(size);
  const Index count = std::clamp(product(coarse.size) / sampled, least_crops, most_crops);
  if (count * product(size) >= product(coarse.size)) return {{{}, coarse.size}};

  const std::vector<Index3> voxels =
      coarse.ranks.joined(voxels_with_phase(coarse, &Phase::is_solid).sample(count * count));
  std::vector<Crop> crops;
  for (Index k = 0; k < count && !voxels.empty(); ++k) {
    const Index3& centre = voxels[(2 * k + 1) * std::ssize(voxels) / (2 * count)];
    Crop& crop = crops.emplace_back(Crop{{}, size});
    for (int axis = 0; axis < 3; ++axis)
      crop.from[axis] = std::clamp<Index>(centre[axis] - size[axis] / 2, 0, coarse.size[axis] - size[axis]);
  }
  return crops;
}

/// How much each component of the stress has of its mean square. The weights add up to 1, or are all 0.
Vector6 stress_weights(const CaseResult& solved) {
  Vector6 weights{};
  for (const MaterialStatistics& material : solved.materials) {
    for (int i = 0; i < 6; ++i) {
      const double square = std::pow(material.mean_stress[i], 2) + std::pow(material.stress_deviation[i], 2);
      weights[i] += (i < 3 ? 1 : 2) * material.volume * square;
    }
  }
  const auto normalise = [&] {
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight = total > 0 ? weight / total : 0;
  };
  normalise();
  std::ranges::replace_if(
      weights, [](double weight) { return weight < least_weight; }, 0);
  normalise();
  return weights;
}

/// Sums over the crops, of the diagonal of their stiffness.
struct Diagonals {
  Vector6 found{};
  /// Less the error of the crops' own voxels.
  Vector6 exact{};

  void add(const Image& crop, const Problem& problem, const Callbacks& callbacks) {
    try {
      const Result result = solve(crop, problem, callbacks);
      const std::vector<int>& columns = std::get<Homogenization>(problem.analysis).cases;
      for (std::size_t k = 0; k < columns.size(); ++k) {
        const double entry = std::max(0.0, result.cases[k].mean_stress[columns[k]]);
        found[columns[k]] += entry;
        exact[columns[k]] += entry * (1 - result.cases[k].resolution_error);
      }
    } catch (const InputError&) {
      // A crop in which no solid reaches a face has no stiffness.
    }
  }
};

}  // namespace

CoarseningCheck::CoarseningCheck(const Image& original, const Image& coarse, const Partition& partition,
                                 Index factor, const std::vector<Material>& materials)
    : ranks_(partition.ranks) {
  const std::vector<Crop> crops =
      choose_crops(assign_materials(coarse, partition, materials, {}).model, factor);
  const Slab slab = partition.slab();
  for (std::size_t k = 0; k < crops.size(); ++k) {
    Crop fine = crops[k];
    for (int axis = 0; axis < 3; ++axis) {
      fine.from[axis] *= factor;
      fine.size[axis] *= factor;
    }
    Sample sample{gather_crop(original, {factor * slab.begin, factor * slab.end}, fine, ranks_),
                  gather_crop(coarse, slab, crops[k], ranks_)};
    if (static_cast<int>(k) % ranks_.count() == ranks_.rank()) samples_.push_back(std::move(sample));
  }
}

void CoarseningCheck::add_error(const Problem& problem, const Callbacks& callbacks, Result& result) const {
  const Stopwatch watch;
  Homogenization cell{.boundary = CellBoundary::mixed, .cases = {}};
  for (int i = 0; i < 6; ++i) {
    if (std::ranges::any_of(result.cases,
                            [&](const CaseResult& solved) { return stress_weights(solved)[i] > 0; }))
      cell.cases.push_back(i);
  }
  if (cell.cases.empty() || !result.converged) return;
  Problem on_crop{
      problem.materials,
      cell,
      {.backend = result.survey.backend, .tolerance = crop_tolerance, .element = result.survey.element}};
  for (Material& material : on_crop.materials) material.expansion.reset();

  Diagonals original;
  Diagonals coarse;
  const Callbacks progress{.progress = callbacks.progress};
  for (const Sample& sample : samples_) {
    original.add(sample.original, on_crop, progress);
    coarse.add(sample.coarse, on_crop, progress);
  }
  for (Vector6* sums : {&original.found, &original.exact, &coarse.found}) ranks_.add_up(*sums);

  result.resolution_error = 0;
  for (CaseResult& solved : result.cases) {
    const Vector6 weights = stress_weights(solved);
    const auto error_against = [&](const Vector6& truth) {
      double error = 0;
      for (int i = 0; i < 6; ++i) {
        // Where coarsening has cut all ties, the result is said to be a hundred times too soft.
        if (truth[i] > 0) error += weights[i] * (1 - truth[i] / std::max(coarse.found[i], truth[i] / 100));
      }
      return error;
    };
    const double of_coarsening = error_against(original.found);
    if (std::abs(of_coarsening) >= std::abs(result.coarsening_error.value_or(0)))
      result.coarsening_error = of_coarsening;
    // The original's own error may cancel that of the coarsening, but crops are too few to count on it.
    const double of_original = error_against(original.exact) - of_coarsening;
    solved.resolution_error =
        std::max({std::abs(of_coarsening + of_original), std::abs(of_coarsening), of_original});
    result.resolution_error = std::max(result.resolution_error, solved.resolution_error);
  }
  result.solve_seconds += watch.seconds();
}

}  // namespace feconv::analyses
