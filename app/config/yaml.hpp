// From the text of a config, or of one --set, to settings.
#pragma once

#include <string>
#include <string_view>

#include "app/config/setting.hpp"

namespace feconv {

/// Expands anchors and merge keys, and refuses repeated keys. Each setting's source is `name` and its line.
Setting parse_yaml(std::string text, std::string_view name);

/// Gives the value to a key such as "materials.bone.young". An empty value removes the key, and the result
/// says whether there was one.
bool assign_key(Setting& root, const std::string& key, Setting value);

/// Applies "solver.tolerance=1e-8". An entry of a list goes by its position from 0, or by its name. The value
/// is YAML, and `null` removes the key.
void apply_override(Setting& root, const std::string& assignment);

}  // namespace feconv
