#include "document/yaml_tree_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/lists.h"
#include "base/text.h"

namespace nodesteward {
namespace {

constexpr std::string_view merge_key = "<<";

}  // namespace

// False if the mapping has that key already.
bool YamlTreeBuilder::Open::add_key(std::string_view key, int line) {
  constexpr std::size_t searched_in_order = 24;
  auto& entries = node.entries;
  const auto first = entries | std::views::take(searched_in_order);
  if (contains(first, key, &YamlEntry::key)) return false;
  if (entries.size() >= searched_in_order && key != merge_key && !keys.emplace(key).second) return false;
  entries.emplace_back(std::string(key), line);
  return true;
}

void YamlTreeBuilder::add_input(std::size_t bytes) {
  if (!on_item_) return;
  limit_.values += bytes;
  limit_.bytes += 2 * bytes;
}

void YamlTreeBuilder::add_piece(std::size_t bytes) {
  add_input(bytes);
  if (const auto violation = limits_.count_text(bytes)) throw YamlLimitExceeded(last_line_, *violation);
}

void YamlTreeBuilder::add_null(int line, std::string_view anchor) { add_leaf(line, anchor, {}); }

void YamlTreeBuilder::add_scalar(int line, std::string_view anchor, std::string_view text, bool quoted) {
  if (text.contains('\0')) throw YamlError(line, "a NUL character is not allowed");
  // Half of all values are keys, which need no node.
  if (anchor.empty() && expects_key()) {
    count(last_line_ = line, {1, text.size()}, 1);
    add_key(line, text);
  } else {
    add_leaf(line, anchor, {.kind = YamlNode::Kind::scalar, .quoted = quoted, .text = std::string(text)});
  }
}

void YamlTreeBuilder::add_leaf(int line, std::string_view anchor, YamlNode&& node) {
  const Size size{1, node.text.size()};
  count(node.line = last_line_ = line, size, 1);
  auto leaf = std::make_shared<const YamlNode>(std::move(node));
  if (!anchor.empty()) anchors_[std::string(anchor)] = {leaf, size, 1};
  attach(line, std::move(leaf), 1);
}

void YamlTreeBuilder::add_alias(int line, std::string_view anchor) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end())
    throw YamlError(line, "an alias needs an earlier anchor, and cannot be inside its own anchor");
  count(line, found->second.size, found->second.height);
  attach(line, found->second.node, found->second.height);
}

void YamlTreeBuilder::begin(int line, std::string_view anchor, YamlNode::Kind kind) {
  const Size before = total_;
  count(last_line_ = line, {1, 0}, 1);
  open_.push_back({{.kind = kind, .line = line}, std::string(anchor), before});
}

void YamlTreeBuilder::end() {
  Open& done = open_.back();
  const int line = done.node.line;
  for (const auto& source : done.merged) {
    if (source->kind != YamlNode::Kind::mapping) throw YamlError(line, "<< takes a mapping or a list of them");
    for (const auto& entry : source->entries) {
      if (done.add_key(entry.key, entry.line)) done.node.entries.back().value = entry.value;
    }
  }
  auto node = std::make_shared<const YamlNode>(std::move(done.node));
  const auto height = done.height;
  if (!done.anchor.empty())
    anchors_[done.anchor] = {
        node, {total_.values - done.size_before.values, total_.bytes - done.size_before.bytes}, height};
  open_.pop_back();
  attach(line, std::move(node), height);
}

void YamlTreeBuilder::count(int line, Size size, std::size_t height) {
  if (open_.size() + height > max_yaml_depth) throw YamlLimitExceeded(line, too_deep());
  total_.values += size.values;
  total_.bytes += size.bytes;
  if (total_.values > limit_.values || total_.bytes > limit_.bytes)
    throw YamlLimitExceeded(line, fmt::format("more than the limit of {} values or {} MiB, with aliases expanded",
                                              limit_.values, limit_.bytes >> 20U));
  if (const auto violation = limits_.count_value()) throw YamlLimitExceeded(line, *violation);
}

bool YamlTreeBuilder::expects_key() const {
  return !open_.empty() && open_.back().node.kind == YamlNode::Kind::mapping && !open_.back().has_key;
}

void YamlTreeBuilder::add_key(int line, std::string_view key) {
  if (!open_.back().add_key(key, line)) throw YamlError(line, fmt::format("the key {} is given twice", quote(key)));
  open_.back().has_key = true;
}

void YamlTreeBuilder::attach(int line, YamlPointer node, std::size_t height) {
  if (open_.empty()) {
    if (node->kind != YamlNode::Kind::null && !offer_item(line, node)) documents_.push_back(std::move(node));
    return;
  }
  Open& parent = open_.back();
  parent.height = std::max(parent.height, height + 1);
  auto& entries = parent.node.entries;
  if (parent.node.kind == YamlNode::Kind::sequence) {
    const bool is_item =
        open_.size() == 1 || (open_.size() == 2 && open_[0].has_key && open_[0].node.entries.back().key == "items");
    if (!is_item || !offer_item(line, node)) parent.node.items.push_back(std::move(node));
  } else if (!std::exchange(parent.has_key, false)) {
    if (node->kind != YamlNode::Kind::scalar) throw YamlError(line, "a key must be plain text");
    add_key(line, node->text);
  } else if (entries.back().key != merge_key) {
    entries.back().value = std::move(node);
  } else {
    entries.pop_back();
    append(parent.merged, node->kind == YamlNode::Kind::sequence ? node->items : std::vector{node});
  }
}

bool YamlTreeBuilder::offer_item(int line, const YamlPointer& node) {
  if (!on_item_ || !on_item_(node, open_.empty() ? "" : kind_of(open_[0].node))) return false;
  if (const auto violation = limits_.count_object()) throw YamlLimitExceeded(line, *violation);
  return true;
}

}  // namespace nodesteward
