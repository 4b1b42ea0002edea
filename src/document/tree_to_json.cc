#include "document/tree_to_json.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace nodesteward {
namespace {

using Json = nlohmann::json;
using Kind = YamlNode::Kind;

Json convert(const YamlNode& node) {
  if (node.kind == Kind::scalar) {
    const bool is_boolean = equal_ignoring_case(node.text, "true") || equal_ignoring_case(node.text, "false");
    const auto plain = Json::parse(node.quoted ? "" : is_boolean ? to_lower(node.text) : node.text, nullptr, false);
    return plain.is_number() || plain.is_boolean() ? plain : Json(node.text);
  }
  Json json = node.kind == Kind::sequence ? Json::array() : node.kind == Kind::mapping ? Json::object() : Json();
  for (const auto& item : node.items) json.push_back(convert(*item));
  for (const auto& entry : node.entries) json[entry.key] = convert(*entry.value);
  return json;
}

}  // namespace

std::string to_json(const YamlNode& node) { return convert(node).dump(); }

}  // namespace nodesteward
