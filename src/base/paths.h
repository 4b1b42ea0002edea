// Paths as text: nothing here touches the file system.
#pragma once

#include <string>
#include <string_view>

namespace nodesteward {

// REQUIRES: `path` is absolute. Drops ".", repeated and trailing slashes, and folds "..".
std::string clean_path(std::string_view path);
std::string join_path(std::string_view directory, std::string_view name);
std::string base_name(std::string_view path);
std::string parent_path(std::string_view path);

// Globs follow Go's rules, which generic-device-plugin's configs are written for: `*`, `?`, `[a-z]`, `[^a]` and `\`.
bool is_glob(std::string_view pattern);
bool is_valid_glob(std::string_view pattern);
bool glob_matches(std::string_view pattern, const std::string& name);

}  // namespace nodesteward
