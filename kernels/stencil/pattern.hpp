// The 27-point stencil by patterns, for images of one material and void.
//
// Which of a node's eight voxels are solid is a number from 0 to 255, and selects its 27 x n x n
// coefficients from a table.
#pragma once

#include "kernels/linear/pass.hpp"
#include "kernels/stencil/voxel_materials.hpp"

namespace feconv {

template <class T, int n>
class PatternStencil final : public LinearOperator<T, n> {
 public:
  /// As FactoredStencil. Phase 0 must be void; every other counts as `solid_phase`, and moduli are not read.
  PatternStencil(Reduction& reduction, const NodeMap& nodes, const VoxelMaterials<double>& materials,
                 Index solid_phase, int images, int cases);

  void apply(const Pass<T, n>& pass) const override;

  /// A Block, padded for wide loads.
  struct alignas(n == 1 ? sizeof(T) : 16) StoredBlock {
    std::array<T, std::size_t{n} * n> values;
  };
  /// For one place along an axis, its terms in the indices of the nodes before, at and after it; -1 if
  /// absent.
  using Neighbours = std::array<Index, 3>;

 private:
  Reduction& reduction_;
  NodeMap nodes_;
  int cases_;
  /// [neighbour][pattern].
  Buffer<StoredBlock> blocks_;
  std::array<Buffer<Neighbours>, 3> neighbours_;
  /// [image][node].
  Buffer<std::uint8_t> patterns_;
  /// K x, on its way into a pass that is more than a product.
  OwnedVector<T, n> product_;
};

}  // namespace feconv
