// Removes the container logs that `kubectl cluster-info dump` prints between its lists. A log may hold any bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nodesteward::snapshot {

// Leaves empty lines in the place of the logs, so that the other lines keep their numbers.
class ContainerLogFilter {
 public:
  // Whether the filter could change anything in this text.
  static bool applies_to(std::string_view text);

  // Takes the input in pieces of any size, and returns as much of the output as is certain.
  std::string filter(std::string_view piece, bool is_last);

  // The line at which a log began that has not ended yet.
  std::optional<int> open_log_line() const { return end_line_.empty() ? std::nullopt : std::optional(start_line_); }

 private:
  // Each takes from the start of `rest`, and returns false if it needs more input.
  bool take_line(std::string_view& rest, bool is_last, std::string& output);
  bool take_log(std::string_view& rest, std::string& output);

  std::string pending_;
  std::string end_line_;  // The text that ends the current log. Empty outside one.
  bool is_at_line_start_ = true;
  int line_ = 1;
  int start_line_ = 0;
};

}  // namespace nodesteward::snapshot
