#pragma once

#include <string_view>

namespace feconv {

inline constexpr std::string_view version = FECONV_VERSION;

/// Every result file carries this near its start, so that a later run knows which files are its to replace.
inline constexpr const char* generator_name = "feconv " FECONV_VERSION;

}  // namespace feconv
