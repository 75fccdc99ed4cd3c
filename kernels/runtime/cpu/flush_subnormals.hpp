// The front of a spreading displacement is full of subnormal numbers, which x86 is slow on.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace feconv::cpu {

/// While it lasts, this thread rounds subnormal results to zero.
class FlushSubnormals {
#ifdef __x86_64__
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON); }
  ~FlushSubnormals() { _mm_setcsr(saved_); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace feconv::cpu
