// Builds the tree from the events of Boost's JSON parser. It is all inline, since the parser calls it for each value.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/error.hpp>
#include <set>
#include <utility>

#include "base/text.h"
#include "document/json_tree.h"
#include "document/line_counter.h"
#include "document/parse_limits.h"

namespace nodesteward {

// What Boost's parser calls. It reports no positions, but its texts point into the input unless they have escapes, and
// any other value is found by one of its characters.
class JsonTreeBuilder {
 public:
  using Code = boost::json::error_code;
  using Kind = YamlNode::Kind;
  using Text = std::string_view;

  static constexpr std::size_t max_object_size = -1, max_array_size = -1, max_key_size = -1, max_string_size = -1;

  // JSON from the API server (`is_served`) is limited only in size, and only its `items` go to `on_item`.
  JsonTreeBuilder(const ItemHandler& on_item, const ListHandler* lists, bool is_served)
      : is_served_(is_served), on_item_(on_item), lists_(lists) {}

  LineCounter& lines() { return lines_; }
  bool count_text(std::size_t bytes) { return is_within(limits_.count_text(bytes)); }
  int error_line() const { return error_line_.value_or(lines_.line()); }
  const std::string& error_message() const { return error_; }
  std::vector<YamlPointer> take_documents() { return std::move(documents_); }

  static bool on_document_begin(Code& /*code*/) { return true; }
  static bool on_document_end(Code& /*code*/) { return true; }
  static bool on_comment_part(Text /*text*/, Code& /*code*/) { return true; }
  static bool on_comment(Text /*text*/, Code& /*code*/) { return true; }
  bool on_object_begin(Code& code) { return outcome(begin(Kind::mapping, '{'), code); }
  bool on_array_begin(Code& code) { return outcome(begin(Kind::sequence, '['), code); }
  bool on_object_end(std::size_t /*size*/, Code& code) { return outcome(end(), code); }
  bool on_array_end(std::size_t /*size*/, Code& code) { return outcome(end(), code); }
  bool on_key_part(Text text, std::size_t /*size*/, Code& /*code*/) { return add_part(text); }
  bool on_string_part(Text text, std::size_t /*size*/, Code& /*code*/) { return add_part(text); }
  bool on_number_part(Text text, Code& /*code*/) { return add_part(text); }
  bool on_key(Text text, std::size_t /*size*/, Code& /*code*/) {
    const auto key = whole(text);
    if (skipped_depth_ == 0) open_.back()->entries.emplace_back(std::string(key), lines_.line());
    parts_.clear();
    return true;
  }
  bool on_string(Text text, std::size_t /*size*/, Code& code) { return outcome(scalar(text, true), code); }
  bool on_int64(std::int64_t /*value*/, Text text, Code& code) { return outcome(scalar(text, false), code); }
  bool on_uint64(std::uint64_t /*value*/, Text text, Code& code) { return outcome(scalar(text, false), code); }
  bool on_double(double /*value*/, Text text, Code& code) { return outcome(scalar(text, false), code); }
  bool on_bool(bool value, Code& code) {
    lines_.pass_next('e');
    return outcome(scalar(value ? "true" : "false", false), code);
  }
  bool on_null(Code& code) {
    lines_.pass_next('l');
    return outcome(attach(new_node(Kind::null)), code);
  }

 private:
  using OwnNode = std::shared_ptr<YamlNode>;

  static const YamlEntry* find_repeated_key(const std::vector<YamlEntry>& entries) {
    constexpr std::size_t few = 24;
    std::set<std::string_view> seen;
    for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
      if (entries.size() <= few ? std::ranges::find(entries.begin(), entry, entry->key, &YamlEntry::key) != entry
                                : !seen.insert(entry->key).second)
        return &*entry;
    }
    return nullptr;
  }

  static bool outcome(bool is_good, Code& code) {
    if (!is_good) code = boost::json::error::exception;
    return is_good;
  }

  bool add_part(std::string_view text) {
    lines_.reach(text.data() + text.size());
    parts_ += text;
    return true;
  }

  std::string_view whole(std::string_view last_part) {
    lines_.reach(last_part.data() + last_part.size());
    return parts_.empty() ? last_part : parts_ += last_part;
  }

