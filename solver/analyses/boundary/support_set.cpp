#include "solver/analyses/boundary/support_set.hpp"

#include <algorithm>

namespace feconv::analyses {
namespace {

/// Calls `visit` with the index in Supports::nodes of each of the support's nodes.
template <class Visit>
void for_each_entry(const Supports& supports, const NamedSupport& support, const Visit& visit) {
  Index entry = 0;
  for (const Index node : support.nodes) {
    while (supports.nodes[entry] != node) ++entry;
    visit(entry);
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
    for_each_entry(supports, support, [&](Index entry) { supports.held[entry] |= support.components; });
  }
  return supports;
}

SupportSet::SupportSet(std::vector<NamedSupport> named)
    : named_(std::move(named)), supports_(merge_supports(named_)) {
  std::vector<std::uint8_t> held(supports_.nodes.size());
  for (const NamedSupport& support : named_) {
    std::vector<SupportedNode>& nodes = nodes_of_.emplace_back();
    nodes.reserve(support.nodes.size());
    for_each_entry(supports_, support, [&](Index entry) {
      nodes.push_back({entry, static_cast<std::uint8_t>(support.components & ~held[entry])});
      held[entry] |= support.components;
    });
  }
}

std::vector<std::pair<std::string, Vector3>> SupportSet::totals(const std::vector<Vector3>& reactions,
                                                                const Communicator& ranks) const {
  std::vector<std::pair<std::string, Vector3>> sums;
  for (std::size_t support = 0; support < named_.size(); ++support) {
    Vector3 total{};
    for (const SupportedNode& node : nodes_of_[support]) {
      for (int c = 0; c < 3; ++c) total[c] += has_component(node.owned, c) ? reactions[node.entry][c] : 0;
    }
    ranks.add_up(total);
    sums.emplace_back(named_[support].name, total);
  }
  return sums;
}

}  // namespace feconv::analyses
