// How far a displacement of a plastic model is from equilibrium, and the tests of Newton's convergence.
#pragma once

#include <algorithm>
#include <cmath>

#include "solver/linear/stopping.hpp"

namespace feconv {

/// In the model's `force_unit`.
struct Unbalance {
  /// Of the nodes' forces.
  ResidualNorms nodes{};
  /// What each release lacks of its force.
  Vector6 releases{};
  /// Twice the elastic energy that would make up for those.
  double release_energy = 0;
  /// The work of the stresses on the strains, and what that would be without plastic strain.
  double work = 0;
  double strain_work = 0;
};

/// The largest values on the way so far, which errors are measured against. A body that has been unloaded
/// has none of its own.
struct UnbalanceScales {
  double force = 0;
  double work = 0;
  /// At most twice the elastic energy.
  double energy = 0;

  [[nodiscard]] UnbalanceScales including(const Unbalance& at) const {
    return {force, std::max(work, std::abs(at.work)),
            std::max(energy, at.strain_work > 0 ? at.work * at.work / at.strain_work : 0)};
  }
  [[nodiscard]] double relative(double residual) const { return force > 0 ? residual / force : 0; }

  /// By what factor the worst of the tests is missed. Up to 1, all are met.
  [[nodiscard]] double excess(const Unbalance& at, double tolerance) const {
    const UnbalanceScales scales = including(at);
    const auto over = [](double error, double limit) { return error == 0 ? 0 : error / limit; };
    // The residual's work is only about the error in that of the reactions.
    constexpr double work_margin = 5;
    // Nothing beats rounding, and a tighter tolerance must not make every step fail.
    constexpr double least_tolerance = 1e-12;
    const double of_releases =
        over(std::sqrt(at.release_energy), std::max(tolerance, least_tolerance) * std::sqrt(scales.energy));
    if (at.nodes.is_rounding()) return of_releases;
    return std::max({of_releases, over(at.nodes.norm, tolerance * force),
                     over(at.nodes.work, tolerance / work_margin * scales.work)});
  }
};

}  // namespace feconv
