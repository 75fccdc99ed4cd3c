// A static analysis under the user's own Dirichlet conditions, forces, tractions and body loads.
#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "kernels/errors.hpp"
#include "meshes/connectivity/node_runs.hpp"
#include "solver/analyses/boundary/places.hpp"
#include "solver/analyses/boundary/pressures.hpp"
#include "solver/analyses/boundary/support_set.hpp"
#include "solver/analyses/case_runner.hpp"
#include "solver/analyses/nullspace/null_space.hpp"
#include "solver/analyses/specimen/slabs.hpp"
#include "solver/analyses/study.hpp"
#include "solver/analyses/warnings.hpp"

namespace feconv::analyses {
namespace {

std::string condition_title(const Condition& condition) {
  return fmt::format("The condition '{}'{}", condition.name,
                     condition.source.empty() ? "" : fmt::format(" ({})", condition.source));
}

NamedSupport support_for(const Specimen& specimen, const Condition& condition) {
  std::uint8_t components = 0;
  for (int c = 0; c < 3; ++c) {
    if (std::get<Displacement>(condition.action).value[c]) components |= component_bit(c);
  }
  if (components == 0) {
    throw InputError(
        fmt::format("{} leaves every component free. Give one a value, or take the condition out.",
                    condition_title(condition)));
  }
  return {condition.name, nodes_at(specimen, Reach::matter, condition.where, condition_title(condition)),
          components};
}

/// Two supports prescribe different values for one component of a node.
struct Contradiction {
  std::size_t support = 0;
  int component = 0;
  Index node = 0;
  std::size_t earlier_support = 0;

  static Contradiction first_of(const Contradiction& a, const Contradiction& b) {
    return std::tie(b.support, b.component, b.node) < std::tie(a.support, a.component, a.node) ? b : a;
  }
};

std::optional<double> value_held(const Condition* condition, int component) {
  return std::get<Displacement>(condition->action).value[component];
}

[[noreturn]] void refuse_contradiction(const Contradiction& found,
                                       const std::vector<const Condition*>& conditions, const Model& model) {
  const Index3 node = point_at(found.node, model.nodes());
  const Condition* later = conditions[found.support];
  const Condition* earlier = conditions[found.earlier_support];
  throw InputError(fmt::format(
      "{} contradicts '{}': they hold the {} displacement of node [{}, {}, {}] at {} and "
      "at {}. Make them agree, or leave that component free in one of them.",
      condition_title(*later), earlier->name, axis_name(found.component), node[0], node[1], node[2],
      value_held(later, found.component).value_or(0), value_held(earlier, found.component).value_or(0)));
}

/// The prescribed displacement at each supported node. conditions[i] is the one that gave set.named()[i].
/// Throws InputError if two contradict each other.
std::vector<Vector3> held_values(const SupportSet& set, const std::vector<const Condition*>& conditions,
                                 const Model& model) {
  std::vector<Vector3> values(set.supports().nodes.size());
  std::vector<std::array<std::size_t, 3>> owners(values.size());
  Contradiction first{.support = conditions.size()};
  for (std::size_t support = 0; support < conditions.size(); ++support) {
    for (int c = 0; c < 3; ++c) {
      const std::optional<double> value = value_held(conditions[support], c);
      if (!value) continue;
      for (const auto& [entry, owned] : set.nodes_of(support)) {
        if (has_component(owned, c)) {
          values[entry][c] = *value;
          owners[entry][c] = support;
        } else if (values[entry][c] != *value) {
          first = Contradiction::first_of(first, {support, c, set.supports().nodes[entry], owners[entry][c]});
        }
      }
    }
  }
  first = model.ranks.reduce(first, Contradiction::first_of);
  if (first.support < conditions.size()) refuse_contradiction(first, conditions, model);
  return values;
}

/// A force or traction, spread over its facets by their solid area, or else equally over its nodes. It is
/// spread before loose pieces are removed, so their part of it is lost.
class SpreadLoad {
 public:
  SpreadLoad(const Specimen& specimen, const Condition& condition) : title_(condition_title(condition)) {
    const auto* force = std::get_if<Force>(&condition.action);
    surface_ = facets_at(specimen, condition.where, title_);
    if (force != nullptr && !surface_) {
      nodes_ = nodes_at(specimen, Reach::solid, condition.where, title_);
      std::erase_if(nodes_, [&](Index node) { return !owns_node(specimen.model(), node); });
    }
    parts_ = static_cast<double>(nodes_.size());
    if (surface_) {
      for (const Facets::Facet& facet : surface_->facets) parts_ += facet.share;
    }
    parts_ = specimen.ranks().sum(parts_);
    if (force != nullptr) {
      each_ = 1 / parts_ * force->value;
    } else if (surface_) {
      const Vector3& spacing = specimen.model().spacing;
      const double area = spacing[(surface_->axis + 1) % 3] * spacing[(surface_->axis + 2) % 3];
      each_ = area * std::get<Traction>(condition.action).value;
    } else {
      throw InputError(
          fmt::format("{} is a traction on a place that has no area. Use a face, a flat box, a surface or a "
                      "material's end; or give a force.",
                      title_));
    }
  }

