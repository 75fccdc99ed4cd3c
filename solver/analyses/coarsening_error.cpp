#include "solver/analyses/coarsening_error.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/errors.hpp"
#include "kernels/runtime/stopwatch.hpp"
#include "meshes/transforms/transforms.hpp"
#include "solver/analyses/refinement.hpp"
#include "solver/analyses/specimen/vectors.hpp"
#include "solver/analyses/specimen/voxel_sets.hpp"
#include "solver/materials/materials.hpp"

namespace feconv::analyses {
namespace {

/// A crop of the original has about so many voxels of matter. In a smaller one, the faces would hold the
/// struts of a bone that coarsening has cut. An image with up to twice as many is not cropped.
constexpr double matter_of_a_crop = 1 << 20;
constexpr double most_voxels_of_a_crop = 1 << 25;
/// There is a crop for each so many times its matter that the coarse image has.
constexpr double coarse_matter_for_each = 8;
constexpr Index most_crops = 8;
constexpr double crop_tolerance = 1e-3;
/// Where coarsening has cut all ties, the result is said to be so many times too soft.
constexpr double most_softening = 100;
/// The errors of the coarsening and of the original's own voxels may cancel. Neither is known well enough to
/// leave less than this share of it.
constexpr double least_uncancelled = 0.6;

/// As near to a cube of that volume as the box allows.
Index3 crop_size(const VoxelBox& box, double volume) {
  Index3 size{};
  const auto with_edge = [&](Index edge) {
    for (int axis = 0; axis < 3; ++axis) size[axis] = std::min(edge, box.end[axis] - box.begin[axis]);
    return static_cast<double>(product(size));
  };
  for (Index edge = 2; with_edge(edge) < volume && edge < std::ranges::max(box.end);) ++edge;
  return size;
}

/// Boxes of coarse voxels, around some of the matter's.
std::vector<Crop> choose_crops(const Model& coarse, Index factor) {
  const VoxelRuns matter = voxels_with_phase(coarse, [](const Phase& phase) { return phase.material >= 0; });
  const auto voxels = static_cast<double>(count_voxels(matter));
  const double joined = std::pow(static_cast<double>(factor), 3);
  if (joined * voxels <= 2 * matter_of_a_crop &&
      joined * static_cast<double>(product(coarse.size)) <= most_voxels_of_a_crop)
    return {{{}, coarse.size}};

  const VoxelBox box = bounding_box(matter);
  const double porosity_factor = static_cast<double>(product(crop_size(box, INFINITY))) / voxels;
  const Index3 size =
      crop_size(box, std::min(porosity_factor * matter_of_a_crop, most_voxels_of_a_crop) / joined);
  const Index count =
      std::clamp<Index>(std::lround(voxels / (coarse_matter_for_each * matter_of_a_crop)), 1, most_crops);
  const std::vector<Index3> centres = coarse.ranks.joined(matter.sample(64));
  std::vector<Crop> crops;
  for (Index k = 0; k < count; ++k) {
    const Index3& centre = centres[(2 * k + 1) * std::ssize(centres) / (2 * count)];
    Crop& crop = crops.emplace_back(Crop{{}, size});
    for (int axis = 0; axis < 3; ++axis)
      crop.from[axis] =
          std::clamp(centre[axis] - size[axis] / 2, box.begin[axis], box.end[axis] - size[axis]);
  }
  return crops;
}

/// The axis whose normal stress has the largest mean square.
int most_loaded_axis(const CaseResult& solved) {
  Vector3 squares{};
  for (const MaterialStatistics& material : solved.materials) {
    for (int i = 0; i < 3; ++i)
      squares[i] += material.volume *
                    (std::pow(material.mean_stress[i], 2) + std::pow(material.stress_deviation[i], 2));
  }
  return static_cast<int>(std::ranges::max_element(squares) - squares.begin());
}

/// The run's own problem, loosely solved. A crop lacks a specimen's supports, so it is pressed between
/// plates.
Problem problem_of_sample(const Problem& problem, const Result& result, bool cropped) {
  Problem sample{
      problem.materials,
      problem.analysis,
      {.backend = result.survey.backend, .tolerance = crop_tolerance, .element = result.survey.element}};
  for (Material& material : sample.materials) material.plasticity.reset();
  settle_boundary(result.survey, sample.analysis);
  if (auto* conduction = std::get_if<ConductionAnalysis>(&sample.analysis)) {
    if (cropped && !result.conductivity) {
      const Vector3& flux = result.cases.front().mean_flux;
      const auto axis =
          std::ranges::max_element(flux, {}, [](double part) { return std::abs(part); }) - flux.begin();
      *conduction = {CellBoundary::plates, {static_cast<int>(axis)}};
    }
  } else if (auto* cell = std::get_if<Homogenization>(&sample.analysis)) {
    cell->biot = false;
    if (result.cases.empty()) cell->cases = {0, 1, 2};
  } else if (cropped) {
    sample.analysis = MechanicalTest{.axis = most_loaded_axis(result.cases.front())};
  }
  return sample;
}

/// Whether the case's energy falls as the stiffness rises.
bool is_driven_by_force(const Analysis& analysis, const CaseResult& solved) {
  if (const auto* cell = std::get_if<Homogenization>(&analysis))
    return solved.name == "load" && cell->load &&
           (cell->load->stress != Vector6{} || cell->load->pore_pressure != 0);
  if (const auto* conduction = std::get_if<ConductionAnalysis>(&analysis))
    return conduction->source != 0 || !std::ranges::all_of(conduction->conditions, &Condition::is_support);
  const auto& general = std::get<StaticAnalysis>(analysis);
  return !std::ranges::all_of(general.conditions, &Condition::is_support) ||
         general.body_force != Vector3{} || general.gravity != Vector3{} || general.pore_pressure != 0;
}

/// Where a case stands among all that the problem asks for. A sample may have none for an axis along which
/// nothing conducts.
std::size_t slot_of(const Problem& problem, const Result& result, std::size_t case_index) {
  if (!result.conductivity) return case_index;
  const int axis = result.cases[case_index].name.front() - 'x';
  return std::ranges::count_if(std::get<ConductionAnalysis>(problem.analysis).cases,
                               [axis](int other) { return other < axis; });
}

/// For each case, the sum over the samples of a measure of their stiffness.
struct Stiffnesses {
  std::vector<double> found;
  /// Less the error of the samples' own voxels.
  std::vector<double> exact;

