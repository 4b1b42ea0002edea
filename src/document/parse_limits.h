// The limits on input that is read item by item. Each method returns an error message once a limit is exceeded.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>

#include "document/yaml.h"

namespace nodesteward {

// Of text that must be read whole, as UTF-16 is.
inline constexpr std::size_t max_whole_bytes = std::size_t{2} * 1024 * 1024 * 1024;
inline constexpr std::string_view too_large_to_read_whole =
    "larger than the limit of 2 GiB, which only a file as kubectl get writes it may pass";

inline std::string too_deep() { return fmt::format("nested deeper than the limit of {} levels", max_yaml_depth); }

class ParseLimits {
 public:
  using Violation = std::optional<std::string>;

  Violation count_value() {
    if (++values_ <= max_values) return std::nullopt;
    return fmt::format("one object has more than the limit of {} values", max_values);
  }
  void uncount_values(std::size_t count) { values_ -= count; }
  Violation count_text(std::size_t bytes) {
    bytes_ += bytes;
    if (bytes_ <= max_mebibytes << 20U) return std::nullopt;
    return fmt::format("one object is larger than the limit of {} MiB", max_mebibytes);
  }
  // Call it when an object has been taken out of the tree. It resets the other two counts.
  Violation count_object() {
    values_ = bytes_ = 0;
    if (++objects_ <= max_objects) return std::nullopt;
    return fmt::format("more than the limit of {} objects", max_objects);
  }

 private:
  static constexpr std::size_t max_values = 2'000'000;
  static constexpr std::size_t max_mebibytes = 64;
  static constexpr std::size_t max_objects = 1'000'000;

  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
  std::size_t objects_ = 0;
};

}  // namespace nodesteward
