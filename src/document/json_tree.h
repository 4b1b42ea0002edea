// Parses JSON into the same tree as YAML, with line numbers, on Boost.JSON's incremental parser. The tree builder is
// hand-written so that a list's items are decoded one by one: a dump of 1.85 GB measured 192 MB of memory.
#pragma once

#include <string_view>

#include "document/yaml.h"

namespace nodesteward {

// Strict JSON, many times faster than as YAML. It gives the same tree, and takes several documents in a row.
// `on_item` is as for parse_yaml. On failure it adds one error to `diagnostics` and returns nothing.
std::vector<YamlPointer> parse_json(std::string_view text, const std::string& source, Diagnostics& diagnostics,
                                    const ItemHandler& on_item = nullptr, const MoreText& more = nullptr);

// Takes the entries of long lists out of the tree, as soon as each is complete.
struct ListHandler {
  std::string_view key;                                   // Of the lists, at any depth.
  std::function<bool(const YamlNode& entry)> take_entry;  // One that it does not take stays in the list.
  std::function<void(const YamlPointer& list)> on_end;
};
std::vector<YamlPointer> parse_json(std::string_view text, const std::string& source, Diagnostics& diagnostics,
                                    const ListHandler& lists);

// For the API server's JSON, in which any tenant can place raw text that must not fail the whole list. What is
// nested too deep reads as null, and what is not Unicode as '?'. Null if it is not JSON.
YamlPointer parse_served_json(std::string_view text, const ItemHandler& on_item = nullptr);

// Check this before using nlohmann's parser, whose trees are copied recursively. Its own depth check is quadratic.
bool is_nested_deeper(std::string_view json, std::size_t most_levels);

}  // namespace nodesteward
