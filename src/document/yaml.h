// YAML and JSON as a plain tree with line numbers. Scalars keep their own text, so `0403` is never taken for a number
// before its reader knows what it means. Aliases and `<<` merges are already resolved.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "document/diagnostics.h"

namespace nodesteward {

inline constexpr std::size_t max_yaml_bytes = std::size_t{4} * 1024 * 1024;
inline constexpr std::size_t max_yaml_depth = 64;
inline constexpr std::size_t max_yaml_values = 200'000;  // Counted with every alias expanded, as the bytes are too.

struct YamlNode;
using YamlPointer = std::shared_ptr<const YamlNode>;

struct YamlEntry {
  std::string key;
  int line = 0;
  YamlPointer value;
};

struct YamlNode {
  enum class Kind { null, scalar, sequence, mapping };

  Kind kind = Kind::null;
  int line = 0;
  bool quoted = false;
  std::string text{};
  std::vector<YamlPointer> items{};
  std::vector<YamlEntry> entries{};
};

// For a message: the scalar in quotes, "a list" or "a mapping".
std::string describe(const YamlNode& node);

// Is offered each document, and each entry of one that is a list or of its `items`, as soon as it is complete. One that
// it takes, by returning true, is left out of the tree. `list_kind` is the document's `kind`, if that has come yet.
using ItemHandler = std::function<bool(const YamlPointer& item, std::string_view list_kind)>;

// Gives the text that follows, which is valid until the next call. Empty at the end.
using MoreText = std::function<std::string_view()>;

// Empty if it has none.
std::string_view kind_of(const YamlNode& object);

// Returns the documents that are not empty. On failure it adds one error to `diagnostics` and returns none.
// With `on_item` the limits above grow with the input, and those of ParseLimits hold.
std::vector<YamlPointer> parse_yaml(std::string_view bytes, const std::string& source, Diagnostics& diagnostics,
                                    const ItemHandler& on_item = nullptr);

}  // namespace nodesteward
