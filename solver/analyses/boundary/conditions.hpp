// The conditions of a static analysis or of conduction, as supports and loads on nodes.
//
// Places are found before loose pieces are removed, so a force loses the part of it that lay on them. A flow
// is spread over the rest. All functions are collective, and throw InputError for a condition that cannot be
// applied.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "solver/analyses/boundary/spread.hpp"
#include "solver/analyses/boundary/support_set.hpp"

namespace feconv::analyses {

class Conditions {
 public:
  /// They must outlast it.
  Conditions(const Specimen& specimen, std::span<const Condition> conditions);

  /// One named support for each condition that gives a displacement or a temperature, in their order.
  [[nodiscard]] const SupportSet& set() const { return set_; }
  /// At each of its nodes.
  [[nodiscard]] const std::vector<Vector3>& displacements() const { return displacements_; }

  /// Whether these voxels join the first support to every other condition.
  [[nodiscard]] bool are_joined_by(const Specimen& specimen, const ConnectedVoxels& voxels) const;

  /// For each piece, whether a flow of that sign acts on it.
  [[nodiscard]] std::vector<bool> pieces_with_flow(const Specimen& specimen, double sign) const;

  /// Once loose pieces are removed: adds the forces on the rest.
  void add_loads(const Specimen& specimen, Load& load, std::vector<std::string>& warnings);

  /// In the order of the conditions, under that factor on their loads.
  [[nodiscard]] std::vector<PlaceResult> places(const Model& model, const std::vector<Vector3>& reactions,
                                                const NodeReader& displacements, double factor) const;

 private:
  std::span<const Condition> conditions_;
  std::vector<Spread> spreads_;
  /// For each condition, the net force that it applies. That of a support is not known yet.
  std::vector<Vector3> forces_;
  SupportSet set_;
  std::vector<Vector3> displacements_;
};

}  // namespace feconv::analyses
