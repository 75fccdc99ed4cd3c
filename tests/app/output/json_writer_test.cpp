// The writer's text, against that of nlohmann's library.
#include "app/output/json_writer.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

namespace feconv {
namespace {

TEST(JsonWriter, WritesWhatALibraryWrites) {
  const std::vector<double> numbers{0,   -0.0,    2, 0.1, -1e-5, 1e5, 1e22, 5e-324, -1.7976931348623157e308,
                                    NAN, INFINITY};
  const std::vector<std::string> texts{"", "plain", "\"a\\b\"\n\x01\x7f", "\u00b5m", "not \xff UTF-8"};
  JsonWriter json;
  json.add([&] {
    json.put("numbers", numbers);
    json.put("no members", [] {});
    json.put("rows", std::vector<std::vector<int>>{{1, -2}, {}});
    json.put_if("absent", std::optional<int>());
    json.put("null", std::optional<int>());
    json.put("texts", [&] {
      for (const std::string& text : texts) json.put(text, text);
    });
    json.put_if("flag", std::optional(false));
  });

  using Json = nlohmann::ordered_json;
  Json expected;
  expected["numbers"] = numbers;
  expected["no members"] = Json::object();
  expected["rows"] = std::vector<std::vector<int>>{{1, -2}, {}};
  expected["null"] = nullptr;
  for (const std::string& text : texts) expected["texts"][text] = text;
  expected["flag"] = false;
  EXPECT_EQ(std::move(json).finish(), expected.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
}

}  // namespace
}  // namespace feconv
