#include "mutator.h"

#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "base/text.h"
#include "base/wall_time.h"
#include "document/tree_to_json.h"
#include "target.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace nodesteward::fuzz {
namespace {

using NodeKind = YamlNode::Kind;

// The ends of the range of what `text` seems to be, with spaces between.
std::string_view edges_like(std::string_view text) {
  if (parse_time(text)) return "0001-01-01T00:00:00Z 1970-01-01T00:00:00Z 9999-12-31T23:59:59Z";
  if (parse_integer<std::int64_t>(text))
    return "0 -1 101 384 2147483647 4294967296 9223372036854775807 -9223372036854775808 1e308 0.5";
  if (!text.empty() && is_digit(text.front())) return "0 1n 7Ei 100% 0s 876000h 0.0.0.0/0 ::/0 0-9223372036854775807";
  return "true false  1 * / .. a/b $(name) a-9223372036854775807";
}

class TreeMutator {
 public:
  explicit TreeMutator(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }

  YamlPointer mutate(const YamlPointer& document) {
    collect(document);
    const auto victim = nodes_[below(nodes_.size())];
    return with_replaced(document, victim, std::make_shared<const YamlNode>(changed(*victim)));
  }

 private:
  void collect(const YamlPointer& node) {
    nodes_.push_back(node);
    for (const auto& item : node->items) collect(item);
    for (const auto& entry : node->entries) {
      entries_.push_back(&entry);
      collect(entry.value);
    }
  }

  static YamlPointer with_replaced(const YamlPointer& node, const YamlPointer& victim, const YamlPointer& replacement) {
    if (node == victim) return replacement;
    if (node->items.empty() && node->entries.empty()) return node;
    auto copy = std::make_shared<YamlNode>(*node);
    for (auto& item : copy->items) item = with_replaced(item, victim, replacement);
    for (auto& entry : copy->entries) entry.value = with_replaced(entry.value, victim, replacement);
    return copy;
  }

  YamlNode changed(YamlNode node) {
    if (below(16) == 0) return {.kind = static_cast<NodeKind>(below(4))};
    if (below(16) == 0) return *nodes_[below(nodes_.size())];
    if (!node.items.empty()) {
      drop_or_add(node.items, node.items[below(node.items.size())]);
    } else if (node.kind == NodeKind::mapping && !entries_.empty()) {
      YamlEntry entry = *entries_[below(entries_.size())];
      if (below(2) == 0) entry.key = changed_text(below(2) == 0 ? entry.key : "");
      drop_or_add(node.entries, std::move(entry));
    } else {
      const auto edges = split(edges_like(node.text), ' ');
      node = {.kind = NodeKind::scalar,
              .text = below(2) == 0 ? std::string(edges[below(edges.size())]) : changed_text(node.text)};
    }
    return node;
  }

  template <class T>
  void drop_or_add(std::vector<T>& list, T added) {
    if (!list.empty() && below(2) == 0) {
      list.erase(list.begin() + below(list.size()));
    } else {
      list.push_back(std::move(added));
    }
  }

  // CNI configs and some annotations are JSON within a string.
  std::string changed_text(const std::string& text) {
    const auto inner = text.starts_with('{') || text.starts_with('[') ? mutate_tree(text, random_()) : std::nullopt;
    auto result = inner ? *inner : mutate_bytes(text, text.size() + 48);
    return is_utf8(result) ? result : printable(result);
  }

  std::mt19937 random_;
  std::vector<YamlPointer> nodes_;
  std::vector<const YamlEntry*> entries_;
};

}  // namespace

std::string mutate_bytes(std::string_view input, std::size_t max_size) {
  std::string bytes(input);
  bytes.resize(max_size);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), input.size(), max_size));
  return bytes;
}

std::optional<std::string> mutate_tree(std::string_view input, unsigned seed) {
  TreeMutator mutator(seed);
  auto documents = mutator.below(16) == 0 ? std::vector<YamlPointer>() : documents_in(input);
  if (documents.empty()) return std::nullopt;
  auto& chosen = documents[mutator.below(documents.size())];
  chosen = mutator.mutate(chosen);
  std::vector<std::string> texts;
  texts.reserve(documents.size());
  for (const auto& document : documents) texts.push_back(to_json(*document));
  return join(texts, "\n---\n");
}

}  // namespace nodesteward::fuzz
