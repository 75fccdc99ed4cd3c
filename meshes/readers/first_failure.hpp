// Carries an exception out of an OpenMP loop.
#pragma once

#include <atomic>
#include <exception>
#include <limits>

#include "kernels/types.hpp"

namespace feconv {

/// Keeps the failure of the lowest step, so that the message does not depend on the threads' timing.
class FirstFailure {
 public:
  void attempt(Index step, auto work) noexcept {
    if (step > step_) return;
    try {
      work();
    } catch (...) {
#pragma omp critical(feconv_first_failure)
      if (step < step_) {
        step_ = step;
        failure_ = std::current_exception();
      }
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::atomic<Index> step_ = std::numeric_limits<Index>::max();
  std::exception_ptr failure_;
};

}  // namespace feconv
