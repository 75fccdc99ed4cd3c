// The vectors of the linear algebra: displacements, forces and residuals, on any level.
#pragma once

#include <array>
#include <limits>
#include <type_traits>

#include "kernels/algorithms/gather_scatter.hpp"
#include "kernels/runtime/scratch.hpp"

namespace feconv {

/// The nodes at the offsets [begin, end) of a vector.
struct NodeRange {
  Index begin = 0;
  Index end = std::numeric_limits<Index>::max();

  [[nodiscard]] constexpr Index count() const { return end - begin; }
  [[nodiscard]] constexpr NodeRange within(Index nodes) const { return {begin, std::min(end, nodes)}; }
};

/// A view of `n` components at each node, for each system of a batch, as [system][component][node] on the
/// device. The systems of a batch have one matrix and different right-hand sides. Kernels take it by value.
template <class T, int n>
struct NodalVector {
  using Values = std::array<std::remove_const_t<T>, n>;

  T* data = nullptr;
  /// The nodes that a component has room for. Padding counts, and must hold zeros.
  Index stride = 0;
  int systems = 1;

  /// The values of one system, and of all.
  [[nodiscard]] constexpr Index length() const { return n * stride; }
  [[nodiscard]] constexpr Index size() const { return length() * systems; }

  [[nodiscard]] constexpr NodalVector system(Index k, int count = 1) const {
    return {data + k * length(), stride, count};
  }

  /// One value of the first system.
  FECONV_INLINE T& operator()(int component, Index node) const { return data[component * stride + node]; }

  /// A node's values in the first system.
  [[nodiscard]] FECONV_INLINE Values at(Index node) const {
    Values values{};
    FECONV_UNROLL
    for (int c = 0; c < n; ++c) values[c] = (*this)(c, node);
    return values;
  }
  FECONV_INLINE void store(Index node, const Values& values) const {
    FECONV_UNROLL
    for (int c = 0; c < n; ++c) (*this)(c, node) = values[c];
  }

  /// For gather-scatter: some nodes' values, with a column for each component of each system.
  [[nodiscard]] Columns<T> columns(const NodeRange& nodes = {}) const {
    return {data + nodes.begin, {nodes.within(stride).count(), n * systems}, {1, stride}};
  }

  [[nodiscard]] constexpr NodalVector<const T, n> read_only() const { return {data, stride, systems}; }

  void zero(Device& device) const { device.fill_bytes(data, 0, size() * sizeof(T)); }

  template <class Same = T>
  constexpr operator NodalVector<const Same, n>() const {
    return {data, stride, systems};
  }
};

/// For parameters. It takes no part in deducing T and n, so a writable vector converts to it.
template <class T, int n>
using ConstVector = std::type_identity_t<NodalVector<const T, n>>;

/// A vector with memory of its own, which starts as zeros.
template <class T, int n>
class OwnedVector : public NodalVector<T, n> {
 public:
  OwnedVector() = default;
  OwnedVector(Device& device, Index nodes, int batch = 1)
      : NodalVector<T, n>{nullptr, nodes, batch}, values_(Buffer<T>::zeros(device, this->size())) {
    this->data = values_.data();
  }

 private:
  Buffer<T> values_;
};

/// A vector in borrowed memory, until the end of the scope. Its values start undefined.
template <class T, int n>
class LeasedVector : public NodalVector<T, n> {
 public:
  LeasedVector(Scratch& scratch, Index nodes, int batch = 1)
      : NodalVector<T, n>{nullptr, nodes, batch}, lease_(scratch, this->size()) {
    this->data = lease_.data();
  }

 private:
  Lease<T> lease_;
};

/// Returns work.operator()<n>(), with the physics' number of components.
template <class Work>
constexpr decltype(auto) with_components(Physics physics, const Work& work) {
  if (physics == Physics::conduction) return work.template operator()<components_of(Physics::conduction)>();
  return work.template operator()<components_of(Physics::elasticity)>();
}

// Explicit instantiations for each physics. The arguments after the name go before the number of components.
// NOLINTBEGIN(bugprone-macro-parentheses): they are names.
#define FECONV_INSTANTIATE(function, ...)                                                           \
  template decltype(function<__VA_ARGS__ __VA_OPT__(, ) 1>) function<__VA_ARGS__ __VA_OPT__(, ) 1>; \
  template decltype(function<__VA_ARGS__ __VA_OPT__(, ) 3>) function<__VA_ARGS__ __VA_OPT__(, ) 3>
#define FECONV_INSTANTIATE_CLASS(name, ...)          \
  template class name<__VA_ARGS__ __VA_OPT__(, ) 1>; \
  template class name<__VA_ARGS__ __VA_OPT__(, ) 3>
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace feconv
