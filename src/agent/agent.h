// The node daemon: puts the jobs, the config watcher and the HTTP endpoints on one event loop.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/config.h"
#include "base/clock.h"
#include "devices/directories.h"
#include "kube/rest_config.h"

namespace nodesteward::agent {

struct Options {
  std::vector<ConfigFile> files;
  Overrides overrides;
  std::string host_root;
  std::string node_name;
  // As this process sees them. By default they are found below the host root.
  std::optional<std::string> kubelet_directory;
  std::optional<std::string> cdi_directory;
  std::optional<std::string> device_info_directory;
  Duration health_interval;
  Duration rescan_interval;
  Duration report_interval;                     // From --full-report-interval.
  Duration heartbeat_interval;                  // From --report-interval, and never longer.
  std::optional<kube::KubeconfigFlags> access;  // Unset if the agent is not to use the API server.
  bool serves_claims = true;
  bool offers_devices = true;
  // As the host sees it, where that differs. The container runtime runs the library hook from there.
  std::optional<std::string> host_kubelet_directory{};
};

devices::Directories find_directories(const Options& options, const Config& config);

// Runs until SIGINT or SIGTERM. False if the config is invalid at the start.
bool run(const Options& options);

}  // namespace nodesteward::agent
