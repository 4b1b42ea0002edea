// Other processes, by their IDs in our own PID namespace. One that has gone is never an error.
#pragma once

#include <span>
#include <string>

#include "base/error.h"

namespace nodesteward::host {

// How many of the threads count towards a load average. `proc` is where procfs is.
int count_runnable(const std::string& proc, std::span<const int> threads);

// Makes it the OOM killer's first choice.
Result<> offer_to_oom_killer(int process);

// Makes the thread give way at once to any other that wakes. Those that it starts inherit this.
Result<> make_thread_idle(int thread);
// Undoes that.
Result<> make_thread_ordinary(int thread);

// Their memory is freed on a thread of ours, since a process that gets no CPU cannot finish dying.
Result<> kill_processes(std::span<const int> processes);

}  // namespace nodesteward::host
