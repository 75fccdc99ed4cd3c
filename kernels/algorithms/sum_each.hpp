// Sums over a field on either back end. Only sources that CMake lists as PORTABLE may include this.
#pragma once

#include <algorithm>

#include "kernels/algorithms/reduction.hpp"
#include "kernels/runtime/for_each.hpp"

#ifdef __CUDACC__
#include "kernels/algorithms/cuda/sum_each.cuh"
#endif

namespace feconv {

/// Leaves parts[system][part], which add up to the sum of term(system, i) over all i below `count`.
template <Simd simd = Simd::no, class Term>
void sum_in_parts([[maybe_unused]] const Device& device, int systems, Index count, const Term& term,
                  Index part_count, Sums* parts) {
#ifdef __CUDACC__
  if (device.is_cuda()) return cuda::sum_in_parts(device, systems, count, term, part_count, parts);
#endif
  const Index length = divide_up(count, part_count);
  const auto sum_part = [&](Index part) {
    for (int system = 0; system < systems; ++system) {
      Sums sums{};
      for (Index i = part * length; i < std::min(count, (part + 1) * length); ++i) {
        const Sums terms = term(system, i);
        for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += terms[k];
      }
      parts[system * part_count + part] = sums;
    }
  };
  if constexpr (simd == Simd::yes) {
    cpu::run_tasks(part_count, [&](Index part) { cpu::vectorised([&] { sum_part(part); }); });
  } else {
    cpu::run_tasks(part_count, sum_part);
  }
}

/// totals[system], on the device, is the sum of term(system, i) over all i below `count`.
template <class Term>
void sum_each(Reduction& reduction, int systems, Index count, const Term& term, Sums* totals) {
  const Index part_count = std::clamp<Index>(divide_up(count, 1024), 1, Reduction::max_parts);
  sum_in_parts(reduction.device(), systems, count, term, part_count, reduction.parts());
  reduction.finish(reduction.parts(), part_count, systems, totals);
}

/// The same for one system, on the host. It waits for the device.
template <class Term>
Sums total_of(Reduction& reduction, Index count, const Term& term) {
  sum_each(reduction, 1, count, term, reduction.total());
  return reduction.read_total();
}

}  // namespace feconv
