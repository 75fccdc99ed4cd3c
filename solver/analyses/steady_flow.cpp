// Conduction under the user's own temperatures, flows and source.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "solver/analyses/boundary/conditions.hpp"
#include "solver/analyses/case_runner.hpp"
#include "solver/analyses/nullspace/null_space.hpp"
#include "solver/analyses/study.hpp"

namespace feconv::analyses {
namespace {

class FlowStudy final : public Study {
 public:
  explicit FlowStudy(const ConductionAnalysis& analysis) : analysis_(&analysis) {}

  [[nodiscard]] Workload workload() const override { return {.periodic = analysis_->periodic}; }

  void prepare(Specimen& specimen, std::vector<std::string>& warnings) override {
    conditions_ = std::make_unique<Conditions>(specimen, analysis_->conditions);
    const SupportSet& set = conditions_->set();
    load_ = {
        .name = "solution", .displacements = conditions_->displacements(), .body_force = {analysis_->source}};
    const auto first = std::ranges::find_if(analysis_->conditions, &Condition::is_support);
    if (first != analysis_->conditions.end()) load_.datum = std::get<Temperature>(first->action).value;
    for (Vector3& held : load_.displacements) held[0] -= load_.datum;

    const std::vector<bool> kept = set.named().empty()
                                       ? pieces_flowed_through(specimen)
                                       : pieces_touching(specimen.matter(), set.supports().nodes);
    if (const double lost =
            analysis_->source == 0 || specimen.keeps_islands() ? 0 : 1 - specimen.share_in(kept);
        lost > 0) {
      warnings.push_back(
          fmt::format("{:.3g} % of the source lies in loose pieces, from which it has no way out. The flows "
                      "do not include it.",
                      100 * lost));
    }
    specimen.keep_pieces(kept, "No piece of the conductor touches a condition.");
    conditions_->add_loads(specimen, load_, warnings);
    load_.applied_forces = load_.forces.size();
    warn_of_no_path(specimen, warnings);

    null_space_ = find_null_space(specimen, set.supports());
    require_resisted(specimen, set.supports(), null_space_, load_);
  }

  void run(CaseRunner& runner) override {
    runner.support(conditions_->set().supports(), null_space_.free_bodies, 1);
    runner.solve({&load_, 1}, [&](std::size_t, const Convergence& convergence, Solution& solution) {
      CaseResult& entry = runner.report(load_.name, convergence, solution);
      for (const PlaceResult& place :
           conditions_->places(runner.specimen().model(), solution.reactions(),
                               std::bind_front(&Solution::unknowns_at, &solution), 1)) {
        const std::optional<double> held = temperature_of(entry.places.size());
        entry.places.push_back({.name = place.name,
                                .centroid = place.centroid,
                                .points = place.points,
                                .flow = place.force[0],
                                .mean_temperature = held.value_or(load_.datum + place.mean_displacement[0])});
      }
    });
  }

 private:
  [[nodiscard]] std::optional<double> temperature_of(std::size_t condition) const {
    const auto* held = std::get_if<Temperature>(&analysis_->conditions[condition].action);
    return held != nullptr ? std::optional(held->value) : std::nullopt;
  }

  /// Where no temperature is given: those with a way in and a way out, and the largest.
  [[nodiscard]] std::vector<bool> pieces_flowed_through(const Specimen& specimen) const {
    const std::vector<bool> in = conditions_->pieces_with_flow(specimen, 1);
    const std::vector<bool> out = conditions_->pieces_with_flow(specimen, -1);
    std::vector<bool> kept = specimen.largest_piece();
    for (std::size_t piece = 0; piece < kept.size(); ++piece)
      kept[piece] =
          kept[piece] || ((in[piece] || analysis_->source > 0) && (out[piece] || analysis_->source < 0));
    return kept;
  }

  /// Where only temperatures drive the flow.
  void warn_of_no_path(const Specimen& specimen, std::vector<std::string>& warnings) const {
    const std::vector<NamedSupport>& held = conditions_->set().named();
    if (analysis_->source != 0 || held.size() < analysis_->conditions.size() || held.size() == 1) return;
    for (std::size_t cold = 0; cold < held.size(); ++cold) {
      for (std::size_t hot = 0; hot < held.size(); ++hot) {
        if (temperature_of(cold) < temperature_of(hot) &&
            joins(specimen.matter(), held[cold].nodes, held[hot].nodes))
          return;
      }
    }
    warnings.emplace_back(
        "No conducting path joins two different temperatures, so nothing flows. A path goes from voxel to "
        "voxel through their faces: any flow that is reported has leaked through their edges and corners.");
  }

  const ConductionAnalysis* analysis_;
  std::unique_ptr<Conditions> conditions_;
  Load load_;
  NullSpace null_space_;
};

}  // namespace

std::unique_ptr<Study> make_flow_study(const ConductionAnalysis& analysis) {
  return std::make_unique<FlowStudy>(analysis);
}

}  // namespace feconv::analyses
