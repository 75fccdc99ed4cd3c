// Solves load cases for an analysis, and does what each needs besides: progress, validation, timing, fields.
#pragma once

#include <memory>
#include <span>

#include "solver/analyses/specimen/specimen.hpp"
#include "solver/analyses/validator.hpp"
#include "solver/drivers/equilibrium.hpp"
#include "solver/postprocess/field_reader.hpp"
#include "solver/solve.hpp"

namespace feconv::analyses {

class CaseRunner {
 public:
  /// All that it is given must outlast it. It writes into `result`.
  CaseRunner(Device& device, const Specimen& specimen, const Problem& problem, const Callbacks& callbacks,
             int solves, Result& result);

  [[nodiscard]] const Specimen& specimen() const { return *specimen_; }
  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] const Callbacks& callbacks() const { return *callbacks_; }
  [[nodiscard]] Result& result() { return *result_; }

  /// Sets the equations up for `load_count` loads at a time, in place of any earlier supports.
  void support(Supports supports, std::span<const FreeBody> free_bodies, std::size_t load_count);

  /// The same, for loads that cannot drive a free motion: it finds those itself.
  void support(Supports supports, std::size_t load_count);

  /// Frees the memory of the equations.
  void drop_supports();

  /// As Equilibrium::solve.
  void solve(std::span<const Load> loads, const SolutionSink& sink, std::span<const double> start = {});

  /// Hands over a sum of solutions, whose solves went as `parts` says. Should the sum miss the tolerance that
  /// each of them met, the load is solved from there.
  void superpose(const Load& load, std::span<const double> saved, const std::vector<Convergence>& parts,
                 const SolutionSink& sink);

  /// Adds a case to the result, with the solid's mean strain, and passes its fields on unless load steps are
  /// to follow. The reference lasts until the next call.
  CaseResult& report(const std::string& name, const Convergence& convergence, const Solution& solution);
  /// That of the case that was last reported.
  [[nodiscard]] const ErrorEstimate& estimate() const { return estimate_; }

  // The parts of that work, for load steps.

  /// Sets the materials' statistics, and the means that follow from them.
  void measure(const Solution& solution, CaseResult& entry) const;
  void pass_fields(const std::string& name, const Solution& solution, bool of_step = false);
  [[nodiscard]] EigenCheckOptions check_options() const;
  /// Adds a comparison to the result's validation.
  void validate(Validator& validator, const Load& load, const Solution& solution);
  void tell_step(const std::string& name, int steps_done, int iteration, double residual);

 private:
  void hand_over(const Load& load, std::size_t index, const Convergence& convergence, Solution& solution,
                 const SolutionSink& sink);
  void tell_progress() const;

  Device* device_;
  const Specimen* specimen_;
  const Problem* problem_;
  const Callbacks* callbacks_;
  Result* result_;
  int finished_ = 0;
  int solves_;
  std::string running_names_;
  Progress progress_;
  ErrorEstimate estimate_;
  Supports supports_;
  std::unique_ptr<Equilibrium> equilibrium_;
  std::unique_ptr<Validator> validator_;
  std::shared_ptr<const std::vector<std::uint8_t>> matter_mask_;
  PartMemory part_memory_;
};

/// The mean over the whole box, from the materials' statistics and the pressure in the voids.
Vector6 mean_stress(const std::vector<MaterialStatistics>& materials, const Solution& solution,
                    const Specimen& specimen);

}  // namespace feconv::analyses
