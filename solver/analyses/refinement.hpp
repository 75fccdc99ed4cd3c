// The way to a requested accuracy: one problem on finer and finer voxels, and the limit of its results.
#pragma once

#include "solver/analyses/extrapolation.hpp"
#include "solver/problem.hpp"
#include "solver/result.hpp"

namespace feconv::analyses {

/// With its places where they were, on voxels of which `factor` stand along each edge for one of its own.
Problem on_finer_voxels(Problem problem, Index factor);

/// Gives the analysis the boundary that the surveyed run had.
void settle_boundary(const Survey& survey, Analysis& analysis);

class RefinementStudy {
 public:
  /// Throws InputError if the problem has no stiffness to watch.
  RefinementStudy(Problem problem, double accuracy, Approach approach);

  /// How many voxels along each edge the next level has, for one of the config's.
  [[nodiscard]] Index factor() const {
    return first_factor_ * level_factor(refinement_.levels.size(), approach_);
  }
  /// For the next level. Its places lie where the config's do, and it keeps the first level's choices.
  [[nodiscard]] Problem problem() const;

  /// Before the first level is added, this makes all levels so many times finer.
  void start_finer(Index factor) { first_factor_ *= factor; }

  /// Takes the next level's result, and returns whether a finer one is wanted.
  bool add(const Result& result, const Index3& size, const Vector3& spacing);
  /// Says why that one cannot be solved.
  void give_up(std::string obstacle) { refinement_.obstacle = std::move(obstacle); }

  /// The last level's result, with the extrapolated values and the costs of all levels.
  [[nodiscard]] Result conclusion() const {
    Result result = extrapolated_;
    result.refinement = refinement_;
    return result;
  }

 private:
  Problem problem_;
  Approach approach_;
  Index first_factor_ = 1;
  Refinement refinement_;
  Result extrapolated_;
};

}  // namespace feconv::analyses
