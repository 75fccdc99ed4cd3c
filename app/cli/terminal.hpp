// Results go to standard output, and all else to standard error.
#pragma once

#include <span>
#include <string>

namespace feconv {

/// To standard output. Throws ResourceError.
void print(const std::string& text);

/// These two go to standard error.
void say(const std::string& text);
void warn(std::span<const std::string> warnings);

}  // namespace feconv
