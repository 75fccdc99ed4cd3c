#include "app/report/wording.hpp"

#include <fmt/format.h>

#include <cctype>

namespace feconv {

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string describe_choice(std::string_view name, const std::string& reason) {
  return reason.empty() ? std::string(name) : fmt::format("{}, because {}", name, reason);
}

std::string describe_criterion(const FailureCriterion& criterion) {
  const std::vector<std::string>& names = criterion.materials;
  const std::string materials = names.size() > 3 ? fmt::format("{} materials", names.size())
                                                 : fmt::format("'{}'", fmt::join(names, "', '"));
  return fmt::format("Pistoia's criterion for bone: {:.6g} % of {} past a strain of {:.6g} %",
                     100 * criterion.critical_volume, materials, 100 * criterion.critical_strain);
}

std::vector<AxisFigures> figures_by_axis(const Conductivity& found) {
  std::vector<AxisFigures> all{{"Formation factor"}, {"Tortuosity"}, {"Connected share"}};
  for (int axis = 0; axis < 3; ++axis) {
    all[0].values[axis] = found.formation_factor(axis);
    all[1].values[axis] = found.tortuosity(axis);
    all[2].values[axis] = found.connected_share[axis];
  }
  return found.of_material ? all : std::vector{all.back()};
}

}  // namespace feconv
