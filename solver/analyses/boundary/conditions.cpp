#include "solver/analyses/boundary/conditions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "kernels/errors.hpp"
#include "meshes/connectivity/node_runs.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

/// Two values agree if they differ by less than this share, as they do when a file holds one as a float.
constexpr double agreeing_share = 1e-6;

std::string condition_title(const Condition& condition) {
  return fmt::format("The condition '{}'{}", condition.name,
                     condition.source.empty() ? "" : fmt::format(" ({})", condition.source));
}

/// What a support prescribes: one displacement for all its nodes, or one for each. NaN is free.
using HeldValues = std::vector<Vector3>;

std::uint8_t components_given(const Vector3& value) {
  std::uint8_t components = 0;
  for (int c = 0; c < 3; ++c) components |= std::isnan(value[c]) ? 0 : component_bit(c);
  return components;
}

/// Leaves the support with only the nodes at which the field holds something.
HeldValues sample_field(const Condition& condition, const Model& model, NamedSupport& support) {
  const auto& field = std::get<DisplacementField>(condition.action).at;
  std::vector<Vector3> points;
  points.reserve(support.nodes.size());
  for (const Index node : support.nodes)
    points.push_back(position_of(point_at(node, model.nodes()), model.spacing));
  HeldValues values;
  try {
    if (field) values = field(points);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", condition_title(condition), error.what()));
  }
  if (values.size() != points.size())
    throw InputError(
        fmt::format("{} gives no displacement for some of its nodes.", condition_title(condition)));
  std::size_t kept = 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (components_given(values[k]) == 0) continue;
    support.components_of_node.push_back(components_given(values[k]));
    support.nodes[kept] = support.nodes[k];
    values[kept++] = values[k];
  }
  support.nodes.resize(kept);
  values.resize(kept);
  return values;
}

/// Also sets which components the support holds.
HeldValues held_values(const Condition& condition, const Model& model, NamedSupport& support) {
  HeldValues values(1);
  if (const auto* uniform = std::get_if<Displacement>(&condition.action)) {
    for (int c = 0; c < 3; ++c) values[0][c] = uniform->value[c].value_or(NAN);
    support.components = components_given(values[0]);
  } else if (const auto* temperature = std::get_if<Temperature>(&condition.action)) {
    values[0] = {temperature->value, NAN, NAN};
    support.components = components_given(values[0]);
  } else {
    values = sample_field(condition, model, support);
  }
  if (support.components == 0 || model.ranks.all(support.nodes.empty())) {
    throw InputError(
        fmt::format("{} leaves every component free. Give one a value, or take the condition out.",
                    condition_title(condition)));
  }
  return values;
}

/// Two supports prescribe different values for one component of a node.
struct Contradiction {
  std::size_t support = 0;
  int component = 0;
  Index node = 0;
  std::size_t earlier_support = 0;
  double value = 0;
  double earlier_value = 0;

  static Contradiction first_of(const Contradiction& a, const Contradiction& b) {
    return std::tie(b.support, b.component, b.node) < std::tie(a.support, a.component, a.node) ? b : a;
  }
};

/// The prescribed displacement at each supported node. `holding` and `given` are in the order of the set's
/// named supports.
std::vector<Vector3> merge_values(const SupportSet& set, const std::vector<const Condition*>& holding,
                                  const std::vector<HeldValues>& given, const Model& model) {
  std::vector<Vector3> values(set.supports().nodes.size());
  std::vector<std::array<std::size_t, 3>> owners(values.size());
  Contradiction first{.support = holding.size()};
  for (std::size_t support = 0; support < holding.size(); ++support) {
    for (std::size_t k = 0; k < set.nodes_of(support).size(); ++k) {
      const auto [entry, owned] = set.nodes_of(support)[k];
      const Vector3& value = given[support][std::min(k, given[support].size() - 1)];
      for (int c = 0; c < 3; ++c) {
        if (has_component(owned, c)) {
          values[entry][c] = value[c];
          owners[entry][c] = support;
        } else if (std::abs(values[entry][c] - value[c]) > agreeing_share * std::abs(value[c])) {
          first = Contradiction::first_of(
              first, {support, c, set.supports().nodes[entry], owners[entry][c], value[c], values[entry][c]});
        }
      }
    }
  }
  first = model.ranks.reduce(first, Contradiction::first_of);
  if (first.support == holding.size()) return values;
  const Index3 node = point_at(first.node, model.nodes());
  if (model.physics == Physics::conduction) {
    throw InputError(
        fmt::format("{} contradicts '{}': they hold node [{}] at the temperatures {} and {}, so the flow "
                    "between them has no bound. Leave a gap between their places.",
                    condition_title(*holding[first.support]), holding[first.earlier_support]->name,
                    fmt::join(node, ", "), first.value, first.earlier_value));
  }
  throw InputError(
      fmt::format("{} contradicts '{}': they hold the {} displacement of node [{}, {}, {}] at {} and "
                  "at {}. Make them agree, or leave that component free in one of them.",
                  condition_title(*holding[first.support]), holding[first.earlier_support]->name,
                  axis_name(first.component), node[0], node[1], node[2], first.value, first.earlier_value));
}

