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
  bool quiet = false;
};

/// Has no value after --help or --version, which it prints if it `answers`. Throws InputError.
std::optional<CommandLine> parse_command_line(int argc, const char* const* argv, bool answers);

}  // namespace feconv
