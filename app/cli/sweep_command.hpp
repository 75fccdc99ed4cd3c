// feconv-solve on a config with a sweep.
#pragma once

#include "app/cli/command_line.hpp"
#include "app/exit_code.hpp"

namespace feconv {

/// Runs or checks it. Each rank tells of its own runs as they end, and the first prints the results.
ExitCode execute_sweep(const CommandLine& command, const Communicator& ranks);

}  // namespace feconv
