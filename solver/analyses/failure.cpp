#include "solver/analyses/failure.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/errors.hpp"
#include "solver/analyses/element_choice.hpp"
#include "solver/analyses/warnings.hpp"

namespace feconv::analyses {
namespace {

/// A strain under this share of the specimen's own is the solver's error, unless the tolerance is tighter.
constexpr double unstrained_share = 1e-6;
/// The largest share of the energy that a filler may hold.
constexpr double most_filler_energy = 0.25;
constexpr double all_voxels = std::numeric_limits<double>::infinity();

FillerLimits all_but_named(const Specimen& specimen, const std::vector<std::string>& names) {
  const FillerLimits fillers = find_fillers(specimen.model(), specimen.materials(), {});
  FillerLimits limits(fillers.size(), all_voxels);
  for (const std::string& name : names) {
    const int material = specimen.material_index(name, "The failure criterion");
    limits[material] = fillers[material];
  }
  return limits;
}

/// Pistoia's values were calibrated on the centres of a scan's fully integrated voxels. Exact geometry needs
/// no calibration, and a strut of it may be so thin that its centres miss the bending.
StrainSampling failure_sampling(const Specimen& specimen) {
  const bool calibrated = specimen.model().formulation == Formulation::full || sign_of_scan(specimen);
  return calibrated ? StrainSampling::centres : StrainSampling::volume;
}

}  // namespace

void check_criterion(const FailureCriterion& criterion) {
  if (!(criterion.critical_strain > 0))
    throw InputError("The failure criterion's 'critical_strain' must be positive.");
  if (criterion.critical_strain > FailureCriterion::largest_strain) {
    throw InputError(
        "The failure criterion's 'critical_strain' looks like a percentage. It is a fraction: 0.7 % is "
        "0.007.");
  }
  if (!(criterion.critical_volume > 0 && criterion.critical_volume < 1))
    throw InputError("The failure criterion's 'critical_volume' must lie between 0 and 1: 2 % is 0.02.");
}

FailureCheck::FailureCheck(const Specimen& specimen, const FailureCriterion& criterion,
                           const FillerLimits& fillers, const SolverOptions& options)
    : specimen_(&specimen),
      criterion_(criterion),
      unfailing_(criterion.materials.empty() ? fillers : all_but_named(specimen, criterion.materials)),
      sampling_(failure_sampling(specimen)),
      strain_noise_(std::min(options.tolerance, unstrained_share)) {}

FillerLimits FailureCheck::unfailing_in(const CaseResult& solved) const {
  FillerLimits unfailing = unfailing_;
  if (!criterion_.materials.empty()) return unfailing;
  double total = 0;
  for (const MaterialStatistics& material : solved.materials) total += rough_energy(material);
  for (std::size_t m = 0; m < unfailing.size(); ++m) {
    // However soft it is, a material that takes much of the load is no filler: bone around a steel pin, say.
    if (std::isinf(unfailing[m]) && rough_energy(solved.materials[m]) > most_filler_energy * total)
      unfailing[m] = 0;
    if (specimen_->materials()[m].is_only_caps()) unfailing[m] = all_voxels;
  }
  return unfailing;
}

FailureCriterion FailureCheck::applied_to(const CaseResult& solved) const {
  const FillerLimits unfailing = unfailing_in(solved);
  FailureCriterion criterion{criterion_.critical_strain, criterion_.critical_volume};
  for (std::size_t m = 0; m < unfailing.size(); ++m) {
    if (std::isfinite(unfailing[m])) criterion.materials.push_back(specimen_->materials()[m].name);
  }
  return criterion;
}

void FailureCheck::evaluate(const Solution& solution, double imposed_strain, CaseResult& solved,
                            std::vector<std::string>& warnings) const {
  StrainQuantile found =
      solution.equivalent_strain_quantile(unfailing_in(solved), sampling_, 1 - criterion_.critical_volume);
  if (found.strain > strain_noise_ * imposed_strain) {
    solved.failure_factor = criterion_.critical_strain / found.strain;
    solved.failure_projections = std::move(found.projections);
  } else {
    warnings.emplace_back(
        "There is no failure load, because less than 'critical_volume' of the solid that it looks at is "
        "strained. Check 'failure.materials', and that the load passes through that solid.");
  }
}

}  // namespace feconv::analyses
