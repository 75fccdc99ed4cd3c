// Paths as people type them.
#pragma once

#include <filesystem>

#include "app/config/setting.hpp"

namespace feconv {

/// Replaces a leading ~ or ~USER by that home folder. As in a shell, the name of no user stays as it is.
std::filesystem::path expand_home(const std::filesystem::path& path);

/// Whether a key such as "mesh.mask" has a file to read as its value.
bool names_input_file(std::string_view key);

/// Makes the setting an absolute path, and returns that. Refuses one that was written for Windows.
std::filesystem::path read_path(Setting& setting, const std::filesystem::path& folder);

}  // namespace feconv
