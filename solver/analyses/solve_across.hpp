// solve.hpp's functions for an image that ranks share. All ranks call them, each with its slab.
#pragma once

#include "kernels/errors.hpp"
#include "meshes/voxels/partition.hpp"
#include "solver/solve.hpp"

namespace feconv {

/// Whether fields go to Callbacks::fields, and so take main memory for the whole box, or only to its stream.
enum class FieldDelivery { whole, streamed };

/// `solve` finds too little memory before it begins. Unlike other errors, this one is thrown on all ranks.
struct Shortage : ResourceError {
  using ResourceError::ResourceError;
};

/// Gives each rank a slab with about as much solid as the others have.
void balance_by_solid(const Problem& problem, Image& slab, Partition& partition);

/// The bytes are those of the rank that needs most, but those of fields count all ranks'. All
/// else is of the whole image. Every rank gets the same survey.
Survey survey(const Image& slab, const Partition& partition, const Problem& problem, FieldDelivery delivery);

/// Every rank gets the same result, but for its times and its peak of memory. The fields that a rank is
/// handed cover its slab: nodal ones have both of its faces. An exception may be thrown on some ranks and not
/// on others, and the caller must then end them all.
Result solve(const Image& slab, const Partition& partition, const Problem& problem,
             const Callbacks& callbacks);

}  // namespace feconv
