// The only writer of cgroups. It must be given batch pods' alone.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "host/cgroups.h"

namespace nodesteward::reclaim {

struct Limits {
  std::optional<std::int64_t> millicores{};
  std::optional<std::int64_t> bytes{};  // Nothing leaves the limit as it is.
  host::CpuSet cpus{};                  // So does an empty set.
  bool is_idle = true;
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
  Result<> kill(const std::string& pod);
  std::uint64_t writes() const { return writes_; }

 private:
  Result<> ensure(host::Controller controller, const std::string& cgroup, std::string_view file, std::string_view text);
  Result<> set_idle(const std::string& pod, bool is_idle);
  Result<> set_quota(const std::string& pod, std::optional<std::int64_t> millicores);
  Result<> set_memory(const std::string& pod, std::int64_t bytes);
  Result<> set_cpus(const std::string& pod, const host::CpuSet& cpus);
  Result<> mark_processes(const std::string& pod) const;

  const host::Cgroups& cgroups_;
  std::uint64_t writes_ = 0;
};

}  // namespace nodesteward::reclaim
