// Tables as CSV, for spreadsheets and scripts.
#pragma once

#include <string>

#include "app/table.hpp"
#include "solver/result.hpp"

namespace feconv {

/// As RFC 4180 has it, in UTF-8. Text that a spreadsheet would take for a formula, a number or a date gets an
/// apostrophe before it.
std::string csv_text(const Table& table);

/// A row for each layer along a test's axis, with each material's area and share of the load. `spacing` is
/// the layers'.
Table slices_table(const Problem& problem, const Result& result, double spacing);

/// A row for each load step, with the columns of the summary's `steps`.
Table curve_table(const LoadCurve& curve, bool of_test);

}  // namespace feconv
