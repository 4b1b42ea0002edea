#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace nodesteward::explain {

using Version = std::array<int, 3>;

// From "v1.34.3+k3s1" or "containerd://1.7.24".
std::optional<Version> parse_version(std::string_view text);
// False if the text has no version.
bool is_older(std::string_view text, const Version& least);

}  // namespace nodesteward::explain
