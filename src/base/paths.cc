#include "base/paths.h"

#include <fnmatch.h>

#include <optional>
#include <vector>

#include "base/text.h"

namespace nodesteward {
namespace {

// Go reads `!`, `:`, `.` and `=` in a class as plain characters, where fnmatch gives them meanings: escape them.
std::optional<std::string> to_fnmatch(std::string_view pattern) {
  std::string result;
  bool in_class = false;
  bool class_is_empty = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\\') {
      if (++i == pattern.size()) return std::nullopt;
      result += {'\\', pattern[i]};
      class_is_empty = false;
    } else if (!in_class) {
      result += c;
      in_class = class_is_empty = c == '[';
      if (in_class && pattern.substr(i + 1).starts_with('^')) result += pattern[++i];
    } else if (c == ']') {
      if (class_is_empty) return std::nullopt;
      result += c;
      in_class = false;
    } else {
      if (c == '!' || c == '[') result += '\\';
      result += c;
      class_is_empty = false;
    }
  }
  if (in_class) return std::nullopt;
  return result;
}

}  // namespace

std::string clean_path(std::string_view path) {
  std::vector<std::string> kept;
  for (const auto part : split(path, '/')) {
    if (part == "..") {
      if (!kept.empty()) kept.pop_back();
    } else if (!part.empty() && part != ".") {
      kept.emplace_back(part);
    }
  }
  return "/" + join(kept, "/");
}

std::string join_path(std::string_view directory, std::string_view name) {
  if (directory.ends_with('/')) directory.remove_suffix(1);
  if (name.starts_with('/')) name.remove_prefix(1);
  return std::string(directory).append("/").append(name);
}

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string parent_path(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

bool is_glob(std::string_view pattern) { return pattern.find_first_of("*?[\\") != std::string_view::npos; }

bool is_valid_glob(std::string_view pattern) { return to_fnmatch(pattern).has_value(); }

bool glob_matches(std::string_view pattern, const std::string& name) {
  const auto translated = to_fnmatch(pattern);
  return translated && ::fnmatch(translated->c_str(), name.c_str(), 0) == 0;
}

}  // namespace nodesteward
