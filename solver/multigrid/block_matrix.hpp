// A coarse level's matrix, in sparse 3 x 3 blocks.
#pragma once

#include "kernels/pass.hpp"
#include "solver/multigrid/coarse_mesh.hpp"

namespace feconv {

/// It acts on differences from the row's own node, and keeps the row's sum in place of the diagonal block.
/// Rounding the blocks to float then leaves a translation free, as it must for stiff grains in a soft matrix.
template <class T>
class BlockMatrix final : public LinearOperator<T> {
 public:
  /// Assembles this rank's elements. The diagonal is that of all ranks'.
  BlockMatrix(Device& device, const CoarseMesh& mesh, const Buffer<CoarseElement>& elements);

  /// It takes no sums: finish_pass does, from a product.
  void apply(const Pass<T>& pass) const override;

  [[nodiscard]] const InverseDiagonal* diagonal() const { return diagonal_.data(); }

 private:
  Device& device_;
  Buffer<Index> row_starts_;
  Buffer<std::int32_t> columns_;
  /// [entry of a block][block].
  Buffer<T> values_;
  Buffer<InverseDiagonal> diagonal_;
};

}  // namespace feconv
