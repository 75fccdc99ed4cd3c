#include "solver/linear/vector_space.hpp"

#include <cmath>

#include "kernels/algorithms/sum_each.hpp"

namespace feconv {
namespace {

template <class From, class To, bool add>
struct ScaleValues {
  double factor;
  const From* from;
  To* to;
  FECONV_HD void operator()(int /*system*/, Index i) const {
    to[i] = static_cast<To>(add ? to[i] + factor * from[i] : factor * from[i]);
  }
};

template <class First, class Second, int n>
struct NodeProduct {
  NodalVector<const First, n> a;
  NodalVector<const Second, n> b;

  FECONV_HD Sums operator()(int /*system*/, Index node) const {
    double sum = 0;
    for (int c = 0; c < n; ++c) sum += static_cast<double>(a(c, node)) * b(c, node);
    return {sum};
  }
};

template <class T, int n>
struct ScaleByDiagonal {
  const InverseDiagonal* diagonal;
  T weight;
  NodalVector<const T, n> r;
  NodalVector<T, n> z;

  FECONV_HD void operator()(int system, Index node) const {
    const InverseDiagonal inverse = diagonal[node];
    std::array<T, n> values = r.system(system).at(node);
    FECONV_UNROLL
    for (int c = 0; c < n; ++c) values[c] *= weight * inverse[c];
    z.system(system).store(node, values);
  }
};

template <int n>
struct KeepFree {
  const InverseDiagonal* diagonal;
  NodalVector<double, n> x;

  FECONV_HD void operator()(int component, Index node) const {
    if (!diagonal[node].is_free(component)) x(component, node) = 0;
  }
};

template <class T, int n>
struct RandomValues {
  const InverseDiagonal* diagonal;
  std::uint32_t seed;
  NodalVector<T, n> x;

  FECONV_HD void operator()(int component, Index node) const {
    auto hash = static_cast<std::uint32_t>(n * node + component + 1) * 0x9e3779b1U + seed * 0x632be5abU;
    hash = (hash ^ hash >> 15) * 0x85ebca77U;
    hash = (hash ^ hash >> 13) * 0xc2b2ae3dU;
    const float uniform = static_cast<float>(hash >> 8) * 0x1p-23F - 1;
    x(component, node) = uniform * sqrtf(diagonal[node][component]);
  }
};

}  // namespace

template <class From, class To, int n>
void copy_scaled(const Device& device, double factor, const NodalVector<const From, n>& from,
                 const NodalVector<To, n>& to) {
  for_each_in_batch(device, 1, to.size(), ScaleValues<From, To, false>{factor, from.data, to.data});
}

template <class From, int n>
void add_scaled(const Device& device, double factor, const NodalVector<const From, n>& from,
                const NodalVector<double, n>& to) {
  for_each_in_batch(device, 1, to.size(), ScaleValues<From, double, true>{factor, from.data, to.data});
}

template <class First, class Second, int n>
double dot(const VectorSpace<n>& space, const NodalVector<const First, n>& a,
           const NodalVector<const Second, n>& b) {
  return total_of(*space.reduction, space.interface->owned(), NodeProduct<First, Second, n>{a, b}).front();
}

template <class T, int n>
void divide_by_diagonal(const VectorSpace<n>& space, T weight, ConstVector<T, n> r,
                        const NodalVector<T, n>& z) {
  for_each_in_batch(space.device(), z.systems, z.stride, ScaleByDiagonal<T, n>{space.diagonal, weight, r, z});
}

template <int n>
void keep_free(const VectorSpace<n>& space, const NodalVector<double, n>& x) {
  for_each_in_batch<Simd::no>(space.device(), n, x.stride, KeepFree<n>{space.diagonal, x});
}

template <class T, int n>
void fill_at_random(const VectorSpace<n>& space, int seed, const NodalVector<T, n>& x) {
  // Were all slabs to start alike, an image that repeats with them would show only the eigenvectors that do
  // too.
  const auto own_seed = static_cast<std::uint32_t>(seed * space.ranks().count() + space.ranks().rank());
  for_each_in_batch<Simd::no>(space.device(), n, x.stride, RandomValues<T, n>{space.diagonal, own_seed, x});
  space.interface->make_additive(x);
  space.interface->accumulate(x);
}

FECONV_INSTANTIATE(copy_scaled, float, float);
FECONV_INSTANTIATE(copy_scaled, float, double);
FECONV_INSTANTIATE(copy_scaled, double, float);
FECONV_INSTANTIATE(copy_scaled, double, double);
FECONV_INSTANTIATE(add_scaled, float);
FECONV_INSTANTIATE(add_scaled, double);
FECONV_INSTANTIATE(dot, float, float);
FECONV_INSTANTIATE(dot, float, double);
FECONV_INSTANTIATE(dot, double, double);
FECONV_INSTANTIATE(divide_by_diagonal, float);
FECONV_INSTANTIATE(divide_by_diagonal, double);
FECONV_INSTANTIATE(keep_free);
FECONV_INSTANTIATE(fill_at_random, float);
FECONV_INSTANTIATE(fill_at_random, double);

}  // namespace feconv