/// Adds the part of a load that acts on the pieces that were kept, and returns its net force.
Vector3 add_load(const Condition& condition, const Specimen& specimen, Spread& spread, Load& load,
                 std::vector<std::string>& warnings) {
  const std::string title = condition_title(condition);
  const double whole = spread.amount();
  spread.keep_on(specimen.solid());
  const double kept = spread.amount();
  if (const auto* flow = std::get_if<Flow>(&condition.action)) {
    if (kept == 0)
      throw InputError(
          fmt::format("{} lies only on loose pieces, from which its flow has no way out. Move it, or give "
                      "those a temperature.",
                      title));
    spread.add_force({flow->value / kept}, load);
    return {flow->value};
  }
  if (kept == 0) {
    throw InputError(
        fmt::format("{} loads only loose pieces or a fluid, so nothing resists it. Support those pieces, or "
                    "move the load.",
                    title));
  }
  if (const auto* moment = std::get_if<Moment>(&condition.action)) {
    if (spread.add_moment(moment->value, load)) return {};
    throw InputError(
        fmt::format("{} puts a moment on a point, or on a line about that line. Widen its place.", title));
  }
  if (kept < whole) {
    warnings.push_back(
        fmt::format("{} lost {:.3g} % of its load with the loose pieces that were removed. Scale the load "
                    "if its total matters.",
                    title, 100 * (whole - kept) / whole));
  }
  const auto* force = std::get_if<Force>(&condition.action);
  const Vector3 per_amount =
      force != nullptr ? 1 / whole * force->value : std::get<Traction>(condition.action).value;
  spread.add_force(per_amount, load);
  return force != nullptr ? kept / whole * force->value : kept * per_amount;
}

}  // namespace

Conditions::Conditions(const Specimen& specimen, std::span<const Condition> conditions)
    : conditions_(conditions), forces_(conditions.size()) {
  std::vector<NamedSupport> named;
  std::vector<const Condition*> holding;
  std::vector<HeldValues> given;
  for (const Condition& condition : conditions) {
    const std::string title = condition_title(condition);
    if (condition.physics() != specimen.model().physics)
      throw InputError(title +
                       " does not suit the analysis: temperatures and flows are for conduction, and all else "
                       "for a static one.");
    if (condition.is_support()) {
      NamedSupport support{condition.name, nodes_at(specimen, Reach::matter, condition.where, title)};
      spreads_.emplace_back(specimen, condition.where, title, support.nodes);
      given.push_back(held_values(condition, specimen.model(), support));
      named.push_back(std::move(support));
      holding.push_back(&condition);
    } else if (!spreads_.emplace_back(specimen, condition.where, title).has_area() &&
               std::holds_alternative<Traction>(condition.action)) {
      throw InputError(
          fmt::format("{} is a traction on a place that has no area. Use a face, a flat box, a surface or a "
                      "material's end; or give a force.",
                      title));
    }
  }
  set_ = SupportSet(std::move(named));
  displacements_ = merge_values(set_, holding, given, specimen.model());
}

bool Conditions::are_joined_by(const Specimen& specimen, const ConnectedVoxels& voxels) const {
  if (set_.named().empty()) return false;
  return std::ranges::all_of(conditions_, [&](const Condition& condition) {
    return joins(voxels, set_.named().front().nodes,
                 nodes_at(specimen, Reach::matter, condition.where, condition_title(condition)));
  });
}

std::vector<bool> Conditions::pieces_with_flow(const Specimen& specimen, double sign) const {
  std::vector<bool> found(specimen.matter().pieces.count());
  for (const Condition& condition : conditions_) {
    const auto* flow = std::get_if<Flow>(&condition.action);
    if (flow == nullptr || flow->value * sign <= 0) continue;
    const std::vector<bool> touching = pieces_touching(
        specimen.matter(), nodes_at(specimen, Reach::matter, condition.where, condition_title(condition)));
    for (std::size_t piece = 0; piece < found.size(); ++piece) found[piece] = found[piece] || touching[piece];
  }
  return found;
}

void Conditions::add_loads(const Specimen& specimen, Load& load, std::vector<std::string>& warnings) {
  for (std::size_t k = 0; k < conditions_.size(); ++k) {
    if (conditions_[k].is_support()) {
      spreads_[k].keep_on(specimen.matter().voxels);
    } else {
      forces_[k] = add_load(conditions_[k], specimen, spreads_[k], load, warnings);
    }
  }
}

std::vector<PlaceResult> Conditions::places(const Model& model, const std::vector<Vector3>& reactions,
                                            const NodeReader& displacements, double factor) const {
  std::vector<PlaceResult> places;
  std::size_t support = 0;
  for (std::size_t k = 0; k < conditions_.size(); ++k) {
    PlaceResult& place = places.emplace_back(spreads_[k].describe(conditions_[k].name, displacements));
    place.force = factor * forces_[k];
    if (const auto* moment = std::get_if<Moment>(&conditions_[k].action))
      place.moment = factor * moment->value;
    if (conditions_[k].is_support()) set_.add_resultants(support++, reactions, model, place);
  }
  return places;
}

}  // namespace feconv::analyses
