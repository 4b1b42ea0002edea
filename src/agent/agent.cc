#include "agent/agent.h"

#include <malloc.h>

#include <csignal>
#include <utility>

#include "agent/config_watcher.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/version.h"
#include "devices/device_job.h"

namespace nodesteward::agent {
namespace {

using namespace std::chrono_literals;

constexpr Duration listen_retry_delay = 1s;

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
        devices_(loop_, hub_, find_directories(options, config), {options.health_interval, options.rescan_interval}),
        config_watcher_(loop_, options.files, options.overrides, config, options.rescan_interval,
                        [this](Config changed) { configure(std::move(changed)); }),
        http_(loop_, [this](std::string_view path) { return answer(path); }),
        listen_retry_(loop_, [this] { listen(); }) {
    loop_.handle_signals([this] {
      config_watcher_.check();
      devices_.refresh();
    });
    configure(std::move(config));
    listen();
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

  // A busy port must not stop devices from being served, nor make a second copy exit rather than wait.
  void listen() {
    if (!listen_) return;
    const auto address = http_.listen(*listen_);
    if (address) {
      log::info("serving /healthz, /readyz and /metrics on {}", *address);
      return;
    }
    if (!std::exchange(listen_failed_, true))
      log::warn("cannot {}; will keep trying (see --listen)", address.error().message);
    listen_retry_.start(listen_retry_delay);
  }

  HttpResponse answer(std::string_view path) const {
    // An answer at all shows that the loop runs. /health is generic-device-plugin's name for it.
    if (path == "/healthz" || path == "/health") return {.body = "ok\n"};
    if (path == "/readyz") {
      const auto reasons = devices_.reasons_not_ready(Clock::now());
      if (reasons.empty()) return {.body = "ok\n"};
      return {.status = 503, .body = join(reasons, "\n") + "\n"};
    }
    if (path == "/metrics") return {.body = metrics_text(), .content_type = std::string(Metrics::content_type)};
    return {.status = 404, .body = "try /healthz, /readyz or /metrics\n"};
  }

  std::string metrics_text() const {
    Metrics metrics;
    metrics.gauge("nodesteward_build_info", "Always 1.", {{"version", version()}, {"node", node_name_}}, 1);
    metrics.add_process_usage();
    config_watcher_.write_metrics(metrics);
    devices_.write_metrics(metrics);
    return metrics.text();
  }

  std::string node_name_;
  std::optional<ListenAddress> listen_;
  std::optional<std::string> plugin_directory_;
  bool listen_failed_ = false;
  EventLoop loop_;
  kubelet::GrpcHub hub_;
  devices::DeviceJob devices_;
  ConfigWatcher config_watcher_;
  HttpServer http_;
  Timer listen_retry_;
};

}  // namespace

bool run(const Options& options) {
  // Our threads rarely allocate at once, and each further arena would hold memory of its own.
  ::mallopt(M_ARENA_MAX, 1);
  // A log reader that goes away must not take the devices with it.
  std::signal(SIGPIPE, SIG_IGN);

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
