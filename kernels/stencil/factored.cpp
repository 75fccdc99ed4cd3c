#include "kernels/stencil/factored.hpp"

#include <cstdlib>
#include <string_view>

#include "kernels/errors.hpp"
#include "kernels/stencil/traversal.hpp"

namespace feconv {
namespace {

/// Enough for the smallest tiles that either back end cuts a plane into, in many layers.
Index max_tiles(const Index3& size) {
  return 4096 + divide_up(size[0], 16) * divide_up(size[1], 4) * divide_up(size[2], 64);
}

StencilShape asked_shape() {
  const char* const value = std::getenv("FECONV_STENCIL_SHAPE");
  const std::string_view word = value != nullptr ? value : "";
  if (word.empty()) return StencilShape::automatic;
  if (word != "wide" && word != "narrow")
    throw InputError("FECONV_STENCIL_SHAPE must be wide or narrow, or not be set.");
  return word == "wide" ? StencilShape::wide : StencilShape::narrow;
}

}  // namespace

template <class T, int n>
FactoredStencil<T, n>::FactoredStencil(Reduction& reduction, const NodeMap& nodes,
                                       const VoxelMaterials<T>& materials, int images, int cases)
    : reduction_(reduction),
      nodes_(nodes),
      materials_(materials),
      cases_(cases),
      shape_(asked_shape()),
      parts_(reduction.device(), max_tiles(nodes.size()) * images * cases) {}

template <class T, int n>
void FactoredStencil<T, n>::apply(const Pass<T, n>& pass) const {
  const auto [first, end] = nodes_.planes_of(pass.rows);
  const Traversal<T, n> traversal{
      nodes_, materials_, pass, first, end, cases_, parts_.data(), max_tiles(nodes_.size()), shape_};
#ifdef FECONV_HAS_CUDA
  const Device& device = reduction_.device();
  const Index tiles =
      device.is_cuda() ? cuda::run_traversal(device, traversal) : cpu::run_traversal(traversal);
#else
  const Index tiles = cpu::run_traversal(traversal);
#endif
  if (pass.sums != nullptr) reduction_.finish(parts_.data(), tiles, pass.x.systems, pass.sums);
}

FECONV_INSTANTIATE_CLASS(FactoredStencil, float);
FECONV_INSTANTIATE_CLASS(FactoredStencil, double);

}  // namespace feconv
