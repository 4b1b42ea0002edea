// The devices job: offers every configured resource to the kubelet.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/metrics.h"
#include "devices/offered_resource.h"
#include "devices/scanner.h"

namespace nodesteward::devices {

class DeviceJob : Pinned {
 public:
  DeviceJob(EventLoop& loop, kubelet::GrpcHub& hub, Directories directories, ScanIntervals intervals);

  // A resource that stays in the config stays registered throughout.
  void configure(Config config);
  void refresh();

  // Empty when the kubelet watches every resource.
  std::vector<std::string> reasons_not_ready(Time now) const;
  void write_metrics(Metrics& metrics) const;

 private:
  void apply(const Config& config, std::vector<Discovery> results);
  void reconcile_plugins();
  void watch_cdi_files();

  EventLoop& loop_;
  kubelet::GrpcHub& hub_;
  Directories directories_;
  std::map<std::string, std::unique_ptr<OfferedResource>> resources_;
  Scanner scanner_;
  host::PathWatcher plugin_directory_;
  host::PathWatcher cdi_directory_;
};

}  // namespace nodesteward::devices
