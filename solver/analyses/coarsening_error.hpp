// What `coarsen` does to the stiffness. No rule foretells it, so it is measured: a few small crops are solved
// both as they were and as they have become.
#pragma once

#include <vector>

#include "meshes/image.hpp"
#include "meshes/voxels/partition.hpp"
#include "solver/solve.hpp"

namespace feconv::analyses {

/// All ranks call its functions. Each keeps and solves some of the crops.
class CoarseningCheck {
 public:
  /// Copies the crops. The slabs cover the same layers, and `partition` is the coarse one's.
  CoarseningCheck(const Image& original, const Image& coarse, const Partition& partition, Index factor,
                  const Problem& problem);

  /// Adds the coarsening to the errors in the `problem`'s result. Only `progress` is called.
  void add_error(const Problem& problem, const Callbacks& callbacks, Result& result) const;

 private:
  struct Sample {
    Image original;
    Image coarse;
  };

  Communicator ranks_;
  Index factor_;
  /// If not, the one sample is the whole image.
  bool cropped_ = false;
  std::vector<Sample> samples_;
};

}  // namespace feconv::analyses
