// Pistoia's failure criterion: which voxels it looks at, and by how much the loads may grow.
#pragma once

#include <string>
#include <vector>

#include "solver/analyses/specimen/fillers.hpp"
#include "solver/analyses/specimen/specimen.hpp"
#include "solver/postprocess/solution.hpp"

namespace feconv::analyses {

/// Throws InputError for values that are out of range.
void check_criterion(const FailureCriterion& criterion);

/// All its functions are collective.
class FailureCheck {
 public:
  /// `fillers` count where the criterion names no materials. The specimen must outlast it.
  FailureCheck(const Specimen& specimen, const FailureCriterion& criterion, const FillerLimits& fillers,
               const SolverOptions& options);

  [[nodiscard]] StrainSampling sampling() const { return sampling_; }

  /// The criterion, with the names of the materials that it looks at in this case.
  [[nodiscard]] FailureCriterion applied_to(const CaseResult& solved) const;

  /// Sets the case's failure factor and projections, or warns that too little of the solid is strained.
  /// `imposed_strain` is a measure of the displacements that were given, beside which a strain may be noise.
  void evaluate(const Solution& solution, double imposed_strain, CaseResult& solved,
                std::vector<std::string>& warnings) const;

 private:
  /// For each material, the voxels that are left out.
  [[nodiscard]] FillerLimits unfailing_in(const CaseResult& solved) const;

  const Specimen* specimen_;
  FailureCriterion criterion_;
  FillerLimits unfailing_;
  StrainSampling sampling_;
  double strain_noise_;
};

}  // namespace feconv::analyses
