#include "app/cli/terminal.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <tuple>

#include "kernels/errors.hpp"

namespace feconv {

// If standard error cannot be written, there is nowhere to say so.
void say(const std::string& text) { std::ignore = std::fputs(text.c_str(), stderr); }

void warn(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) say("warning: " + warning + "\n");
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) != 0) {
    throw ResourceError("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

}  // namespace feconv
