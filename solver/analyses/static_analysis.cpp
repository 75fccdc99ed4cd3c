// A static analysis under the user's own Dirichlet conditions, forces, tractions, moments and body loads.
#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "solver/analyses/boundary/conditions.hpp"
#include "solver/analyses/boundary/pressures.hpp"
#include "solver/analyses/case_runner.hpp"
#include "solver/analyses/failure.hpp"
#include "solver/analyses/load_steps.hpp"
#include "solver/analyses/nullspace/null_space.hpp"
#include "solver/analyses/study.hpp"
#include "solver/analyses/warnings.hpp"

namespace feconv::analyses {
namespace {

void warn_of_lost_weight(const Vector3& whole, const Vector3& kept, std::vector<std::string>& warnings) {
  if (whole == kept) return;
  warnings.push_back(
      fmt::format("A weight of {:.6g}, {:.3g} % of the whole, left with the loose pieces that were removed. "
                  "The reactions do not include it.",
                  norm(whole - kept), 100 * norm(whole - kept) / norm(whole)));
}

class StaticStudy final : public Study {
 public:
  StaticStudy(const StaticAnalysis& analysis, const SolverOptions& options)
      : analysis_(&analysis), options_(options) {
    if (analysis.failure) check_criterion(*analysis.failure);
  }

  [[nodiscard]] Workload workload() const override { return {.periodic = analysis_->periodic}; }

  void prepare(Specimen& specimen, std::vector<std::string>& warnings) override {
    conditions_ = std::make_unique<Conditions>(specimen, analysis_->conditions);
    const SupportSet& set = conditions_->set();
    FillerLimits fillers;
    if (analysis_->failure) {
      fillers = find_fillers(specimen.model(), specimen.materials(), [&](const ConnectedVoxels& stiff) {
        return conditions_->are_joined_by(specimen, stiff);
      });
    }
    load_ = {.name = "solution",
             .displacements = conditions_->displacements(),
             .body_force = analysis_->body_force,
             .gravity = analysis_->gravity,
             .temperature_change = analysis_->temperature_change};
    if (load_.gravity != Vector3{}) require_densities(specimen);
    const Vector3 weight = total_weight(specimen);
    specimen.keep_pieces(set.named().empty() ? specimen.largest_piece()
                                             : pieces_touching(specimen.matter(), set.supports().nodes),
                         "No piece of the solid touches a support.");
    if (specimen.removed_voxels() > 0) warn_of_lost_weight(weight, total_weight(specimen), warnings);
    supports_ = set.supports();
    seal_pores(specimen.model(), supports_);

    conditions_->add_loads(specimen, load_, warnings);
    load_.applied_forces = load_.forces.size();
    add_pore_pressure(specimen, supports_, analysis_->pore_pressure, load_);
    add_fluid_weight(specimen, supports_, load_);
    if (load_.temperature_change != 0) check_expansions(specimen, warnings);

    null_space_ = find_null_space(specimen, supports_);
    require_resisted(specimen, supports_, null_space_, load_);
    if (analysis_->failure)
      failure_ = std::make_unique<FailureCheck>(specimen, *analysis_->failure, fillers, options_);
  }

  void run(CaseRunner& runner) override {
    runner.support(supports_, null_space_.free_bodies, 1);
    runner.solve({&load_, 1}, [&](std::size_t, const Convergence& convergence, Solution& solution) {
      CaseResult& entry = runner.report(load_.name, convergence, solution);
      const Model& model = runner.specimen().model();
      const std::vector<Vector3> reactions = solution.reactions();
      entry.reactions = conditions_->set().totals(reactions, model.ranks);
      entry.places = places(model, solution, reactions, 1);
      entry.twice_energy = solution.twice_energy();
      if (!runner.problem().is_plastic()) warn_of_large_strain(entry, 0, runner.result().warnings);
      if (!failure_) return;
      failure_->evaluate(solution, imposed_strain(model), entry, runner.result().warnings);
      runner.result().failure_criterion = failure_->applied_to(entry);
    });
    if (runner.problem().is_plastic()) load_in_steps(runner);
  }

 private:
  [[nodiscard]] std::vector<PlaceResult> places(const Model& model, const Solution& solution,
                                                const std::vector<Vector3>& reactions, double factor) const {
    return conditions_->places(model, reactions, std::bind_front(&Solution::unknowns_at, &solution), factor);
  }

  /// The curve is that of the place whose force does the most work on an elastic solid, along that force or
  /// along the displacement that it is given.
  void load_in_steps(CaseRunner& runner) const {
    const Model& model = runner.specimen().model();
    const CaseResult& elastic = runner.result().cases.back();
    const auto work = [](const PlaceResult& place) { return dot(place.force, place.mean_displacement); };
    const auto leader = std::ranges::max_element(elastic.places, {}, work);
    const bool leads = leader != elastic.places.end() && work(*leader) > 0.1 * elastic.twice_energy;
    const auto place = leader - elastic.places.begin();
    Vector3 direction{};
    Stepping stepping{.load = {load_}};
    if (leads) {
      const Vector3& along =
          analysis_->conditions[place].is_support() ? leader->mean_displacement : leader->force;
      // Its largest component is positive, so that a load along an axis keeps its sign.
      direction = 1 /
                  std::copysign(norm(along),
                                std::ranges::max(along, {}, [](double part) { return std::abs(part); })) *
                  along;
      stepping.axes = {"displacement of " + leader->name, "force on " + leader->name};
    }
    stepping.measure = [&](const Solution& solution, const LoadState& state, LoadStep& step) {
      step.places = places(model, solution, solution.reactions(), state.factor);
      if (leads)
        step.point = {dot(direction, step.places[place].mean_displacement),
                      dot(direction, step.places[place].force)};
    };
    stepping.conclude = [&](const Solution& solution, CaseResult& entry) {
      entry.reactions = conditions_->set().totals(solution.reactions(), model.ranks);
    };
    follow_steps(runner, supports_, null_space_.free_bodies, stepping);
  }

  /// The resultant of gravity and the body force.
  [[nodiscard]] Vector3 total_weight(const Specimen& specimen) const {
    return (load_.body_force == Vector3{} ? 0 : specimen.integral(&Phase::share)) * load_.body_force +
           (load_.gravity == Vector3{} ? 0 : specimen.integral(&Phase::density)) * load_.gravity;
  }

  /// The largest displacement that is given, over the box's diagonal.
  [[nodiscard]] double imposed_strain(const Model& model) const {
    double largest = 0;
    for (const Vector3& displacement : load_.displacements) largest = std::max(largest, norm(displacement));
    return model.ranks.max(largest) / norm(position_of(model.size, model.spacing));
  }

  const StaticAnalysis* analysis_;
  SolverOptions options_;
  std::unique_ptr<Conditions> conditions_;
  std::unique_ptr<FailureCheck> failure_;
  Supports supports_;
  Load load_;
  NullSpace null_space_;
};

}  // namespace

std::unique_ptr<Study> make_study(const StaticAnalysis& analysis, const Problem& problem) {
  return std::make_unique<StaticStudy>(analysis, problem.solver);
}

}  // namespace feconv::analyses
