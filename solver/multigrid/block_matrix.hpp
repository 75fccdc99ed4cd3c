// A coarse level's matrix, in block compressed rows.
#pragma once

#include "solver/multigrid/element_matrices.hpp"
#include "solver/multigrid/stored_blocks.hpp"

namespace feconv {

/// It acts on differences from the row's own node, and keeps the row's sum in place of the diagonal block.
/// Rounding the blocks to float then leaves a translation free, as it must for stiff grains in a soft matrix.
template <class T, int n>
class BlockMatrix final : public LinearOperator<T, n> {
 public:
  /// Assembles this rank's elements. The diagonal is that of all ranks'.
  BlockMatrix(Device& device, const CoarseMesh& mesh, const ElementMatrices<n>& elements);

  /// It takes no sums: finish_pass does, from a product.
  void apply(const Pass<T, n>& pass) const override;

  [[nodiscard]] const InverseDiagonal* diagonal() const { return diagonal_.data(); }

 private:
  Device& device_;
  Buffer<Index> row_starts_;
  Buffer<BlockEntry> entries_;
  Buffer<BlockHead<T, n>> heads_;
  Buffer<T> tails_;
  Buffer<InverseDiagonal> diagonal_;
};

}  // namespace feconv
