#include "explain/versions.h"

#include <algorithm>

#include "base/text.h"

namespace nodesteward::explain {

std::optional<Version> parse_version(std::string_view text) {
  const auto start = text.find_first_of("0123456789");
  if (start == std::string_view::npos) return std::nullopt;
  text = text.substr(start);
  const auto parts = split(text.substr(0, text.find_first_not_of("0123456789.")), '.');
  Version numbers{};
  for (std::size_t i = 0; i < std::min(parts.size(), numbers.size()); ++i)
    numbers.at(i) = parse_integer<int>(parts[i]).value_or(0);
  return numbers;
}

bool is_older(std::string_view text, const Version& least) { return parse_version(text).value_or(least) < least; }

}  // namespace nodesteward::explain
