#include "app/config/json_events.hpp"

#include <yaml-cpp/mark.h>

#include <nlohmann/json.hpp>
#include <sstream>

namespace feconv {
namespace {

class JsonEvents : public nlohmann::json_sax<nlohmann::json> {
 public:
  JsonEvents(const std::string& text, YAML::EventHandler& handler)
      : text_(text), stream_(text), handler_(handler) {}

  bool parse() { return nlohmann::json::sax_parse(stream_, this); }

  bool null() override {
    handler_.OnNull(mark(), YAML::NullAnchor);
    return true;
  }
  bool boolean(bool value) override { return scalar(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return scalar(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return scalar(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& spelling) override { return scalar(spelling); }
  bool string(string_t& value) override { return scalar(value); }
  bool key(string_t& name) override { return scalar(name); }
  bool start_object(std::size_t /*count*/) override {
    handler_.OnMapStart(mark(), "", YAML::NullAnchor, YAML::EmitterStyle::Flow);
    return true;
  }
  bool end_object() override {
    handler_.OnMapEnd();
    return true;
  }
  bool start_array(std::size_t /*count*/) override {
    handler_.OnSequenceStart(mark(), "", YAML::NullAnchor, YAML::EmitterStyle::Flow);
    return true;
  }
  bool end_array() override {
    handler_.OnSequenceEnd();
    return true;
  }
  bool binary(binary_t& /*value*/) override { return false; }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  bool scalar(const std::string& spelling) {
    handler_.OnScalar(mark(), "", YAML::NullAnchor, spelling);
    return true;
  }

  /// Where the parser stands. The last byte that it read does not count: after a number it may end the line.
  const YAML::Mark& mark() {
    const std::streamoff read = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    for (; mark_.pos + 1 < read; ++mark_.pos) mark_.line += text_[mark_.pos] == '\n' ? 1 : 0;
    return mark_;
  }

  std::string_view text_;
  std::istringstream stream_;
  YAML::EventHandler& handler_;
  YAML::Mark mark_;
};

}  // namespace

bool read_json_events(const std::string& text, YAML::EventHandler& handler) {
  return nlohmann::json::accept(text) && JsonEvents(text, handler).parse();
}

}  // namespace feconv
