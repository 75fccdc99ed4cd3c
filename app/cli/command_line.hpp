// The options of feconv-solve.
#pragma once

#include <optional>

#include "app/config/config.hpp"

namespace feconv {

struct CommandLine {
  ConfigInput config{};
  /// For each rank. 0 if the option is not given.
  int threads = 0;
  bool check = false;
  /// Where a check writes the prepared image. Empty for nowhere.
  std::filesystem::path prepared{};
  bool quiet = false;
};

/// Returns no value after --help or --version, whose text it prints if `answers` is set. Throws InputError.
std::optional<CommandLine> parse_command_line(int argc, const char* const* argv, bool answers);

}  // namespace feconv
