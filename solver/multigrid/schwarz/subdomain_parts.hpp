// The connected parts of a subdomain. Nothing in the subdomain's matrix couples one to another.
#pragma once

#include "kernels/distributed/shared_groups.hpp"
#include "solver/multigrid/schwarz/subdomain_mesh.hpp"

namespace feconv {

struct SubdomainParts {
  Buffer<std::int32_t> part_of_node;
  /// The nodes, part by part. A part may have none.
  Buffer<std::uint32_t> nodes;
  /// One part may hold most of the nodes. So they are summed in short *stretches*, which begin at these
  /// places in `nodes`.
  Buffer<Index> stretch_starts;
  /// Each part's first stretch.
  Buffer<Index> part_starts;
  /// Those that reach an interface.
  SharedGroups shared;

  [[nodiscard]] Index count() const { return part_starts.size() - 1; }
  [[nodiscard]] Index stretch_count() const { return stretch_starts.size() - 1; }
};

/// All ranks call it. It borrows 12 bytes for each node.
SubdomainParts find_parts(Device& device, const SubdomainMesh& mesh, Scratch& scratch);

}  // namespace feconv
