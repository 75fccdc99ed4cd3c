// Hands work to Google Benchmark, and checks that the ways of doing one task give one answer.
#pragma once

#include <string>

#include "bench/work.hpp"

namespace feconv::bench {

/// What several ways of working are compared on.
struct Task {
  std::string name{};
  Device* device = nullptr;
  int threads = 1;
  /// Its ways must give the same answer.
  bool compared = true;
  /// A run takes seconds, so it is timed once and cold. Others give the median of five rounds.
  bool slow = false;
};

class Suite {
 public:
  /// Registers "TASK/WAY". `set_up` is called only if that is run. The suite must outlast the runs.
  void add(const Task& task, const std::string& way, const std::function<Work()>& set_up);

 private:
  /// Throws unless `work_` gave the answer that the task's first way gave.
  void check_answer(const Task& task);

  /// Only the work that is being timed holds memory.
  std::string name_;
  Work work_;
  std::string answered_task_;
  std::vector<double> answer_;
};

}  // namespace feconv::bench
