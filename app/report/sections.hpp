// The report's sections, as HTML. Each is empty where the run has nothing for it.
#pragma once

#include <optional>
#include <string>

#include "app/report/resolution.hpp"
#include "meshes/image.hpp"
#include "meshes/voxels/partition.hpp"
#include "solver/problem.hpp"
#include "solver/result.hpp"

namespace feconv::report {

/// The style sheet's class for the colour of a verdict.
const char* concern_class(const ResolutionVerdict& resolution);

std::string headline_numbers(const Result& result, const std::optional<ResolutionVerdict>& resolution);
std::string stiffness_section(const Result& result);
std::string conductivity_section(const Result& result);
std::string flows_section(const Problem& problem, const Result& result, const CaseResult& shown);
std::string bounds_section(const Problem& problem, const Result& result);
std::string levels_section(const Result& result);
std::string body_section(const Image& image, const Partition& partition, const Problem& problem,
                         const Result& result);
std::string places_section(const CaseResult& shown);
std::string failure_section(const Image& image, const Partition& partition, const Result& result,
                            const CaseResult& shown);
std::string curve_section(const Result& result);
std::string yield_section(const Image& image, const Partition& partition, const Result& result);
std::string materials_section(const Problem& problem, const Result& result, const CaseResult& shown);
std::string slices_section(const Image& image, const Partition& partition, Physics physics,
                           const CaseResult& shown);
std::string directions_section(const Result& result);
std::string convergence_section(const Result& result, double tolerance);

}  // namespace feconv::report