  explicit Stiffnesses(std::size_t cases) : found(cases), exact(cases) {}

  void add(const Image& sample, const Problem& problem, const Callbacks& callbacks) {
    try {
      const Result result = solve(sample, problem, callbacks);
      for (std::size_t k = 0; k < result.cases.size(); ++k) {
        const CaseResult& solved = result.cases[k];
        if (solved.meets_no_stiffness) continue;
        double stiffness = result.test ? result.test->stiffness : solved.twice_energy;
        if (!result.test && stiffness > 0 && is_driven_by_force(problem.analysis, solved))
          stiffness = 1 / stiffness;
        const std::size_t slot = slot_of(problem, result, k);
        found[slot] += stiffness;
        exact[slot] += stiffness * (1 - solved.resolution_error);
      }
    } catch (const InputError&) {
      // Nothing in the sample carries the load, so it has no stiffness.
    }
  }
};

}  // namespace

CoarseningCheck::CoarseningCheck(const Image& original, const Image& coarse, const Partition& partition,
                                 Index factor, const Problem& problem)
    : ranks_(partition.ranks), factor_(factor) {
  const std::vector<Crop> crops = choose_crops(
      assign_materials(coarse, partition, problem.materials, {}, problem.physics()).model, factor);
  cropped_ = crops.front().size != partition.size;
  const Slab slab = partition.slab();
  for (std::size_t k = 0; k < crops.size(); ++k) {
    Crop fine = crops[k];
    for (int axis = 0; axis < 3; ++axis) {
      fine.from[axis] *= factor;
      fine.size[axis] *= factor;
    }
    // Coarsening drops what is left over at the upper faces, and that is part of its error.
    if (!cropped_) fine.size = {original.size[0], original.size[1], fine.size[2]};
    Sample sample{gather_crop(original, {factor * slab.begin, factor * slab.end}, fine, ranks_),
                  gather_crop(coarse, slab, crops[k], ranks_)};
    if (static_cast<int>(k) % ranks_.count() == ranks_.rank()) samples_.push_back(std::move(sample));
  }
}

void CoarseningCheck::add_error(const Problem& problem, const Callbacks& callbacks, Result& result) const {
  if (!result.converged) return;
  const Stopwatch watch;
  const Problem of_coarse = problem_of_sample(problem, result, cropped_);
  const Problem of_original = on_finer_voxels(of_coarse, factor_);
  const Callbacks told{.progress = [&](Progress progress) {
    progress.name = "the original voxels";
    if (callbacks.progress) callbacks.progress(progress);
  }};
  const std::size_t cases = result.cases.empty() || result.conductivity ? 3 : result.cases.size();
  Stiffnesses original(cases);
  Stiffnesses coarse(cases);
  bool short_of_memory = false;
  try {
    for (const Sample& sample : samples_) {
      coarse.add(sample.coarse, of_coarse, told);
      original.add(sample.original, of_original, told);
    }
  } catch (const ResourceError&) {
    short_of_memory = true;
  }
  for (std::vector<double>* sums : {&original.found, &original.exact, &coarse.found}) ranks_.add_up(*sums);
  short_of_memory = ranks_.any(short_of_memory);
  result.solve_seconds += watch.seconds();

  double largest = 0;
  for (std::size_t k = 0; k < cases && !short_of_memory; ++k) {
    const double found = std::max(coarse.found[k], original.found[k] / most_softening);
    if (found <= 0) continue;
    const double of_coarsening = 1 - original.found[k] / found;
    const double of_voxels = (original.found[k] - original.exact[k]) / found;
    const double error = std::max(std::abs(of_coarsening + of_voxels),
                                  least_uncancelled * std::max(std::abs(of_coarsening), of_voxels));
    for (std::size_t solved = 0; solved < result.cases.size(); ++solved) {
      if (slot_of(problem, result, solved) == k) result.cases[solved].resolution_error = error;
    }
    if (error < largest) continue;
    result.resolution_error = largest = error;
    result.coarsening_error = of_coarsening;
  }
  if (result.coarsening_error) return;
  result.warnings.push_back(std::string("The resolution error leaves out that of 'coarsen', which may be far "
                                        "larger, because a crop of the original ") +
                            (short_of_memory ? "did not fit in memory" : "carried no load") +
                            ". Compare with a run that coarsens less.");
}

}  // namespace feconv::analyses
