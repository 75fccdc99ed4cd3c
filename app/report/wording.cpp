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

}  // namespace feconv
