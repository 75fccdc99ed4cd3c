// Supports and loads as the equations see them: on numbered nodes, in the user's units.
// A temperature or a flow is the first component of its triple, and the others are zero.
// Numbers are those of the whole image, and a rank lists only nodes of its slab.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/types.hpp"
#include "solver/model/unfilled_vector.hpp"

namespace feconv {

// A set of displacement components is a bit mask: bit c stands for component c.
inline constexpr std::uint8_t all_components = 0b111;

constexpr std::uint8_t component_bit(int component) { return static_cast<std::uint8_t>(1 << component); }
constexpr bool has_component(std::uint8_t components, int component) {
  return (components >> component & 1) != 0;
}

/// The Dirichlet conditions, without their values.
struct Supports {
  /// Nodes of the solid or of a fluid, ascending, each once. Both ranks at an interface list the same nodes
  /// on it, whichever side a node's solid is on.
  std::vector<Index> nodes{};
  /// For each of them, bit c is set where component c is held.
  std::vector<std::uint8_t> held{};
  /// For each of the model's pores, whether all its mouths are held shut. From any other the fluid drains, so
  /// that it resists nothing.
  std::vector<bool> sealed{};
};

/// The total displacement is `strain` times the position from the box's first corner, plus the unknown.
struct Load {
  std::string name{};
  Vector6 strain{};
  /// The unknown at each of Supports::nodes, zero in the components that are not held. Empty for all zero.
  std::vector<Vector3> displacements{};
  /// A node may stand here many times, once for each face that loads it; its forces add up, over ranks too.
  std::vector<Index> loaded_nodes{};
  std::vector<Vector3> forces{};
  /// Per unit of solid volume.
  Vector3 body_force{};
  Vector3 gravity{};
  double temperature_change = 0;
  /// The pressure in the voids, and that in each pore besides what its change of volume adds (empty for
  /// none). Both are only reported: what they do to the solid is among `forces`.
  double void_pressure = 0;
  std::vector<double> pore_pressures{};
  /// The first so many of `forces` are the user's own, and the rest those of the pressures.
  std::size_t applied_forces = 0;
  /// In conduction, the temperature at which the unknown is zero. Only differences then meet the rounding.
  double datum = 0;

  /// Those on which the user puts a force.
  [[nodiscard]] std::span<const Index> forced_nodes() const {
    return std::span(loaded_nodes).first(applied_forces);
  }
};

/// Consecutive nodes along x, all in one body.
struct NodeRun {
  Index first_node = 0;
  Index length = 0;
  /// Of the first node, from the body's centre, with the periodic wrap undone.
  Vector3 position{};
};

/// A body (pieces joined by hinges) that is free to move, and its part of the stiffness matrix's null space.
struct FreeBody {
  /// Each node of the body once, on one of the ranks that have it.
  UnfilledVector<NodeRun> runs{};
  /// Each is {t, w}, the displacement t + w x position. They are orthonormal over the body's nodes.
  std::vector<Vector6> motions{};
  /// Whether several ranks see the body. Shared bodies come first, in the same order on all ranks. The others
  /// have no node on an interface.
  bool shared = false;
};

}  // namespace feconv
