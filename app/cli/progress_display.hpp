// Progress on standard error: a bar on a terminal, and plain lines in a log.
#pragma once

#include <chrono>
#include <string>

#include "solver/solve.hpp"

namespace feconv {

/// Wipes the bar, if there is one.
void wipe_progress();

class ProgressDisplay {
 public:
  explicit ProgressDisplay(double tolerance);
  ~ProgressDisplay() { wipe_progress(); }
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  double tolerance_;
  bool terminal_;
  Clock::time_point start_{};
  Clock::time_point shown_{};
  std::string name_;
  double start_fraction_ = 0;
  double fraction_ = 0;
};

}  // namespace feconv
