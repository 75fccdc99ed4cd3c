// `element: auto`. docs/method.md gives the reasons.
#pragma once

#include <string>

#include "solver/analyses/specimen/specimen.hpp"

namespace feconv::analyses {

struct ElementChoice {
  Formulation element = Formulation::full;
  /// A clause that follows "because".
  std::string reason{};
};

/// Why the voxels only approximate the specimen's shape, as a clause that follows "because". It has no value
/// if they are the exact geometry. Collective.
std::optional<std::string> sign_of_scan(const Specimen& specimen);

/// Collective.
ElementChoice choose_element(const Specimen& specimen);

/// The first solid in the image whose Poisson's ratio, averaged over all orientations, is above `limit`. Null
/// if there is none.
const Material* solid_with_poisson_above(const Specimen& specimen, double limit);

}  // namespace feconv::analyses
