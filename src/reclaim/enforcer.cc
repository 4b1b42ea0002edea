#include "reclaim/enforcer.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "base/text.h"
#include "host/processes.h"

namespace nodesteward::reclaim {
namespace {

using host::Controller;

constexpr std::int64_t usual_period = 100'000;  // Microseconds, like the next.
constexpr std::int64_t least_quota = 1000;

bool is_absence(const Error& error) { return error.system_code == ENOENT || error.system_code == ENODEV; }

// More than any machine has, and less than the kernel refuses.
std::int64_t quota_for(std::int64_t millicores, std::int64_t period) {
  return std::max(std::min<std::int64_t>(millicores, 100'000'000) * period / 1000, least_quota);
}

}  // namespace

Result<> Enforcer::ensure(Controller controller, const std::string& cgroup, std::string_view file,
                          std::string_view text) {
  if (cgroups_.read(controller, cgroup, file) == text) return {};
  auto written = cgroups_.write(controller, cgroup, file, text);
  if (written) ++writes_;
  return written;
}

Result<> Enforcer::set_idle(const std::string& pod, bool is_idle) {
  auto written = ensure(Controller::cpu, pod, "cpu.idle", is_idle ? "1" : "0");
  if (written || !is_absence(written.error())) return written;
  if (!is_idle) return {};
  // Before Linux 5.15.
  return cgroups_.is_v2() ? ensure(Controller::cpu, pod, "cpu.weight", "1")
                          : ensure(Controller::cpu, pod, "cpu.shares", "2");
}

Result<> Enforcer::set_quota(const std::string& pod, std::optional<std::int64_t> millicores) {
  if (cgroups_.is_v2()) {
    const auto quota = millicores ? std::to_string(quota_for(*millicores, usual_period)) : "max";
    return ensure(Controller::cpu, pod, "cpu.max", fmt::format("{} {}", quota, usual_period));
  }
  const auto period =
      parse_integer<std::int64_t>(cgroups_.read(Controller::cpu, pod, "cpu.cfs_period_us").value_or(""));
  return ensure(Controller::cpu, pod, "cpu.cfs_quota_us",
                std::to_string(millicores ? quota_for(*millicores, period.value_or(usual_period)) : -1));
}

Result<> Enforcer::set_memory(const std::string& pod, std::int64_t bytes) {
  // As the kernel would round it, so that it reads back the same.
  const std::int64_t page = ::sysconf(_SC_PAGESIZE);
  return ensure(Controller::memory, pod, cgroups_.is_v2() ? "memory.max" : "memory.limit_in_bytes",
                std::to_string(std::max(bytes / page * page, page)));
}

Result<> Enforcer::set_cpus(const std::string& pod, const host::CpuSet& cpus) {
  const auto list = host::format_cpu_list(cpus);
  if (cgroups_.is_v2()) return ensure(Controller::cpuset, pod, "cpuset.cpus", list);
  // On v1 a narrowed pod would refuse a new container, to which the kubelet gives the whole shared pool.
  Result<> result;
  for (const auto& container : cgroups_.children(Controller::cpuset, pod)) {
    auto written = ensure(Controller::cpuset, container, "cpuset.cpus", list);
    if (!written && !is_absence(written.error())) result = std::move(written);
  }
  return result;
}

Result<> Enforcer::mark_processes(const std::string& pod) const {
  Result<> result;
  for (const int process : cgroups_.processes(pod)) {
    if (auto marked = host::offer_to_oom_killer(process); !marked) result = std::move(marked);
  }
  // cpu.idle ranks a pod only among its siblings, and most online pods are in other branches.
  for (const int thread : cgroups_.threads(pod)) {
    if (auto marked = host::make_thread_idle(thread); !marked) result = std::move(marked);
  }
  return result;
}

Enforcer::Outcome Enforcer::apply(const std::string& pod, const Limits& limits) {
  Outcome outcome;
  const auto is_populated = [&] { return !cgroups_.children(Controller::cpu, pod).empty(); };
  const auto note = [&](const Result<>& result) {
    // Files are missing for a moment while the kubelet makes or removes a pod's cgroups.
    if (!result && (!is_absence(result.error()) || is_populated()))
      outcome.problems.insert("cannot " + result.error().message);
  };
  if (limits.bytes) {
    const auto written = set_memory(pod, *limits.bytes);
    outcome.is_over_limit = !written && written.error().system_code == EBUSY;
    if (!outcome.is_over_limit) note(written);
  }
  note(set_quota(pod, limits.millicores));
  if (!limits.cpus.empty()) note(set_cpus(pod, limits.cpus));
  // The kubelet writes a new pod's weight, which fails on an idle cgroup. By the first container it is done.
  if (!is_populated()) return outcome;
  note(set_idle(pod, limits.is_idle));
  if (limits.is_idle && cgroups_.is_real()) note(mark_processes(pod));
  return outcome;
}

Result<> Enforcer::kill(const std::string& pod) {
  // Dying takes CPU time.
  std::ignore = set_quota(pod, std::nullopt);
  const auto processes = cgroups_.is_real() ? cgroups_.processes(pod) : std::vector<int>();
  // From Linux 5.14 this also gets the processes that we cannot see, and those that are being forked.
  const bool killed_all = cgroups_.is_v2() && cgroups_.write(Controller::memory, pod, "cgroup.kill", "1").has_value();
  auto killed = host::kill_processes(processes);
  return killed_all ? Result<>() : killed;
}

}  // namespace nodesteward::reclaim
