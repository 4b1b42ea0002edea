#pragma once

#include <functional>

#include "base/event_loop.h"

namespace nodesteward {

// Runs the loop until the condition holds. False if it has not after ten seconds.
inline bool run_until(EventLoop& loop, const std::function<bool()>& condition) {
  const Time deadline = Clock::now() + std::chrono::seconds(10);
  Timer pause(loop, [&] { loop.stop(); });
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    pause.start(Duration(1));
    loop.run();
  }
  return true;
}

}  // namespace nodesteward
