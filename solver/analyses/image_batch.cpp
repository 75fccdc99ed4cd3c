// The checks of a batch, and its products. cell_batch.cpp homogenizes it.
#include "solver/image_batch.hpp"

#include <fmt/core.h>

#include <cmath>

#include "kernels/errors.hpp"
#include "kernels/stencil/grid_map.hpp"
#include "solver/discretization/batch_products.hpp"
#include "solver/elasticity.hpp"

namespace feconv {
namespace {

/// The stencil keeps offsets within a plane, and the number of a system, in 32 bits.
constexpr Index max_plane_values = Index{1} << 30;
constexpr Index max_cases = Index{1} << 16;

/// Returns whether there is anything to compute.
bool check_product(const ImageBatch& batch, Index cases) {
  check_batch(batch);
  if (cases < 1) throw InputError(fmt::format("u must have at least one case, not {}", cases));
  if (cases > max_cases) throw InputError(fmt::format("u is past the limit of {} cases", max_cases));
  return batch.images > 0;
}

}  // namespace

void check_batch(const ImageBatch& batch) {
  const auto [x, y, z] = batch.voxels;
  if (batch.images < 0 || x < 1 || y < 1 || z < 1) {
    throw InputError(
        fmt::format("a batch cannot have {} images of {} x {} x {} voxels", batch.images, x, y, z));
  }
  if (x >= max_plane_values || y >= max_plane_values || (x + 1) * (y + 1) > max_plane_values) {
    throw InputError(fmt::format("young is past the limit of {} nodes in a plane", max_plane_values));
  }
  if (z + 1 > GridMap::most_points / ((x + 1) * (y + 1)))
    throw InputError(fmt::format("young is past the limit of {} nodes in an image", GridMap::most_points));
  if (batch.images > 0 && std::visit([](const auto* young) { return young == nullptr; }, batch.young)) {
    throw InputError("young must point to the moduli");
  }
  for (const double length : batch.spacing) {
    if (!std::isfinite(length) || length <= 0)
      throw InputError(fmt::format("spacing must be positive, not {}", length));
  }
  stiffness_from_young(1, batch.poisson);  // It refuses a ratio that gives negative energy.
}

template <class T>
void apply_stiffness(const ImageBatch& batch, Index cases, const T* u, T* forces) {
  if (check_product(batch, cases)) multiply_batch(batch, static_cast<int>(cases), u, forces);
}

template <class T>
void modulus_gradient(const ImageBatch& batch, Index cases, const T* u, const T* v, T* gradient) {
  if (check_product(batch, cases)) find_voxel_work(batch, static_cast<int>(cases), u, v, gradient);
}

template void apply_stiffness(const ImageBatch&, Index, const float*, float*);
template void apply_stiffness(const ImageBatch&, Index, const double*, double*);
template void modulus_gradient(const ImageBatch&, Index, const float*, const float*, float*);
template void modulus_gradient(const ImageBatch&, Index, const double*, const double*, double*);

}  // namespace feconv
