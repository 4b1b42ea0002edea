#include "host/processes.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <thread>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace nodesteward::host {
namespace {

// The kernel's struct sched_attr, which glibc 2.36 does not declare.
struct Scheduling {
  std::uint32_t size = sizeof(Scheduling);
  std::uint32_t policy = 0;
  std::uint64_t flags = 0;
  std::int32_t nice = 0;
  std::uint32_t priority = 0;
  std::uint64_t slice_nanoseconds = 0;
  std::uint64_t deadline = 0;
  std::uint64_t period = 0;
};

Result<> unless_gone(Result<> result) {
  const int code = result ? 0 : result.error().system_code;
  return code == ENOENT || code == ESRCH ? Result<>() : result;
}

}  // namespace

int count_runnable(const std::string& proc, std::span<const int> threads) {
  return static_cast<int>(std::ranges::count_if(threads, [&](int thread) {
    // By way of task/, or the kernel sums over all threads of the process.
    const auto stat = read_file(fmt::format("{0}/{1}/task/{1}/stat", proc, thread), 4096).value_or("");
    const auto after_name = std::string_view(stat).substr(stat.rfind(')') + 1);
    // We may be in a pod, and are always running while we count. Signal 0 only asks whether the thread is ours.
    return (after_name.starts_with(" R") || after_name.starts_with(" D")) && ::tgkill(::getpid(), thread, 0) != 0;
  }));
}

Result<> offer_to_oom_killer(int process) {
  // The runtime's value for a pod's sandbox, whose death frees nothing.
  constexpr std::string_view sandbox = "-998";
  const auto path = fmt::format("/proc/{}/oom_score_adj", process);
  const auto text = read_file(path, 64).value_or("");
  if (text.empty() || trim(text) == "1000" || trim(text) == sandbox) return {};
  auto written = unless_gone(write_file(path, "1000"));
  if (!written) errno = written.error().system_code;
  return written ? written : system_failure("write", "oom_score_adj");
}

Result<> make_thread_idle(int thread) {
  if (::sched_getscheduler(thread) == SCHED_IDLE) return {};
  // From Linux 6.12 a waker preempts at once only if its slice is the shorter. SCHED_IDLE keeps a slice, but sets none.
  constexpr std::uint64_t longest_slice = 100'000'000;
  for (const std::uint32_t policy : {SCHED_BATCH, SCHED_IDLE}) {
    const Scheduling scheduling{.policy = policy, .nice = 19, .slice_nanoseconds = longest_slice};
    if (::syscall(SYS_sched_setattr, thread, &scheduling, 0) != 0)
      return unless_gone(system_failure("set", "the scheduling policy"));
  }
  return {};
}

Result<> make_thread_ordinary(int thread) {
  const sched_param none{};
  if (::sched_getscheduler(thread) != SCHED_IDLE || ::sched_setscheduler(thread, SCHED_OTHER, &none) == 0) return {};
  return unless_gone(system_failure("restore", "the scheduling policy"));
}

Result<> kill_processes(std::span<const int> processes) {
  constexpr std::size_t most_handles = 256;
  Result<> result;
  std::vector<UniqueFd> handles;
  for (const int process : processes) {
    if (handles.size() < most_handles) handles.emplace_back(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
    if (::kill(process, SIGKILL) != 0 && errno != ESRCH) result = system_failure("kill", "a process");
  }
  try {
    // Before Linux 5.15 these calls fail, and each process frees its own memory.
    std::thread([dying = std::move(handles)] {
      for (const auto& handle : dying) ::syscall(SYS_process_mrelease, handle.get(), 0);
    }).detach();
  } catch (const std::system_error&) {
    return result;  // Memory is short, after all.
  }
  return result;
}

}  // namespace nodesteward::host
