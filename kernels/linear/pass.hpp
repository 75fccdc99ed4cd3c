// One application of a stiffness matrix K, with the vector work that follows it done in the same traversal.
// K x costs less than moving x, so an iteration's time is set by how often it traverses the fields.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "kernels/algorithms/reduction.hpp"
#include "kernels/linear/nodal_vector.hpp"

namespace feconv {

/// The inverses of a node's diagonal entries of K: up to three, of 10 bits each, as a smoother needs no more.
/// An entry of zero marks a component that is not solved for: it has a Dirichlet condition (it is *held*), or
/// the node lies in the void.
struct InverseDiagonal {
  std::uint32_t bits;

  /// 6 bits of exponent and 4 of mantissa, cut from a float that was scaled down by this.
  static constexpr float bias = 0x1p112F;
  static constexpr int dropped_bits = 19;

  /// Entries lie between 2^-14 and 2^49, or are brought there.
  template <std::size_t n>
  static FECONV_INLINE InverseDiagonal from(const std::array<double, n>& diagonal) {
    static_assert(n <= 3);
    std::uint32_t bits = 0;
    for (std::size_t c = 0; c < n; ++c) {
      if (!(diagonal[c] > 0)) continue;
      const double inverse = std::min(std::max(1 / diagonal[c], 0x1p-14), 0x1p48);
      const auto raw = same_bits<std::uint32_t>(static_cast<float>(inverse / bias));
      bits |= ((raw + (1U << (dropped_bits - 1))) >> dropped_bits) << (10 * c);
    }
    return {bits};
  }

  [[nodiscard]] FECONV_INLINE bool is_free(int component) const { return (bits & field(component)) != 0; }
  [[nodiscard]] FECONV_INLINE bool all_free(int components) const {
    bool free = true;
    for (int c = 0; c < components; ++c) free = free && is_free(c);
    return free;
  }
  FECONV_INLINE void hold(int component) { bits &= ~field(component); }
  FECONV_INLINE float operator[](int component) const {
    return same_bits<float>((bits >> (10 * component) & 1023U) << dropped_bits) * bias;
  }

 private:
  static constexpr std::uint32_t field(int component) { return 1023U << (10 * component); }
};

enum class PassKind {
  /// out = K x.
  product,
  /// out = rhs - step K x where free, else 0. Its sums are in the slots of ResidualSum.
  residual,
  /// out = keep x - momentum other + weight (rhs - K x) / diagonal. At a node with no free unknown, x, other
  /// and out must be zero already, so that a back end may pass it by.
  smooth,
  /// Writes nothing. Its sums are in the slots of ProbeSum.
  probe,
};

/// The dot products that a pass leaves in the slots of its Sums.
struct ResidualSum {
  enum Slot { out_out, x_kx, count };
};
struct ProbeSum {
  enum Slot { x_kx, other_kx, x_rhs, other_rhs, count };
};

/// All vectors have the shape of x, but see `out_at`. `out` may be `rhs` or `other`, but not `x`.
template <class T, int n>
struct Pass {
  PassKind kind = PassKind::product;
  NodalVector<const T, n> x{};
  NodalVector<const T, n> rhs{};
  /// May be left out, and then counts as zero.
  NodalVector<const T, n> other{};
  NodalVector<T, n> out{};
  /// Shared by the systems.
  const InverseDiagonal* diagonal = nullptr;
  /// One a system, on the device; null for 1.
  const double* steps = nullptr;
  T keep = 1;
  T momentum = 0;
  T weight = 1;
  /// One a system, on the device; null if the sums are not wanted.
  Sums* sums = nullptr;
  /// The rows of K that are applied, written and summed. There must be one. On voxels, they are whole planes.
  NodeRange rows{};

  /// The product of one system may go to a vector that is shorter than x. That holds `rows` alone.
  [[nodiscard]] FECONV_INLINE bool writes_rows_alone() const { return out.stride != x.stride; }

