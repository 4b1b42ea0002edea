#include "agent/agent.h"

#include "agent/config_watcher.h"
#include "agent/node_reporter.h"
#include "base/daemon.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/probes.h"
#include "base/text.h"
#include "base/version.h"
#include "devices/device_job.h"

namespace nodesteward::agent {
namespace {

devices::Directories find_directories(const Options& options, const Config& config) {
  host::HostView host(options.host_root);
  std::string plugins = host.locate("/var/lib/kubelet/device-plugins");
  if (config.plugin_directory) plugins = *config.plugin_directory;
  if (options.kubelet_directory) plugins = join_path(*options.kubelet_directory, "device-plugins");
  return {.host_root = options.host_root,
          .plugins = absolute_path(plugins),
          .cdi = absolute_path(options.cdi_directory.value_or(host.locate(kubelet::default_cdi_directory)))};
}

class Agent : Pinned {
 public:
  Agent(const Options& options, Config config)
      : node_name_(options.node_name),
        listen_(config.listen),
        plugin_directory_(config.plugin_directory),
        hub_(loop_),
        devices_(loop_, hub_, find_directories(options, config), {options.health_interval, options.rescan_interval},
                 [this] {
                   if (reporter_) reporter_->check_for_changes();
                 }),
        config_watcher_(loop_, options.files, options.overrides, config, options.rescan_interval,
                        [this](Config changed) { configure(std::move(changed)); }),
        probes_(loop_, listen_,
                {[this] { return devices_.reasons_not_ready(Clock::now()); },
                 [this](Metrics& metrics) { write_metrics(metrics); }}) {
    loop_.handle_signals([this] {
      config_watcher_.check();
      devices_.refresh();
    });
    configure(std::move(config));
    if (options.access) start_reporting(options, *options.access);
  }

  void run() { loop_.run(); }

 private:
  void configure(Config config) {
    log::set_level(config.log_level);
    if (config.listen != listen_ || config.plugin_directory != plugin_directory_)
      log::warn("a new listen or plugin-directory takes effect when the agent restarts");
    if (config.resources.empty()) log::info("no resources are configured, so none are offered");
    devices_.configure(std::move(config.resources));
  }

  // Whatever is wrong with the way to the API server, devices are served.
  void start_reporting(const Options& options, const kube::AccessFlags& flags) {
    auto found = kube::find_optional_access(flags);
    if (!found) log::error("no NodeReport will be written: {}", found.error().message);
    auto access = found.value_or(std::nullopt);
    if (!access) return;
    reporter_.emplace(loop_,
                      NodeReporter::Options{std::move(*access), node_name_, options.host_root, options.report_interval},
                      [this](api::NodeStatusReport& report) {
                        report.devices = devices_.report();
                        report.not_ready = join(devices_.reasons_not_ready(Clock::now()), "; ");
                      });
  }

  void write_metrics(Metrics& metrics) const {
    metrics.gauge("nodesteward_build_info", "Always 1.", {{"version", version()}, {"node", node_name_}}, 1);
    config_watcher_.write_metrics(metrics);
    devices_.write_metrics(metrics);
    if (reporter_) reporter_->write_metrics(metrics);
  }

  std::string node_name_;
  std::optional<ListenAddress> listen_;
  std::optional<std::string> plugin_directory_;
  EventLoop loop_;
  kubelet::GrpcHub hub_;
  devices::DeviceJob devices_;
  ConfigWatcher config_watcher_;
  Probes probes_;
  std::optional<NodeReporter> reporter_;
};

}  // namespace

bool run(const Options& options) {
  prepare_daemon();
  Diagnostics diagnostics;
  auto config = parse_config(options.files, options.overrides, diagnostics);
  if (config) log::set_level(config->log_level);
  log_diagnostics(diagnostics);
  if (!config) return false;

  log::info("nodesteward {} starts on {}", version(), options.node_name);
  Agent(options, std::move(*config)).run();
  log::info("stopped; running pods keep their devices");
  return true;
}

}  // namespace nodesteward::agent
