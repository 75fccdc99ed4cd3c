// A config's text is UTF-8, as is all text in the result files.
#pragma once

#include <string>
#include <string_view>

namespace feconv {

/// A file's bytes as UTF-8 with no byte-order mark. They are UTF-8, unless such a mark says otherwise. Throws
/// an InputError with `name` and the first line that is not.
std::string decode_text(std::string bytes, std::string_view name);

/// Puts U+FFFD in place of each byte that is not UTF-8, as a file's name may have.
std::string as_utf8(const std::string& text);

}  // namespace feconv
