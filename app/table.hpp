// Numbers and text in rows and named columns.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "kernels/types.hpp"

namespace feconv {

struct Table {
  /// Empty, a count, any other number, or text.
  using Cell = std::variant<std::monostate, Index, double, std::string>;

  std::vector<std::string> columns{};
  /// Each has a cell for every column.
  std::vector<std::vector<Cell>> rows{};

  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const {
    const auto column = std::ranges::find(columns, name);
    return column == columns.end() ? std::nullopt : std::optional<std::size_t>(column - columns.begin());
  }
};

inline std::optional<double> number_in(const Table::Cell& cell) {
  if (const auto* count = std::get_if<Index>(&cell)) return static_cast<double>(*count);
  const auto* number = std::get_if<double>(&cell);
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

}  // namespace feconv
