// Reasons to doubt a number, each with what to do about it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "solver/analyses/specimen.hpp"

namespace feconv::analyses {

/// What holds for any analysis. `voxel_counts` are those of the materials, in the image as given.
void warn_of_specimen(const Specimen& specimen, std::span<const Index> voxel_counts,
                      const SolverOptions& options, std::vector<std::string>& warnings);

void warn_of_soft_strains(const std::vector<std::string>& strains, std::vector<std::string>& warnings);

bool any_expands(std::span<const Material> materials);

/// For a change of temperature. Throws InputError if no solid has an expansion, and warns if some lack one.
void check_expansions(std::span<const Material> materials, std::vector<std::string>& warnings);

/// For gravity. Throws InputError if a solid has no density.
void require_densities(std::span<const Material> materials);

}  // namespace feconv::analyses