  /// Adds the part that acts on the pieces that were kept.
  void add_to(Load& load, const Specimen& specimen, std::vector<std::string>& warnings) const {
    const double kept =
        specimen.ranks().sum(surface_ ? add_facets(*surface_, load, specimen) : add_nodes(load, specimen));
    if (kept == 0) {
      throw InputError(
          fmt::format("{} loads only loose pieces or a fluid, so nothing resists it. Support those pieces, "
                      "or move the load.",
                      title_));
    }
    if (kept < parts_) {
      warnings.push_back(
          fmt::format("{} lost {:.3g} % of its load with the loose pieces that were removed. Scale the load "
                      "if its total matters.",
                      title_, 100 * (parts_ - kept) / parts_));
    }
  }

 private:
  double add_facets(const Facets& surface, Load& load, const Specimen& specimen) const {
    double kept = 0;
    for (const Facets::Facet& facet : surface.facets) {
      if (!specimen.solid().contains(facet.voxel)) continue;
      kept += facet.share;
      for (const Index node : surface.corners(facet, specimen.model().nodes())) {
        load.loaded_nodes.push_back(node);
        load.forces.push_back(facet.share / 4 * each_);
      }
    }
    return kept;
  }

  double add_nodes(Load& load, const Specimen& specimen) const {
    const std::vector<bool> kept = are_corners(specimen.solid(), nodes_);
    for (std::size_t i = 0; i < nodes_.size(); ++i) {
      if (!kept[i]) continue;
      load.loaded_nodes.push_back(nodes_[i]);
      load.forces.push_back(each_);
    }
    return static_cast<double>(std::count(kept.begin(), kept.end(), true));
  }

  std::string title_;
  std::optional<Facets> surface_;
  std::vector<Index> nodes_;
  /// The number of whole facets or of nodes on all ranks, and the force on each.
  double parts_ = 0;
  Vector3 each_{};
};

void warn_of_lost_weight(const Vector3& whole, const Vector3& kept, std::vector<std::string>& warnings) {
  if (whole == kept) return;
  warnings.push_back(
      fmt::format("A weight of {:.6g}, {:.3g} % of the whole, left with the loose pieces that were removed. "
                  "The reactions do not include it.",
                  norm(whole - kept), 100 * norm(whole - kept) / norm(whole)));
}

class StaticStudy final : public Study {
 public:
  explicit StaticStudy(const StaticAnalysis& analysis) : analysis_(&analysis) {}

  [[nodiscard]] Workload workload() const override { return {.periodic = analysis_->periodic}; }

  void prepare(Specimen& specimen, std::vector<std::string>& warnings) override {
    std::vector<NamedSupport> named;
    std::vector<const Condition*> holding;
    std::vector<SpreadLoad> spread;
    for (const Condition& condition : analysis_->conditions) {
      if (std::holds_alternative<Displacement>(condition.action)) {
        named.push_back(support_for(specimen, condition));
        holding.push_back(&condition);
      } else {
        spread.emplace_back(specimen, condition);
      }
    }
    set_ = SupportSet(std::move(named));
    load_ = {.name = "solution",
             .displacements = held_values(set_, holding, specimen.model()),
             .body_force = analysis_->body_force,
             .gravity = analysis_->gravity,
             .temperature_change = analysis_->temperature_change};
    if (load_.gravity != Vector3{}) require_densities(specimen);
    const Vector3 weight = total_weight(specimen);
    specimen.keep_pieces(holding.empty() ? specimen.largest_piece()
                                         : pieces_touching(specimen.matter(), set_.supports().nodes),
                         "No piece of the solid touches a support.");
    if (specimen.removed_voxels() > 0) warn_of_lost_weight(weight, total_weight(specimen), warnings);
    supports_ = set_.supports();
    seal_pores(specimen.model(), supports_);

    for (const SpreadLoad& load : spread) load.add_to(load_, specimen, warnings);
    load_.applied_forces = load_.forces.size();
    add_pore_pressure(specimen, supports_, analysis_->pore_pressure, load_);
    add_fluid_weight(specimen, supports_, load_);
    if (load_.temperature_change != 0) check_expansions(specimen, warnings);

    null_space_ = find_null_space(specimen, supports_);
    require_resisted(specimen, supports_, null_space_, load_);
  }

  void run(CaseRunner& runner) override {
    runner.support(supports_, null_space_.free_bodies, 1);
    runner.solve({&load_, 1}, [&](std::size_t, const Convergence& convergence, Solution& solution) {
      CaseResult& entry = runner.report(load_.name, convergence, solution);
      entry.reactions = set_.totals(solution.reactions(), runner.specimen().ranks());
      entry.twice_energy = solution.twice_energy();
      warn_of_large_strain(entry, 0, runner.result().warnings);
    });
  }

 private:
  /// The resultant of gravity and the body force.
  [[nodiscard]] Vector3 total_weight(const Specimen& specimen) const {
    return (load_.body_force == Vector3{} ? 0 : specimen.integral(&Phase::share)) * load_.body_force +
           (load_.gravity == Vector3{} ? 0 : specimen.integral(&Phase::density)) * load_.gravity;
  }

  const StaticAnalysis* analysis_;
  SupportSet set_;
  Supports supports_;
  Load load_;
  NullSpace null_space_;
};

}  // namespace

std::unique_ptr<Study> make_study(const StaticAnalysis& analysis, const Problem& /*problem*/) {
  return std::make_unique<StaticStudy>(analysis);
}

}  // namespace feconv::analyses
