// Parses dumps that are larger than any config, with libyaml. That is several times faster than yaml-cpp, but refuses
// some slips of hand-written files, such as a line with only a tab.
#pragma once

#include "document/yaml.h"

namespace nodesteward {

// As parse_yaml, for `text` and what `more` gives. REQUIRES: the text is UTF-8.
std::vector<YamlPointer> parse_large_yaml(std::string_view text, const std::string& source, Diagnostics& diagnostics,
                                          const ItemHandler& on_item, const MoreText& more = nullptr);

}  // namespace nodesteward
