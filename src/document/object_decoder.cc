#include "document/object_decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <protozero/pbf_reader.hpp>

#include "base/text.h"
#include "document/tree_to_json.h"

namespace nodesteward {

namespace {

using Shape = YamlNode::Kind;

const YamlEntry* find_entry(const YamlNode& mapping, std::string_view key) {
  const auto found = std::ranges::find(mapping.entries, key, &YamlEntry::key);
  return found != mapping.entries.end() ? &*found : nullptr;
}

}  // namespace

Value::Value(const YamlPointer& tree, std::string_view key)
    : node_(tree->kind == Shape::null ? nullptr : &tree), key_(key), present_(node_ != nullptr) {}

void Value::refuse(std::string_view wanted) const {
  if (node_ == nullptr) throw DecodeError(0, key_, fmt::format("a protobuf field is not {}", wanted));
  throw DecodeError((*node_)->line, key_, fmt::format("must be {}, not {}", wanted, describe(**node_)));
}

std::string_view Value::view() const {
  if (node_ == nullptr) return bytes_;
  if ((*node_)->kind != Shape::scalar) refuse("text");
  return (*node_)->text;
}

std::int64_t Value::integer() const {
  if (node_ == nullptr) return static_cast<std::int64_t>(varint_);
  const auto number = parse_integer<std::int64_t>((*node_)->text);
  if (!number) refuse("a whole number");
  return *number;
}

std::int64_t Value::count() const {
  return std::clamp<std::int64_t>(integer(), 0, std::numeric_limits<std::int32_t>::max());
}

bool Value::boolean() const {
  if (node_ == nullptr) return varint_ != 0;
  const auto word = to_lower((*node_)->text);
  if (word != "true" && word != "false") refuse("true or false");
  return word == "true";
}

std::optional<WallTime> Value::time() const {
  if (node_ == nullptr) {
    constexpr std::int64_t year_10000 = 253'402'300'800;
    const std::int64_t seconds = at(1, "").integer();
    if (seconds <= 0 || seconds >= year_10000) return std::nullopt;
    return WallTime(std::chrono::seconds(seconds));
  }
  const auto parsed = parse_time((*node_)->text);
  if (!parsed) refuse("a time such as 2026-01-01T00:00:00Z");
  return parsed;
}

std::int64_t Value::quantity(Scale scale) const {
  if (!present_) return 0;
  const auto amount = parse_quantity(node_ != nullptr ? (*node_)->text : at(1, "").bytes_, scale);
  if (!amount || *amount < 0) refuse("a quantity such as 500m or 2Gi");
  return *amount;
}

Value Value::at(std::uint32_t number, std::string_view key) const {
  // Unlike a walk through the fields, this reads only the keys of the others.
  if (node_ != nullptr && (*node_)->kind == Shape::mapping) {
    const auto* found = find_entry(**node_, key);
    if (found == nullptr) return {};
    if (found->value->kind == Shape::scalar || found->value->kind == Shape::mapping)
      return Value(found->value, found->key);
  }
  for (Fields field(*this); field.next();) {
    if (field.is(number, key)) return field.value();
  }
  return {};
}

std::vector<Value> Value::list(std::string_view key) const {
  std::vector<Value> items;
  for (Fields field(*this); field.next();) {
    if (field.is(0, key)) items.push_back(field.value());
  }
  return items;
}

std::vector<std::string> Value::texts(std::string_view key) const {
  std::vector<std::string> texts;
  for (const auto& item : list(key)) texts.push_back(item.text());
  return texts;
}

YamlPointer Value::whole(std::string_view key) const {
  const auto* found = node_ != nullptr ? find_entry(**node_, key) : nullptr;
  return found != nullptr ? found->value : nullptr;
}

Fields::Fields(const Value& message) : message_(message) {
  if (message.node_ != nullptr && (*message.node_)->kind != Shape::mapping) message.refuse("a mapping");
}

bool Fields::next() { return message_.node_ != nullptr ? next_in_tree() : next_in_protobuf(); }

bool Fields::next_in_tree() {
  const auto& entries = (*message_.node_)->entries;
  while (entry_ < entries.size()) {
    const YamlEntry& entry = entries[entry_];
    const YamlPointer* next = nullptr;
    if (item_ < entry.value->items.size()) {
      next = &entry.value->items[item_++];
    } else {
      if (entry.value->kind != Shape::sequence) next = &entry.value;
      ++entry_;
      item_ = 0;
    }
    if (next == nullptr || (*next)->kind == Shape::null) continue;
    node_ = next;
    key_ = entry.key;
    return present_ = true;
  }
  return false;
}

bool Fields::next_in_protobuf() {
  try {
    protozero::pbf_reader reader(message_.bytes_.data(), message_.bytes_.size());
    if (!reader.next()) return false;
    number_ = reader.tag();
    present_ = true;
    bytes_ = {};
    varint_ = 0;
    if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const auto content = reader.get_view();
      bytes_ = {content.data(), content.size()};
    } else if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      varint_ = reader.get_uint64();
    } else {
      reader.skip();
    }
    message_.bytes_.remove_prefix(message_.bytes_.size() - reader.length());
    return true;
  } catch (const protozero::exception& error) {
    throw DecodeError(0, "", fmt::format("malformed protobuf: {}", error.what()));
  }
}

void Fields::for_each_entry(const std::function<void(std::string_view, const Value&)>& visit) const {
  if (node_ == nullptr) return visit(at(1, "").bytes_, at(2, ""));
  if ((*node_)->kind != Shape::mapping) refuse("a mapping");
  for (const auto& entry : (*node_)->entries) visit(entry.key, Value(entry.value, entry.key));
}

std::string json_of(const Value& object, std::string_view key) {
  const auto node = object.whole(key);
  auto json = node ? to_json(*node) : "";
  return json == "null" || json == "{}" || json == "[]" ? "" : json;
}

}  // namespace nodesteward
