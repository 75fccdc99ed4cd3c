// Named Dirichlet conditions that may overlap, merged into the one list that the equations see.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "solver/model/loading.hpp"
#include "solver/model/model.hpp"
#include "solver/result.hpp"

namespace feconv::analyses {

/// One Dirichlet condition, without its values.
struct NamedSupport {
  std::string name{};
  /// Ascending.
  std::vector<Index> nodes{};
  std::uint8_t components = all_components;
  /// In place of `components`, where they differ from node to node.
  std::vector<std::uint8_t> components_of_node{};

  [[nodiscard]] std::uint8_t held_at(std::size_t k) const {
    return components_of_node.empty() ? components : components_of_node[k];
  }
};

Supports merge_supports(std::span<const NamedSupport> named);

/// The merged list, with what each named support has of it.
class SupportSet {
 public:
  /// One node of a named support.
  struct SupportedNode {
    /// Its index in Supports::nodes.
    Index entry = 0;
    /// The components that this support is the first to hold at the node.
    std::uint8_t owned = 0;
  };

  SupportSet() = default;
  explicit SupportSet(std::vector<NamedSupport> named);

  [[nodiscard]] const Supports& supports() const { return supports_; }
  [[nodiscard]] const std::vector<NamedSupport>& named() const { return named_; }
  /// In the order of named()[support].nodes.
  [[nodiscard]] const std::vector<SupportedNode>& nodes_of(std::size_t support) const {
    return nodes_of_[support];
  }

  /// The resultant reaction of each named support, over all ranks. A component that several supports hold
  /// counts for the first of them.
  [[nodiscard]] std::vector<std::pair<std::string, Vector3>> totals(const std::vector<Vector3>& reactions,
                                                                    const Communicator& ranks) const;
  /// Gives a support's place the force and the moment of its reactions, counted in the same way.
  void add_resultants(std::size_t support, const std::vector<Vector3>& reactions, const Model& model,
                      PlaceResult& place) const;

 private:
  [[nodiscard]] static Vector3 reaction_at(const SupportedNode& node, const std::vector<Vector3>& reactions);

  std::vector<NamedSupport> named_;
  Supports supports_;
  std::vector<std::vector<SupportedNode>> nodes_of_;
};

}  // namespace feconv::analyses
