#include "document/field_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "document/tree_to_json.h"

namespace nodesteward {
namespace {

using Kind = YamlNode::Kind;

std::optional<std::size_t> find_word(std::initializer_list<std::string_view> words, std::string_view word) {
  const auto* found = std::ranges::find_if(words, [&](auto candidate) { return equal_ignoring_case(candidate, word); });
  if (found == words.end()) return std::nullopt;
  return static_cast<std::size_t>(found - words.begin());
}

// Tools that serialize Go structs write many empty mappings.
bool has_value(const YamlPointer& node) {
  return node->kind == Kind::scalar || std::ranges::any_of(node->items, has_value) ||
         std::ranges::any_of(node->entries, has_value, &YamlEntry::value);
}

}  // namespace

Field::Field(YamlPointer node, Place place, Diagnostics& diagnostics)
    : node_(std::move(node)), place_(std::move(place)), diagnostics_(&diagnostics) {}

Field Field::document(const YamlPointer& node, const std::string& source, Diagnostics& diagnostics) {
  return {node, {source, node->line, ""}, diagnostics};
}

Field Field::strict(ReadLog& log) const {
  Field field = *this;
  field.log_ = &log;
  return field;
}

const Field& Field::mark_read(bool whole) const {
  if (log_ != nullptr) log_->is_read_whole[{node_.get(), place_.field}] |= whole;
  return *this;
}

std::vector<Field> Field::unread() const {
  if (!*this || !has_value(node_)) return {};
  const auto read = log_->is_read_whole.find({node_.get(), place_.field});
  if (read == log_->is_read_whole.end()) return {*this};
  if (read->second) return {};
  std::vector<Field> fields;
  if (node_->kind == Kind::sequence) {
    for (const auto& item : items()) std::ranges::move(item.unread(), std::back_inserter(fields));
  } else {
    const auto all = entries();
    for (const auto& [key, entry] : std::map(all.begin(), all.end()))
      std::ranges::move(entry.unread(), std::back_inserter(fields));
  }
  return fields;
}

void Field::report(Severity severity, std::string message) const {
  if (log_ != nullptr && severity == Severity::error) {
    if (!log_->first_error.empty()) return;
    log_->first_error = printable(place_.field + ": " + message);
  }
  diagnostics_->add(severity, place_, std::move(message));
}

bool Field::expect(Kind kind, std::string_view wanted) const {
  if (!*this) return false;
  mark_read(kind == Kind::scalar);
  if (node_->kind == kind) return true;
  // A strict reader's error reaches an Event, and the value may be a credential.
  const bool hides_value = log_ != nullptr && node_->kind == Kind::scalar;
  error(hides_value ? fmt::format("must be {}", wanted) : fmt::format("must be {}, not {}", wanted, describe(*node_)));
  return false;
}

Field Field::child(YamlPointer node, int line, std::string_view key) const {
  const std::string_view dot = place_.field.empty() || key.starts_with('[') ? "" : ".";
  Field field(std::move(node), {place_.source, line, fmt::format("{}{}{}", place_.field, dot, key)}, *diagnostics_);
  field.log_ = log_;
  return field;
}

std::optional<std::string> Field::text() const {
  if (!expect(Kind::scalar, "text")) return std::nullopt;
  if (log_ != nullptr && !is_quoted() && !to_json(*node_).starts_with('"')) error("must be text; put it in quotes");
  return node_->text;
}

std::string Field::text_or(const std::string& fallback) const {
  auto value = text().value_or("");
  return value.empty() ? fallback : value;
}

std::string Field::trimmed() const { return std::string(trim(text().value_or(""))); }

Field Field::with_bytes_up_to(std::size_t most) const {
  if (!node_ || node_->text.size() <= most) return *this;
  error(fmt::format("is longer than the limit of {} bytes", most));
  return {nullptr, place_, *diagnostics_};
}

Field Field::with_entries_up_to(std::size_t most) const {
  if (!node_ || node_->items.size() + node_->entries.size() <= most) return *this;
  error(fmt::format("has more than the limit of {} entries", most));
  return {nullptr, place_, *diagnostics_};
}

Field Field::without(bool (*is_left_out)(const YamlEntry& entry)) const {
  if (!node_) return *this;
  auto copy = std::make_shared<YamlNode>(*node_);
  std::erase_if(copy->entries, is_left_out);
  return {std::move(copy), place_, *diagnostics_};
}

std::optional<bool> Field::boolean() const {
  if (!expect(Kind::scalar, "true or false")) return std::nullopt;
  if (log_ != nullptr && is_quoted()) error("must be true or false, without quotes");
  if (find_word({"true", "yes", "on"}, node_->text)) return true;
  if (find_word({"false", "no", "off"}, node_->text)) return false;
  error(fmt::format("must be true or false, not {}", describe(*node_)));
  return std::nullopt;
}

std::optional<std::uint32_t> Field::integer(std::uint32_t lowest, std::uint32_t highest) const {
  const auto wanted = fmt::format("a whole number from {} to {}", lowest, highest);
  if (!expect(Kind::scalar, wanted)) return std::nullopt;
  if (log_ != nullptr && is_quoted()) error("must be a number, without quotes");
  std::string text(trim(node_->text));
  std::erase(text, '_');
  std::string_view digits = text;
  if (digits.ends_with(".0")) digits.remove_suffix(2);
  if (digits.size() > 1 && digits[0] == '0' && is_digit(digits[1])) {
    error(fmt::format("{} could be octal or decimal; remove the leading zero", describe(*node_)));
    return std::nullopt;
  }
  const auto value = digits.starts_with("0x") ? parse_integer<std::uint32_t>(digits.substr(2), 16)
                                              : parse_integer<std::uint32_t>(digits);
  if (value && *value >= lowest && *value <= highest) return value;
  error(fmt::format("must be {}, not {}", wanted, describe(*node_)));
  return std::nullopt;
}

std::optional<std::size_t> Field::choice(std::initializer_list<std::string_view> choices) const {
  const auto wanted = "one of " + join(choices, ", ");
  if (!expect(Kind::scalar, wanted)) return std::nullopt;
  auto index = find_word(choices, trim(node_->text));
  if (log_ != nullptr && index && choices.begin()[*index] != node_->text) index.reset();
  if (!index) error(fmt::format("must be {}, not {}", wanted, describe(*node_)));
  return index;
}

std::vector<Field> Field::items() const {
  std::vector<Field> items;
  if (!expect(Kind::sequence, "a list")) return items;
  for (std::size_t i = 0; i < node_->items.size(); ++i) {
    Field item = child(node_->items[i], node_->items[i]->line, fmt::format("[{}]", i));
    if (item) {
      items.push_back(std::move(item));
    } else {
      item.error("is empty; fill it in or remove it");
    }
  }
  return items;
}

std::vector<Field> Field::one_or_more() const {
  if (*this && node_->kind != Kind::sequence) return {*this};
  return items();
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> texts;
  for (const auto& item : one_or_more()) {
    if (auto text = item.text()) texts.push_back(std::move(*text));
  }
  return texts;
}

std::vector<std::pair<std::string, Field>> Field::entries() const {
  std::vector<std::pair<std::string, Field>> entries;
  if (!expect(Kind::mapping, "a mapping (key: value)")) return entries;
  for (const auto& entry : node_->entries) entries.emplace_back(entry.key, child(entry.value, entry.line, entry.key));
  return entries;
}

bool Field::expect_mapping(std::initializer_list<std::string_view> known) const {
  if (!expect(Kind::mapping, "a mapping with the keys " + join(known, ", "))) return false;
  std::set<std::string> seen;
  for (const auto& [key, value] : entries()) {
    if (!seen.insert(to_lower(key)).second) value.error("is given twice, in different case");
    if (find_word(known, key) && !value) value.report(Severity::notice, "has no value");
    if (find_word(known, key) || key.starts_with("x-")) continue;
    const auto nearest = nearest_word(key, known);
    value.report(Severity::warning, nearest ? fmt::format("unknown key; did you mean \"{}\"?", *nearest)
                                            : "unknown key; the keys here are " + join(known, ", "));
  }
  return true;
}

Field Field::operator[](std::string_view key) const {
  if (log_ != nullptr ? expect(Kind::mapping, "a mapping") : node_ != nullptr) {
    const auto& all = node_->entries;
    const auto last = std::find_if(all.rbegin(), all.rend(), [&](const auto& entry) {
      return log_ != nullptr ? entry.key == key : equal_ignoring_case(entry.key, key);
    });
    if (last != all.rend()) return child(last->value, last->line, last->key);
  }
  return child(nullptr, place_.line, key);
}

Field Field::require(std::string_view key) const {
  Field field = (*this)[key];
  if (!field) field.error("is required");
  return field;
}

}  // namespace nodesteward
