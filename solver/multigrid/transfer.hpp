// Moves a batch of vectors between a level and the next coarser one.
#pragma once

#include <memory>

#include "solver/multigrid/agglomerates.hpp"
#include "solver/multigrid/coarsening.hpp"

namespace feconv {

/// P interpolates trilinearly from an agglomerate's corners to the nodes in it.
template <class T, int n>
class Transfer {
 public:
  Transfer() = default;
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  virtual ~Transfer() = default;

  /// coarse = P^T fine, which is additive across ranks where all other vectors are consistent. `fine` must be
  /// zero where it is held. `scratch` needs room for a value for each system and each corner of the coarse
  /// elements.
  virtual void restrict_to(ConstVector<T, n> fine, NodalVector<T, n> coarse, Scratch& scratch) const = 0;
  /// fine += P coarse.
  virtual void interpolate(ConstVector<T, n> coarse, NodalVector<T, n> fine) const = 0;
};

/// From the voxels' nodes. The model and `coarse` must outlast it.
template <class T, int n>
std::unique_ptr<Transfer<T, n>> voxel_transfer(const DeviceModel& model, Buffer<Agglomerate> agglomerates,
                                               const CoarseMesh& coarse);

/// Between two coarse levels. `coarse` must outlast it.
template <class T, int n>
std::unique_ptr<Transfer<T, n>> node_transfer(Device& device, const Interface& fine,
                                              const Buffer<ParentPoint>& points, const CoarseMesh& coarse);

}  // namespace feconv
