#include "devices/device_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/paths.h"
#include "kubelet/resource_names.h"

namespace nodesteward::devices {
namespace {

constexpr std::chrono::seconds scan_stuck_after{30};

}  // namespace

DeviceJob::DeviceJob(EventLoop& loop, kubelet::GrpcHub& hub, Directories directories, ScanIntervals intervals,
                     Callback on_scan)
    : loop_(loop),
      hub_(hub),
      directories_(std::move(directories)),
      on_scan_(std::move(on_scan)),
      scanner_(loop, directories_.host_root, intervals,
               [this](const Config& config, std::vector<Discovery> results) { apply(config, std::move(results)); }),
      plugin_directory_(loop, [this] { reconcile_plugins(); }),
      cdi_directory_(loop, [this] { refresh(); }) {}

void DeviceJob::configure(Config config) { scanner_.set_config(std::move(config)); }

void DeviceJob::refresh() { scanner_.request_scan(); }

void DeviceJob::apply(const Config& config, std::vector<Discovery> results) {
  std::erase_if(resources_, [&](const auto& entry) {
    const bool stays = std::ranges::any_of(config, [&](const ResourceConfig& resource) {
      return resource.name == entry.first && resource.socket == entry.second->config().socket;
    });
    if (!stays) entry.second->withdraw();
    return !stays;
  });
  const Time now = Clock::now();
  for (std::size_t i = 0; i < config.size(); ++i) {
    auto& resource = resources_[config[i].name];
    if (!resource) resource = std::make_unique<OfferedResource>(loop_, hub_, directories_, config[i]);
    resource->update(config[i], std::move(results[i]), now);
  }
  // Only now may a new resource register: a first list without its devices would fail pods that hold them.
  reconcile_plugins();
  watch_cdi_files();
  on_scan_();
}

void DeviceJob::reconcile_plugins() {
  for (const auto& [name, resource] : resources_) resource->plugin().reconcile();
  host::HostView view("/");
  for (const auto& [name, resource] : resources_) {
    for (const std::string_view file : {kubelet::kubelet_socket_name, kubelet::PluginSocket::lock_file_name,
                                        std::string_view(resource->config().socket)})
      view.find(join_path(directories_.plugins, file));
  }
  plugin_directory_.follow(view.trail());
}

void DeviceJob::watch_cdi_files() {
  host::HostView view("/");
  for (const auto& [name, resource] : resources_) {
    if (resource->config().cdi) view.find(join_path(directories_.cdi, kubelet::file_stem(name) + ".json"));
  }
  cdi_directory_.follow(view.trail());
}

std::vector<std::string> DeviceJob::reasons_not_ready(Time now) const {
  std::vector<std::string> reasons;
  if (scanner_.scans() == 0) reasons.emplace_back("the first scan of the host has not finished");
  if (scanner_.busy_for(now) > scan_stuck_after) reasons.emplace_back("a scan of the host is stuck on a file");
  for (const auto& [name, resource] : resources_) {
    const auto& plugin = std::as_const(*resource).plugin();
    if (!plugin.serving()) reasons.push_back(fmt::format("{} is not registered: {}", name, plugin.waiting_for()));
  }
  return reasons;
}

std::vector<api::ResourceReport> DeviceJob::report() const {
  std::vector<api::ResourceReport> reports;
  reports.reserve(resources_.size());
  for (const auto& [name, resource] : resources_) reports.push_back(resource->report());
  return reports;
}

void DeviceJob::write_metrics(Metrics& metrics) const {
  metrics.counter("nodesteward_device_scans_total", "Scans of the host for devices.", {},
                  static_cast<double>(scanner_.scans()));
  for (const auto& [name, resource] : resources_) resource->write_metrics(metrics);
}

}  // namespace nodesteward::devices
