// The 27-point stencil in its factored form, for any materials.
#pragma once

#include "kernels/linear/pass.hpp"
#include "kernels/stencil/voxel_materials.hpp"

namespace feconv {

/// The shape of a GPU's blocks. It follows from the occupancy, unless FECONV_STENCIL_SHAPE asks for one.
enum class StencilShape { automatic, wide, narrow };

template <class T, int n>
class FactoredStencil final : public LinearOperator<T, n> {
 public:
  /// Serves passes of up to images * cases systems, which lie as [image][case]. The reduction and the
  /// materials' arrays must outlast it.
  FactoredStencil(Reduction& reduction, const NodeMap& nodes, const VoxelMaterials<T>& materials, int images,
                  int cases);

  void apply(const Pass<T, n>& pass) const override;

 private:
  Reduction& reduction_;
  NodeMap nodes_;
  VoxelMaterials<T> materials_;
  int cases_;
  StencilShape shape_;
  Buffer<Sums> parts_;
};

}  // namespace feconv