  /// Where component c goes of the node whose first component is x.data[first].
  template <PassKind known>
  [[nodiscard]] FECONV_INLINE T* out_at(Index first, int c) const {
    const bool alone = known == PassKind::product && writes_rows_alone();
    return out.data + (first + (alone ? c * out.stride - rows.begin : c * x.stride));
  }
  [[nodiscard]] FECONV_INLINE T step(int system) const {
    return steps ? static_cast<T>(steps[system]) : T{1};
  }
};

/// What a pass reads at one unknown.
template <class T>
struct PassInput {
  T kx;
  T x;
  T rhs;
  T other;
  T inverse_diagonal;
};

template <class T>
struct PassOutput {
  T out;
  /// Its share of the sums.
  std::array<T, sum_slots> terms;
};

constexpr bool reads_rhs(PassKind kind) { return kind != PassKind::product; }
constexpr bool reads_other(PassKind kind) { return kind == PassKind::smooth || kind == PassKind::probe; }
constexpr bool reads_diagonal(PassKind kind) {
  return kind == PassKind::smooth || kind == PassKind::residual;
}
constexpr bool writes_out(PassKind kind) { return kind != PassKind::probe; }
constexpr int sum_count(PassKind kind) {
  if (kind == PassKind::probe) return ProbeSum::count;
  return kind == PassKind::residual ? ResidualSum::count : 0;
}

/// The arithmetic of a pass, which every operator and both back ends share.
template <PassKind kind, class T, int n>
FECONV_INLINE PassOutput<T> finish_unknown(const Pass<T, n>& pass, T step, const PassInput<T>& in) {
  if constexpr (kind == PassKind::product) {
    return {in.kx, {}};
  } else if constexpr (kind == PassKind::residual) {
    const T out = (in.rhs - step * in.kx) * (in.inverse_diagonal > 0 ? T{1} : T{0});
    return {out, {out * out, in.x * in.kx}};
  } else if constexpr (kind == PassKind::smooth) {
    const T correction = pass.weight * in.inverse_diagonal * (in.rhs - in.kx);
    return {pass.keep * in.x - pass.momentum * in.other + correction, {}};
  } else {
    return {0, {in.x * in.kx, in.other * in.kx, in.x * in.rhs, in.other * in.rhs}};
  }
}

/// The same, for a node whose K x is known. Returns its share of the sums.
template <PassKind kind, class T, int n>
FECONV_INLINE Sums finish_node(const Pass<T, n>& pass, int system, Index node,
                               const typename NodalVector<T, n>::Values& kx) {
  // All loads come before the stores, which could alias them and would make each wait.
  const Index first = system * pass.x.length() + node;
  const T step = pass.step(system);
  std::array<PassInput<T>, n> in{};
  FECONV_UNROLL
  for (int c = 0; c < n; ++c) {
    const Index at = first + c * pass.x.stride;
    in[c] = {kx[c], pass.x.data[at], 0, 0, 0};
    if constexpr (reads_rhs(kind)) in[c].rhs = pass.rhs.data[at];
    if constexpr (reads_other(kind)) in[c].other = pass.other.data ? pass.other.data[at] : T{0};
    if constexpr (reads_diagonal(kind)) in[c].inverse_diagonal = pass.diagonal[node][c];
  }
  Sums sums{};
  FECONV_UNROLL
  for (int c = 0; c < n; ++c) {
    const PassOutput<T> result = finish_unknown<kind>(pass, step, in[c]);
    if constexpr (writes_out(kind)) *pass.template out_at<kind>(first, c) = result.out;
    for (int k = 0; k < sum_count(kind); ++k) sums[k] += result.terms[k];
  }
  return sums;
}

template <PassKind kind>
using KindTag = std::integral_constant<PassKind, kind>;

/// Calls work(tag), where the tag's `value` is `kind` as a constant.
template <class Work>
constexpr void with_kind(PassKind kind, const Work& work) {
  switch (kind) {
    case PassKind::product:
      return work(KindTag<PassKind::product>());
    case PassKind::residual:
      return work(KindTag<PassKind::residual>());
    case PassKind::smooth:
      return work(KindTag<PassKind::smooth>());
    case PassKind::probe:
      return work(KindTag<PassKind::probe>());
  }
}

/// A symmetric matrix with n x n blocks: the stencil in either form, or the matrix of a level or a subdomain.
template <class T, int n>
class LinearOperator {
 public:
  LinearOperator() = default;
  LinearOperator(const LinearOperator&) = delete;
  LinearOperator& operator=(const LinearOperator&) = delete;
  virtual ~LinearOperator() = default;

  /// Allocates nothing. On one rank, it only queues work.
  virtual void apply(const Pass<T, n>& pass) const = 0;
};

}  // namespace feconv
