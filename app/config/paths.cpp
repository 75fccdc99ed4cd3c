#include "app/config/paths.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "app/config/encoding.hpp"

namespace feconv {
namespace {

/// Of the user who runs the program, if `user` is empty.
std::optional<std::string> home_of(const std::string& user) {
  const char* home = std::getenv("HOME");
  if (user.empty() && home != nullptr && *home != '\0') return home;
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> strings(16384);
  const int error = user.empty() ? getpwuid_r(getuid(), &entry, strings.data(), strings.size(), &found)
                                 : getpwnam_r(user.c_str(), &entry, strings.data(), strings.size(), &found);
  if (error != 0 || found == nullptr) return std::nullopt;
  return entry.pw_dir;
}

/// Whether a name has what escapes such as \t, \n, \P and \L give. yaml-cpp 0.7 gives \N and \_ as lone
/// bytes.
bool has_escapes(const std::string& name) {
  const auto has = [&](const char* character) { return name.find(character) != std::string::npos; };
  return std::ranges::any_of(name, [](unsigned char byte) { return byte < ' '; }) || has("\u2028") ||
         has("\u2029") || has("\xc2\x85") || ((has("\x85") || has("\xa0")) && as_utf8(name) != name);
}

bool is_drive(const std::string& name) {
  return name.size() == 2 && std::isalpha(static_cast<unsigned char>(name[0])) != 0 && name[1] == ':';
}

/// A name that exists is taken as it is, however odd.
void refuse_windows_path(const Setting& setting, const std::filesystem::path& path) {
  std::filesystem::path so_far;
  for (const std::filesystem::path& part : path) {
    const std::string name = part.string();
    std::error_code unreadable;
    // The system would take a NUL for the end of the name.
    if (std::filesystem::exists(so_far /= part, unreadable) && name.find('\0') == std::string::npos) continue;
    if (has_escapes(name))
      setting.fail(fmt::format("this path has a control character. {}", backslash_advice));
    if (name.find('\\') != std::string::npos || is_drive(name)) {
      setting.fail(fmt::format(
          "'{}' looks like a Windows path. Write / for each backslash, and no drive: WSL has C: at /mnt/c",
          setting.spelling));
    }
  }
}

}  // namespace

std::filesystem::path expand_home(const std::filesystem::path& path) {
  const std::string& text = path.native();
  if (!text.starts_with('~')) return path;
  const std::size_t slash = std::min(text.find('/'), text.size());
  const std::optional<std::string> home = home_of(text.substr(1, slash - 1));
  return home ? std::filesystem::path(*home + text.substr(slash)) : path;
}

bool names_input_file(std::string_view key) {
  return key.ends_with(".file") || key == "mesh.mask" || key == "mesh.regions" ||
         key.starts_with("mesh.regions.") || key.starts_with("mesh.regions[");
}

std::filesystem::path read_path(Setting& setting, const std::filesystem::path& folder) {
  if (setting.kind == Setting::Kind::empty) {
    setting.fail(
        "expected a path, found nothing. A lone ~ is YAML's word for nothing: your home folder is ~/");
  }
  // Not made lexically normal: ".." after a symbolic link is not the folder before it.
  std::filesystem::path path = std::filesystem::absolute(folder / expand_home(setting.bytes()));
  refuse_windows_path(setting, path);
  setting.spelling = path.string();
  return path;
}

}  // namespace feconv
