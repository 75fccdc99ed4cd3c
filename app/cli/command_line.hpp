// The options of feconv-solve.
#pragma once

#include <optional>

#include "app/config/config.hpp"

namespace feconv {

struct CommandLine {
  ConfigInput config{};
  /// 0 leaves the choice to OpenMP.
  int threads = 0;
  bool check = false;
  bool quiet = false;
};

/// Has no value if it has answered --help or --version. Throws InputError.
std::optional<CommandLine> parse_command_line(int argc, const char* const* argv);

}  // namespace feconv
