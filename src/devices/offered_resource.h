// Act: keeps the kubelet, and our CDI file, in step with one resource's devices.
#pragma once

#include <set>
#include <string>

#include "api/node_report.h"
#include "base/metrics.h"
#include "devices/config.h"
#include "devices/discovery.h"
#include "devices/inventory.h"
#include "kubelet/cdi_file.h"
#include "kubelet/device_plugin.h"

namespace nodesteward::devices {

// As this process sees them.
struct Directories {
  std::string host_root;
  std::string plugins;
  std::string cdi;
};

class OfferedResource final : public kubelet::DeviceBackend {
 public:
  OfferedResource(EventLoop& loop, kubelet::GrpcHub& hub, const Directories& directories, ResourceConfig config);

  // REQUIRES: the same name and socket as before.
  void update(const ResourceConfig& config, Discovery discovery, Time now);
  // Tells the kubelet that the devices are gone for good, rather than unhealthy.
  void withdraw();

  const ResourceConfig& config() const { return config_; }
  kubelet::DevicePlugin& plugin() { return plugin_; }
  const kubelet::DevicePlugin& plugin() const { return plugin_; }
  api::ResourceReport report() const;
  void write_metrics(Metrics& metrics) const;

 private:
  void before_registering() override { publish(); }
  Result<kubelet::ContainerEdits> allocate(const kubelet::DeviceIds& ids) override;
  kubelet::DeviceIds prefer(const kubelet::Preference& preference) const override;

  void publish();
  Devices sync_cdi_file();

  ResourceConfig config_;
  Inventory inventory_;
  Devices listed_;
  std::set<std::string> notes_;
  kubelet::CdiFile cdi_file_;
  Timer cdi_retry_;
  kubelet::DevicePlugin plugin_;
  std::uint64_t allocations_ = 0;
  std::uint64_t allocation_errors_ = 0;
};

}  // namespace nodesteward::devices
