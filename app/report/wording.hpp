// Sentences that the terminal and the report both show. They are plain text.
#pragma once

#include <string>
#include <string_view>

#include "solver/result.hpp"

namespace feconv {

/// For a heading.
std::string capitalised(std::string text);

/// A setting, with the reason if the run has chosen it.
std::string describe_choice(std::string_view name, const std::string& reason);

struct AxisFigures {
  std::string name{};
  std::array<std::optional<double>, 3> values{};
};

/// The formation factor and the tortuosity, if there are any, and the connected share.
std::vector<AxisFigures> figures_by_axis(const Conductivity& found);

/// What a failure load means. `criterion` names the materials that it looked at.
std::string describe_criterion(const FailureCriterion& criterion);

}  // namespace feconv
