#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.h"

namespace nodesteward {

// A thread for work that may block, such as reading a broken device's sysfs files. It takes one task at a time.
class Worker : Pinned {
 public:
  // Runs on the worker's thread and must own all that it uses. What it returns then runs on the loop.
  using Task = std::function<Callback()>;

  explicit Worker(EventLoop& loop);
  // Does not wait for a task that is still running: it may be stuck in the kernel.
  ~Worker();

  // REQUIRES: !busy().
  void run(Task task);
  bool busy() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace nodesteward
