// The whole machine's use of CPU and memory, from procfs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/error.h"
#include "host/cpus.h"

namespace nodesteward::host {

struct Usage {
  std::int64_t millicores = 0;    // The mean over the window.
  std::int64_t memory_bytes = 0;  // What the kernel could not hand out without swapping, at the window's end.
  Duration window{};
  std::int64_t active_cache_bytes = 0;
};

// The number on the line of a procfs or cgroup file that starts with `label`.
std::optional<std::int64_t> number_after(std::string_view text, std::string_view label);

struct MachineMemory {
  std::int64_t total = 0;
  std::int64_t available = 0;
  std::int64_t active_cache = 0;  // Part of `available`, though the kubelet counts it as used.
};
// `proc` is where this process sees procfs.
Result<MachineMemory> read_machine_memory(const std::string& proc);

class UsageSampler {
 public:
  explicit UsageSampler(const std::string& host_root);

  // Each window starts where the last one ended. The first call, and one that comes too soon, gives nothing.
  // CPU use is that of `cpus`, or of all if it is empty. A window ends unused when they change.
  Result<std::optional<Usage>> sample(Time now, const CpuSet& cpus = {});

 private:
  struct Counters {
    std::int64_t busy_ticks = 0;
    std::int64_t all_ticks = 0;
    std::int64_t cpus = 0;
    Time at{};
  };

  std::string proc_;
  std::optional<Counters> last_;
  CpuSet last_cpus_;
};

}  // namespace nodesteward::host
