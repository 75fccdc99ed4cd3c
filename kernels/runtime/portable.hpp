// What lets one function serve both back ends.
#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/types.hpp"

#ifdef __CUDACC__
#define FECONV_HD __host__ __device__
#define FECONV_INLINE __host__ __device__ __forceinline__
#else
#define FECONV_HD
#define FECONV_INLINE inline __attribute__((always_inline))
#endif

// Inlines all that a function calls, lambdas too, which GCC would otherwise leave as calls.
#ifdef __CUDA_ARCH__
#define FECONV_FLATTEN
#else
#define FECONV_FLATTEN __attribute__((flatten))
#endif

// Small arrays stay in registers only if the loops over them are unrolled.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define FECONV_UNROLL _Pragma("unroll")
#else
#define FECONV_UNROLL _Pragma("GCC unroll 48")
#endif
#ifdef __NVCC__
// nvcc does not know GCC's pragma, but hands it on.
#pragma nv_diag_suppress unrecognized_gcc_pragma
#endif

// A long loop that a GPU's compiler unrolls takes so many registers that few threads fit.
#ifdef __CUDA_ARCH__
#define FECONV_ROLLED _Pragma("unroll 1")
#else
#define FECONV_ROLLED
#endif

// Promises that no turn of a loop reads what another writes, so that it may be vectorised.
#if defined(__CUDA_ARCH__)
#define FECONV_INDEPENDENT
#elif defined(__clang__)
#define FECONV_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define FECONV_INDEPENDENT _Pragma("GCC ivdep")
#endif

// A short loop of that kind, whose turns are a CPU's lanes, and which a GPU unrolls.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define FECONV_LANES _Pragma("unroll")
#else
#define FECONV_LANES _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

namespace feconv {

constexpr Index divide_up(Index count, Index divisor) { return (count + divisor - 1) / divisor; }
constexpr Index round_up(Index count, Index multiple) { return divide_up(count, multiple) * multiple; }

/// Brings an index that is at most one period outside [0, period) back into it.
template <class I>
constexpr I wrap(I index, I period) {
  if (index < 0) return index + period;
  return index < period ? index : index - period;
}

constexpr Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

template <class To, class From>
FECONV_INLINE To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

FECONV_INLINE int count_bits(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  // A compiler makes this one instruction where it may, but its builtin would be a call everywhere else.
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return static_cast<int>(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
#endif
}

/// Atomics are for integers only, whose sums do not depend on their order. Returns the value before.
// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes through it.
FECONV_INLINE std::uint32_t atomic_add(std::uint32_t* to, std::uint32_t amount) {
#ifdef __CUDA_ARCH__
  return atomicAdd(to, amount);
#else
  return __atomic_fetch_add(to, amount, __ATOMIC_RELAXED);
#endif
}

/// Stores `desired` if `*at` is `expected`, and says whether it was.
// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes through it.
FECONV_INLINE bool atomic_replace(std::int32_t* at, std::int32_t expected, std::int32_t desired) {
#ifdef __CUDA_ARCH__
  return atomicCAS(at, expected, desired) == expected;
#else
  return __atomic_compare_exchange_n(at, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
#endif
}

/// For threads that may store the same value at once.
template <class T>
FECONV_INLINE void atomic_write(T* at, T value) {
#ifdef __CUDA_ARCH__
  *static_cast<volatile T*>(at) = value;
#else
  __atomic_store(at, &value, __ATOMIC_RELAXED);
#endif
}

FECONV_INLINE std::int32_t atomic_read(const std::int32_t* at) {
#ifdef __CUDA_ARCH__
  return *static_cast<const volatile std::int32_t*>(at);
#else
  return __atomic_load_n(at, __ATOMIC_RELAXED);
#endif
}

}  // namespace feconv
