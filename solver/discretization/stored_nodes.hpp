// Which of a slab's nodes a vector has room for: the quads that touch matter or a support.
#pragma once

#include <span>
#include <vector>

#include "kernels/runtime/buffer.hpp"
#include "kernels/stencil/node_map.hpp"
#include "solver/model/model.hpp"
#include "solver/model/unfilled_vector.hpp"

namespace feconv {

/// From a node's number in the whole image to its indices in the slab.
struct SlabNodes {
  ContiguousIndex<3> in_image;
  Index first_layer;
  Index planes;

  explicit SlabNodes(const Model& model)
      : in_image(model.nodes()), first_layer(model.slab().begin), planes(model.nodes()[2]) {}

  FECONV_INLINE Index3 operator()(Index number) const {
    const Index3 node = in_image(number);
    return {node[0], node[1], wrap(node[2] - first_layer, planes)};
  }
};

/// The host goes through so many in less time than it takes to start a thread beside a GPU.
inline constexpr Index voxels_worth_a_thread = Index{1} << 20;

/// Owns the table of a NodeMap. Neighbouring ranks store the same quads of their interface, and an image with
/// next to no void is stored whole, without a table.
class StoredNodes {
 public:
  /// `held` are the numbers of nodes that are stored even if they lie in the void. All ranks call it.
  StoredNodes(Device& device, const Model& model, std::span<const Index> held);

  /// The same map twice: for the host, which may not ask it for an offset's point, and for kernels.
  [[nodiscard]] const NodeMap& on_host() const { return on_host_; }
  [[nodiscard]] const NodeMap& on_device() const { return on_device_; }

 private:
  std::vector<Index> plane_starts_;
  UnfilledVector<QuadGroup> groups_;
  Buffer<QuadGroup> device_groups_;
  Buffer<std::uint32_t> device_indices_;
  NodeMap on_host_;
  NodeMap on_device_;
};

/// About how many nodes a StoredNodes of this rank has. It asks no other rank.
Index count_stored_nodes(const Model& model);

}  // namespace feconv
