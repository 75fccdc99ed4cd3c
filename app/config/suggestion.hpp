// What a key or a word that the config does not know may have been meant for.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace feconv {

/// " Did you mean 'poisson'?", if `word` is a usual name for one of `known`, or nearly spells it. Else empty.
std::string suggestion(std::string_view word, std::span<const std::string_view> known);

}  // namespace feconv
