// The only writer of cgroups. It must be given batch pods' alone.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/clock.h"
#include "host/cgroups.h"

namespace nodesteward::reclaim {

struct Limits {
  std::optional<std::int64_t> millicores{};
  std::optional<std::int64_t> bytes{};  // Nothing leaves the limit as it is.
  host::CpuSet cpus{};                  // So does an empty set.
  bool operator==(const Limits&) const = default;
};

class Enforcer {
 public:
  struct Outcome {
    bool is_over_limit = false;  // v1 refuses a memory limit below what the pod holds, where v2 kills.
    std::set<std::string> problems{};
  };

  explicit Enforcer(const host::Cgroups& cgroups) : cgroups_(cgroups) {}

  // Reads every value back, and writes only what differs.
  Outcome apply(const std::string& pod, const Limits& limits);
  // For a pod that has turned online. Its containers keep their own limits.
  // It goes on past a write that fails, returns the first such error, and may be repeated.
  Result<> release(const std::string& pod, std::int64_t requested_millicores, const host::CpuSet& cpus);
  Result<> kill(const std::string& pod);
  std::uint64_t writes() const { return writes_; }

 private:
  Result<> ensure(host::Controller controller, const std::string& cgroup, std::string_view file, std::string_view text);
  Result<> restore_quota(const std::string& pod);
  Result<> restore_cpus(const std::string& pod, const host::CpuSet& cpus);
  Result<> set_idle(const std::string& pod);
  Result<> set_weight(const std::string& pod, std::int64_t millicores);
  Result<> set_quota(const std::string& pod, std::optional<std::int64_t> millicores);
  Result<> set_memory(const std::string& pod, std::int64_t bytes);
  Result<> set_cpus(const std::string& pod, const host::CpuSet& cpus);
  Result<> mark_processes(const std::string& pod) const;

  const host::Cgroups& cgroups_;
  std::uint64_t writes_ = 0;
  std::map<std::string, Time> dying_until_;
};

}  // namespace nodesteward::reclaim
