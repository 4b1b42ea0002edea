// Observe, without end: runs discovery again whenever its result could have changed.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/worker.h"
#include "devices/discovery.h"
#include "host/path_watcher.h"

namespace nodesteward::devices {

struct ScanIntervals {
  Duration health;  // Most sysfs values change without an event, so health checks need a timer.
  Duration rescan;  // The safety net for everything else.
};

class Scanner : Pinned {
 public:
  using Handler = std::function<void(const Config&, std::vector<Discovery>)>;

  // Scans run off the loop, because reading a broken device's files can block. `on_result` runs on it.
  Scanner(EventLoop& loop, std::string host_root, ScanIntervals intervals, Handler on_result);

  void set_config(Config config);
  void request_scan();

  std::uint64_t scans() const { return scans_; }
  // How long the scan that is now running has taken; zero if there is none.
  Clock::duration busy_for(Time now) const { return worker_.busy() ? now - started_ : Clock::duration(); }

 private:
  void scan();
  void finish(const host::HostView& view);
  void watch_kernel_events();

  EventLoop& loop_;
  std::string host_root_;
  ScanIntervals intervals_;
  Handler on_result_;
  std::shared_ptr<const Config> config_ = std::make_shared<Config>();
  Worker worker_;
  Timer timer_;
  host::PathWatcher paths_;
  std::vector<std::unique_ptr<ReadWatch>> kernel_watches_;
  std::set<std::string> problems_;
  bool requested_ = false;
  Time started_;
  Time rested_at_;
  std::uint64_t scans_ = 0;
};

}  // namespace nodesteward::devices
