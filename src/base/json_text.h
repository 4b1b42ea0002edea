#pragma once

#include <string>

namespace nodesteward {

// For any of nlohmann's types. Its own dump() throws on users' text that is not UTF-8.
template <class Json>
std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace nodesteward
