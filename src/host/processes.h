// Other processes, by their IDs in our own PID namespace. One that has gone is never an error.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/error.h"

namespace nodesteward::host {

// How many of the threads count towards a load average. `proc` is where procfs is.
int count_runnable(const std::string& proc, std::span<const int> threads);

inline constexpr int highest_oom_score_adj = 1000;

std::optional<int> oom_score_adj(int process);
// Without CAP_SYS_RESOURCE the kernel allows nothing below what the runtime gave the process, and then that is set.
Result<> set_oom_score_adj(int process, int score);

struct SchedulingPolicy {
  std::uint32_t number = 0;    // SCHED_OTHER.
  std::uint32_t priority = 0;  // Of a real-time thread.

  bool is_idle() const;
  bool operator==(const SchedulingPolicy&) const = default;
};

std::optional<SchedulingPolicy> scheduling_policy(int thread);
int nice_value(int thread);
// Makes the thread give way at once to any other that wakes. Those that it starts inherit this. Its nice value stays.
Result<> make_thread_idle(int thread);
Result<> set_scheduling(int thread, const SchedulingPolicy& policy, int nice);

// Their memory is freed on a thread of ours, since a process that gets no CPU cannot finish dying.
Result<> kill_processes(std::span<const int> processes);

}  // namespace nodesteward::host
