// What the analyses need to put an answer together from the ranks' slabs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "solver/model/interface_nodes.hpp"

namespace feconv::analyses {

/// The index of a voxel of this rank's slab in the model's arrays.
inline Index index_in_slab(const Model& model, const Index3& voxel) {
  return flat_index({voxel[0], voxel[1], voxel[2] - model.slab().begin}, model.size);
}

inline bool owns_node(const Model& model, Index node) {
  return model.owns_plane(node / nodes_in_a_plane(model));
}

// All ranks call the functions that follow.

/// A prefix OR over the ranks. Takes a flag for each column along z, and returns for each whether a rank
/// nearer to the given end of the image has set it.
std::vector<std::uint8_t> flags_of_nearer_ranks(const Communicator& ranks, bool upper_end,
                                                std::vector<std::uint8_t> own);

/// The text of the lowest rank whose text is not empty.
std::string first_text(const Communicator& ranks, const std::string& own);

template <class Value>
std::optional<Value> first_found(const Communicator& ranks, const std::optional<Value>& own) {
  return ranks.reduce(own, [](const auto& earlier, const auto& later) { return earlier ? earlier : later; });
}

}  // namespace feconv::analyses
