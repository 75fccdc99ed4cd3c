// Compiles a loop once for each instruction set, and runs the best one that this processor has.
#pragma once

#include <type_traits>

namespace feconv::cpu {

enum class InstructionSet { baseline, avx2, avx512 };

template <InstructionSet set>
using InstructionTag = std::integral_constant<InstructionSet, set>;

InstructionSet detect_instruction_set();

inline InstructionSet instruction_set() {
  static const InstructionSet best = detect_instruction_set();
  return best;
}

#if defined(__x86_64__) && !defined(__CUDA_ARCH__) && !defined(__SANITIZE_ADDRESS__)
// `flatten` inlines all that `work` calls, which is what compiles it for the target.
template <class Work>
__attribute__((target("avx2,fma"), flatten)) void run_with_avx2(const Work& work) {
  work();
}

template <class Work>
__attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,fma"), flatten)) void run_with_avx512(
    const Work& work) {
  work();
}

template <InstructionSet set, class Work>
void run_with(const Work& work) {
  if constexpr (set == InstructionSet::avx512) {
    run_with_avx512(work);
  } else if constexpr (set == InstructionSet::avx2) {
    run_with_avx2(work);
  } else {
    work();
  }
}

/// Calls work(tag), where the tag's `value` is the best set as a constant.
template <class Work>
void with_instruction_set(const Work& work) {
  switch (instruction_set()) {
    case InstructionSet::avx512:
      return work(InstructionTag<InstructionSet::avx512>());
    case InstructionSet::avx2:
      return work(InstructionTag<InstructionSet::avx2>());
    case InstructionSet::baseline:
      return work(InstructionTag<InstructionSet::baseline>());
  }
}
#else
template <InstructionSet, class Work>
void run_with(const Work& work) {
  work();
}

template <class Work>
void with_instruction_set(const Work& work) {
  work(InstructionTag<InstructionSet::baseline>());
}
#endif

template <class Work>
void vectorised(const Work& work) {
  with_instruction_set([&](auto set) { run_with<decltype(set)::value>(work); });
}

}  // namespace feconv::cpu
