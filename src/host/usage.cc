#include "host/usage.h"

#include <utility>

#include "base/text.h"
#include "host/host_view.h"

namespace nodesteward::host {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{1024} * 1024;

// The numbers on the line that starts with `label`.
std::vector<std::int64_t> numbers_after(std::string_view text, std::string_view label) {
  std::vector<std::int64_t> numbers;
  for (const auto line : split(text, '\n')) {
    if (!line.starts_with(label)) continue;
    for (const auto word : split(line.substr(label.size()), ' ')) {
      if (const auto number = parse_integer<std::int64_t>(word)) numbers.push_back(*number);
    }
  }
  return numbers;
}

}  // namespace

Result<std::optional<Usage>> UsageSampler::sample(Time now) {
  HostView host(host_root_);
  const auto stat = host.read("/proc/stat", max_file_bytes);
  const auto meminfo = host.read("/proc/meminfo", max_file_bytes);
  if (!stat || !meminfo) return std::unexpected(stat ? meminfo.error() : stat.error());

  // user, nice, system, idle, iowait, irq, softirq, steal. Guests' time is part of user already.
  const auto ticks = numbers_after(*stat, "cpu ");
  const auto total_kib = numbers_after(*meminfo, "MemTotal:");
  const auto available_kib = numbers_after(*meminfo, "MemAvailable:");
  if (ticks.size() < 8) return failure("read /proc/stat: it has no line of CPU times");
  if (total_kib.empty() || available_kib.empty())
    return failure("read /proc/meminfo: it lacks MemTotal or MemAvailable");

  // Stolen time counts as busy: something here wanted to run.
  Counters counters{.busy_ticks = ticks[0] + ticks[1] + ticks[2] + ticks[5] + ticks[6] + ticks[7], .at = now};
  counters.all_ticks = counters.busy_ticks + ticks[3] + ticks[4];
  for (const auto line : split(*stat, '\n'))
    counters.cpus += line.starts_with("cpu") && line.size() > 3 && is_digit(line[3]) ? 1 : 0;

  const auto before = std::exchange(last_, counters);
  if (!before || counters.all_ticks <= before->all_ticks || counters.busy_ticks < before->busy_ticks)
    return std::nullopt;
  // As a share of all ticks, this needs neither the length of a tick nor a precise clock.
  return Usage{.millicores = 1000 * counters.cpus * (counters.busy_ticks - before->busy_ticks) /
                             (counters.all_ticks - before->all_ticks),
               .memory_bytes = 1024 * std::max<std::int64_t>(total_kib[0] - available_kib[0], 0),
               .window = std::chrono::round<Duration>(now - before->at)};
}

}  // namespace nodesteward::host
