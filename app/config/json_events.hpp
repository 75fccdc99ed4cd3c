// JSON is nearly a subset of YAML, but yaml-cpp refuses some of it, such as an emoji written as two escapes.
#pragma once

#include <yaml-cpp/eventhandler.h>

#include <string>

namespace feconv {

/// Tells the handler what YAML's parser would of the same values, with their lines. Returns false, and has
/// told it nothing, if the text is not JSON.
bool read_json_events(const std::string& text, YAML::EventHandler& handler);

}  // namespace feconv
