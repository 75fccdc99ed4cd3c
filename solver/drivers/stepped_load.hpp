// A load that is applied in steps, with any parts of it whose size is unknown.
#pragma once

#include <algorithm>
#include <vector>

#include "solver/model/loading.hpp"

namespace feconv {

/// A motion of the supports, or a uniform strain, whose size is unknown because its force is given.
struct Release {
  /// A unit of it. It has only `strain` or `displacements`.
  Load unit{};
  /// Under the whole load: the work that the supports' forces, or the stresses, do on a unit of it.
  double force = 0;
};

/// At a factor f, it is f times `elastic`, plus an amount of each release.
struct SteppedLoad {
  /// It has as much of each release as an elastic solid would take.
  Load elastic{};
  /// At most six.
  std::vector<Release> releases{};
  /// A release that meets no more stiffness than this stays as it is in `elastic`.
  double least_stiffness = 0;

  [[nodiscard]] bool releases_strain() const {
    return std::ranges::any_of(releases, [](const Release& one) { return one.unit.strain != Vector6{}; });
  }
};

/// Where a model stands on its way.
struct LoadState {
  double factor = 0;
  /// Of each release.
  Vector6 amounts{};
};

Load load_at(const SteppedLoad& load, const LoadState& state);

}  // namespace feconv