  // Each item is built from the nodes of the last, and their buffers, except those that are still referred to. A node
  // comes before its children, so emptying it frees them in time.
  const OwnNode& new_node(Kind kind) {
    if (used_nodes_ == nodes_.size()) nodes_.emplace_back();
    OwnNode& node = nodes_[used_nodes_++];
    if (node.use_count() != 1) node = std::make_shared<YamlNode>();
    node->kind = kind;
    node->line = lines_.line();
    node->quoted = false;
    node->text.clear();
    node->items.clear();
    node->entries.clear();
    return node;
  }

  bool scalar(std::string_view last_part, bool quoted) {
    const auto text = whole(last_part);
    const OwnNode& node = new_node(Kind::scalar);
    node->quoted = quoted;
    node->text += text;
    parts_.clear();
    return attach(node);
  }

  bool begin(Kind kind, char bracket) {
    lines_.pass_next(bracket);
    if (is_served_ && open_.size() == max_yaml_depth) {
      ++skipped_depth_;
      return true;
    }
    open_.push_back(new_node(kind));
    if (open_.size() > max_yaml_depth) error_ = too_deep();
    return error_.empty();
  }

  bool end() {
    if (skipped_depth_ > 0) return --skipped_depth_ > 0 || attach(new_node(Kind::null));
    OwnNode done = std::move(open_.back());
    open_.pop_back();
    // Some decoders would take the first value, and others the last.
    if (const auto* twice = on_item_ && !is_served_ ? find_repeated_key(done->entries) : nullptr) {
      error_ = fmt::format("the key {} is given twice", quote(twice->key));
      error_line_ = twice->line;
      return false;
    }
    return attach(std::move(done));
  }

  bool attach(YamlPointer node) {
    if (skipped_depth_ > 0) return true;
    if (!is_served_ && !is_within(limits_.count_value())) return false;
    if (is_handled_list(1) && open_.back()->kind == Kind::sequence && lists_->take_entry(*node)) {
      limits_.uncount_values(1 + node->items.size());
      used_nodes_ = 0;
      return true;
    }
    if (node->kind == Kind::sequence && is_handled_list(0)) lists_->on_end(node);
    if (open_.empty()) {
      if (is_served_ || !offer_item(node)) documents_.push_back(std::move(node));
      used_nodes_ = 0;
    } else if (open_.back()->kind == Kind::mapping) {
      open_.back()->entries.back().value = std::move(node);
    } else if (is_in_item_list() && offer_item(node)) {
      used_nodes_ = 0;
    } else {
      open_.back()->items.push_back(std::move(node));
    }
    return error_.empty();
  }

  bool is_in_item_list() const {
    if (open_.size() == 1) return !is_served_;
    return open_.size() == 2 && !open_[0]->entries.empty() && open_[0]->entries.back().key == "items";
  }

  // Whether the value that is open this many levels up stands under the key of `lists_`.
  bool is_handled_list(std::size_t levels) const {
    if (lists_ == nullptr || open_.size() <= levels) return false;
    const auto& entries = open_[open_.size() - 1 - levels]->entries;
    return !entries.empty() && equal_ignoring_case(entries.back().key, lists_->key);
  }

  bool offer_item(const YamlPointer& node) {
    if (!on_item_ || !on_item_(node, open_.empty() ? "" : kind_of(*open_[0]))) return false;
    if (!is_served_) is_within(limits_.count_object());
    return true;
  }

  bool is_within(ParseLimits::Violation violation) {
    if (violation) error_ = std::move(*violation);
    return error_.empty();
  }

  bool is_served_;
  const ItemHandler& on_item_;
  const ListHandler* lists_;
  LineCounter lines_;
  ParseLimits limits_;
  std::size_t skipped_depth_ = 0;
  std::string parts_;  // Of a text that has escapes, or that the end of a piece has cut.
  std::vector<OwnNode> open_;
  std::vector<OwnNode> nodes_;
  std::size_t used_nodes_ = 0;
  std::vector<YamlPointer> documents_;
  std::string error_;
  std::optional<int> error_line_;
};

}  // namespace nodesteward
