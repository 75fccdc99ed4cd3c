// A sweep's report.html: its main results against what was swept.
#pragma once

#include <string>
#include <vector>

#include "app/report/report.hpp"
#include "app/table.hpp"

namespace feconv {

struct SweepTable {
  /// The swept keys come first, and then `folder` and `status`.
  Table cells{};
  /// The first key of each group that varies together.
  std::vector<std::string> axes{};
  /// For each row, the position of its value along each of those.
  std::vector<std::vector<std::size_t>> positions{};
};

struct MainResult {
  std::size_t column = 0;
  /// Plain text.
  std::string title{};
};

/// The few columns that a user looks at first, whichever the analysis.
std::vector<MainResult> main_results(const Table& table);

std::string render_sweep_report(const SweepTable& table, const ReportText& text);

}  // namespace feconv
