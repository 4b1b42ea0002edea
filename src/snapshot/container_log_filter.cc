#include "snapshot/container_log_filter.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace nodesteward::snapshot {
namespace {

constexpr std::string_view log_start = "==== START logs for container ";
constexpr std::string_view log_end = "==== END logs for container ";
// Older releases of kubectl end with this.
constexpr std::string_view dump_end = "Cluster info dumped to ";
// The three names in a log's first line have at most 379 bytes.
constexpr std::size_t longest_log_start = 512;

}  // namespace

bool ContainerLogFilter::applies_to(std::string_view text) {
  return text.contains(log_start) || text.contains(dump_end);
}

std::string ContainerLogFilter::filter(std::string_view piece, bool is_last) {
  std::string input = std::exchange(pending_, {});
  input += piece;
  std::string_view rest = input;
  // Most pieces have no marker, and need not be taken a line at a time.
  if (const auto lines = rest.substr(0, rest.rfind('\n') + 1);
      !is_last && end_line_.empty() && !lines.empty() && !applies_to(lines)) {
    line_ += count_newlines(lines);
    is_at_line_start_ = true;
    pending_ = rest.substr(lines.size());
    input.resize(lines.size());
    return input;
  }
  std::string output;
  for (bool has_progress = true; has_progress && !rest.empty();)
    has_progress = end_line_.empty() ? take_line(rest, is_last, output) : take_log(rest, output);
  pending_ = std::string(rest);
  return output;
}

bool ContainerLogFilter::take_line(std::string_view& rest, bool is_last, std::string& output) {
  const auto end = rest.find('\n');
  const bool is_whole = end != std::string_view::npos;
  if (!is_whole && !is_last && rest.size() <= longest_log_start) return false;
  const auto line = rest.substr(0, end);
  rest.remove_prefix(is_whole ? end + 1 : rest.size());
  const bool may_be_marker = std::exchange(is_at_line_start_, is_whole) && line.size() <= longest_log_start;
  if (may_be_marker && line.starts_with(log_start)) {
    end_line_ = std::string(log_end).append(trim(line.substr(log_start.size())));
    start_line_ = line_;
  } else if (!may_be_marker || !line.starts_with(dump_end)) {
    output += line;
  }
  if (is_whole) {
    output += '\n';
    ++line_;
  }
  return true;
}

// A log need not end with a newline, so its end can stand in the middle of a line.
bool ContainerLogFilter::take_log(std::string_view& rest, std::string& output) {
  const auto end = rest.find(end_line_);
  const bool has_ended = end != std::string_view::npos;
  const auto length = has_ended ? end + end_line_.size() : rest.size() - std::min(rest.size(), end_line_.size());
  const int lines = count_newlines(rest.substr(0, length));
  output.append(static_cast<std::size_t>(lines), '\n');
  line_ += lines;
  rest.remove_prefix(length);
  if (has_ended) end_line_.clear();
  return has_ended;
}

}  // namespace nodesteward::snapshot
