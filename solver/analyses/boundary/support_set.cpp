#include "solver/analyses/boundary/support_set.hpp"

#include <algorithm>

#include "meshes/connectivity/node_runs.hpp"
#include "solver/analyses/specimen/vectors.hpp"

namespace feconv::analyses {
namespace {

/// Calls `visit` for each of the support's nodes, with its index in Supports::nodes and the components held.
template <class Visit>
void for_each_entry(const Supports& supports, const NamedSupport& support, const Visit& visit) {
  Index entry = 0;
  for (std::size_t k = 0; k < support.nodes.size(); ++k) {
    while (supports.nodes[entry] != support.nodes[k]) ++entry;
    visit(entry, support.held_at(k));
  }
}

}  // namespace

Supports merge_supports(std::span<const NamedSupport> named) {
  Supports supports;
  std::size_t most = 0;
  for (const NamedSupport& support : named) most += support.nodes.size();
  supports.nodes.reserve(most);
  for (const NamedSupport& support : named) {
    const auto middle =
        supports.nodes.insert(supports.nodes.end(), support.nodes.begin(), support.nodes.end());
    std::inplace_merge(supports.nodes.begin(), middle, supports.nodes.end());
  }
  supports.nodes.erase(std::unique(supports.nodes.begin(), supports.nodes.end()), supports.nodes.end());
  supports.held.resize(supports.nodes.size());
  for (const NamedSupport& support : named) {
    for_each_entry(supports, support,
                   [&](Index entry, std::uint8_t components) { supports.held[entry] |= components; });
  }
  return supports;
}

SupportSet::SupportSet(std::vector<NamedSupport> named)
    : named_(std::move(named)), supports_(merge_supports(named_)) {
  std::vector<std::uint8_t> held(supports_.nodes.size());
  for (const NamedSupport& support : named_) {
    std::vector<SupportedNode>& nodes = nodes_of_.emplace_back();
    nodes.reserve(support.nodes.size());
    for_each_entry(supports_, support, [&](Index entry, std::uint8_t components) {
      nodes.push_back({entry, static_cast<std::uint8_t>(components & ~held[entry])});
      held[entry] |= components;
    });
  }
}

std::vector<std::pair<std::string, Vector3>> SupportSet::totals(const std::vector<Vector3>& reactions,
                                                                const Communicator& ranks) const {
  std::vector<std::pair<std::string, Vector3>> sums;
  for (std::size_t support = 0; support < named_.size(); ++support) {
    Vector3 total{};
    for (const SupportedNode& node : nodes_of_[support]) total = total + reaction_at(node, reactions);
    ranks.add_up(total);
    sums.emplace_back(named_[support].name, total);
  }
  return sums;
}

void SupportSet::add_resultants(std::size_t support, const std::vector<Vector3>& reactions,
                                const Model& model, PlaceResult& place) const {
  for (const SupportedNode& node : nodes_of_[support]) {
    const Vector3 position = position_of(point_at(supports_.nodes[node.entry], model.nodes()), model.spacing);
    const Vector3 reaction = reaction_at(node, reactions);
    place.force = place.force + reaction;
    place.moment = place.moment + cross(position - place.centroid, reaction);
  }
  model.ranks.add_up(place.force);
  model.ranks.add_up(place.moment);
}

Vector3 SupportSet::reaction_at(const SupportedNode& node, const std::vector<Vector3>& reactions) {
  Vector3 own{};
  for (int c = 0; c < 3; ++c) own[c] = has_component(node.owned, c) ? reactions[node.entry][c] : 0;
  return own;
}

}  // namespace feconv::analyses
