#include "app/config/encoding.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <nlohmann/json.hpp>
#include <system_error>

#include "kernels/errors.hpp"

namespace feconv {
namespace {

/// The encodings that YAML allows.
const char* marked_encoding(std::string_view bytes) {
  using std::string_view_literals::operator""sv;
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff") ? "UTF-16" : "UTF-8";
}

}  // namespace

std::string decode_text(std::string bytes, std::string_view name) {
  const char* encoding = marked_encoding(bytes);
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw ResourceError(
        fmt::format("cannot read {} as {}: {}", name, encoding, std::generic_category().message(errno)));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  // Two bytes of UTF-16 take at most three.
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  const bool whole = iconv(converter.get(), &from, &unread, &to, &room) == 0;
  // The text now ends at a NUL, where the conversion stopped or where the file has one, as no text does.
  const std::size_t end = std::min(text.find('\0'), text.size());
  const bool valid = whole && end == text.size() - room;
  text.resize(end);
  if (!valid) {
    const char line_end = text.find('\n') == std::string::npos ? '\r' : '\n';
    throw InputError(fmt::format("{}:{}: this line has bytes that are not {} text. Save the file as UTF-8",
                                 name, std::ranges::count(text, line_end) + 1, encoding));
  }
  constexpr std::string_view mark = "\ufeff";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string as_utf8(const std::string& text) {
  using nlohmann::json;
  return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
}

}  // namespace feconv
