#include "agent/agent.h"

#include <map>
#include <utility>

#include "agent/cleanup_watcher.h"
#include "agent/config_watcher.h"
#include "agent/node_cleanup.h"
#include "agent/node_reporter.h"
#include "api/nodesteward/cleanup_protocol.h"
#include "base/daemon.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/version.h"
#include "devices/device_job.h"
#include "dra/driver.h"
#include "host/node_config_probe.h"
#include "http/probes.h"
#include "job/job.h"
#include "reclaim/node/reclaim_job.h"

namespace nodesteward::agent {
namespace {

constexpr std::chrono::seconds configure_again_after{5};

// Null without an API server. The device plugins are served even if its config is wrong.
std::unique_ptr<kube::Client> make_client(EventLoop& loop, const Options& options) {
  if (!options.access) return nullptr;
  auto found = kube::load_optional_rest_config(*options.access);
  if (!found)
    log::error("cannot connect to the API server, so NodeReports and ResourceClaims are disabled: {}",
               found.error().message);
  auto access = found.value_or(std::nullopt);
  if (!access) return nullptr;
  access->offers_http2 = true;
  auto client = std::make_unique<kube::Client>(loop, std::move(*access));
  client->use_pod_proxy();
  return client;
}

class Agent : NonMovable {
 public:
  Agent(const Options& options, Config config)
      : options_(options),
        listen_(config.listen),
        plugin_directory_(config.plugin_directory),
        grpc_(loop_),
        client_(make_client(loop_, options)),
        own_node_(client_ ? std::make_unique<kube::NodeWatch>(*client_, options.node_name) : nullptr),
        config_watcher_(loop_, options.files, options.overrides, config, options.rescan_interval,
                        [this](Config changed) { configure(std::move(changed)); }),
        probes_(loop_, listen_,
                {[this] { return reasons_not_ready(); }, [this](Metrics& metrics) { write_metrics(metrics); }}),
        stop_(loop_,
              [this] {
                is_cleaned_up_ = true;
                loop_.stop();
              }),
        configure_again_(loop_, [this] { configure_jobs(); }) {
    add_jobs(find_directories(options, config));
    loop_.handle_signals([this] {
      config_watcher_.check();
      jobs_.for_each(&Job::refresh);
    });
    configure(std::move(config));
    if (!client_) return;
    const Component::Scope scope(Component::named("node-report"));
    reporter_.emplace(
        *client_, *own_node_,
        NodeReporter::Options{options.node_name, options.host_root, options.report_interval, options.heartbeat_interval,
                              [this](const api::HostInfo& host) { dra_->set_host_info(host); }},
        [this](api::NodeStatusReport& report) { fill_in(report); });
    cleanup_.emplace(loop_, *own_node_, [this] { on_cleanup_request(); });
  }

  // Returns the client's config if `cleanup` stopped the agent, and nothing if a signal did.
  std::optional<kube::RestConfig> run() {
    loop_.run();
    return is_cleaned_up_ ? std::optional(client_->access()) : std::nullopt;
  }

 private:
  // Every job of the agent is added here.
  void add_jobs(const devices::Directories& directories) {
    const auto& node = options_.node_name;
    const auto& root = options_.host_root;
    const Callback on_change = [this] { on_job_changed(); };
    const auto tell_dra = [this](auto method) {
      return [this, method] { Component::named("dra").run([&] { (dra_->*method)(); }); };
    };
    auto& devices = add<devices::DeviceJob>("devices", &Config::resources, loop_, grpc_, directories,
                                            devices::ScanIntervals{options_.health_interval, options_.rescan_interval},
                                            tell_dra(&dra::Driver::on_devices_scanned));
    // What the network job finds is only of use to the API server.
    auto* network = client_
                        ? &add<network::NetworkJob>("network", &Config::network, loop_, root, options_.rescan_interval,
                                                    tell_dra(&dra::Driver::on_network_scanned))
                        : nullptr;
    dra_ = &jobs_.add<dra::Driver>("dra", loop_, grpc_, devices,
                                   dra::Driver::Options{node, directories.kubelet, directories.cdi,
                                                        options_.serves_claims ? client_.get() : nullptr, network, root,
                                                        options_.host_kubelet_directory, own_node_.get()},
                                   on_change);
    add<reclaim::ReclaimJob>(
        "reclaim", &Config::reclaim, loop_, client_.get(),
        reclaim::Options{node, root, directories.kubelet, options_.heartbeat_interval, own_node_.get()}, on_change);
  }

  // Adds a job whose configure() takes that section of the config.
  template <class T, class Section, class... Arguments>
  T& add(std::string_view name, Section Config::*section, Arguments&&... arguments) {
    T& job = jobs_.add<T>(name, std::forward<Arguments>(arguments)...);
    configurers_[&job] = [this, &job, section] { job.configure(config_.*section); };
    return job;
  }

  // A job that throws is configured again later, and the others are configured now.
  void configure_jobs() {
    if (is_cleaning_up_) return;
    const bool succeeded = jobs_.for_each([this](Job& job) {
      if (configurers_.contains(&job)) configurers_[&job]();
      job.set_cleanup_pending(is_cleanup_pending());
    });
    if (!succeeded) configure_again_.start(configure_again_after);
  }

  void configure(Config config) {
    if (is_cleaning_up_) return;
    if (!options_.offers_devices && !config.resources.empty()) {
      log::warn("the config's devices are not advertised, because of --no-devices");
      config.resources.clear();
    }
    log::set_level(config.log_level);
    if (config.listen != listen_ || config.plugin_directory != plugin_directory_)
      log::warn("a change of listen or plugin-directory takes effect only when the agent restarts");
    if (config.resources.empty() && !config.reclaim.enabled)
      log::info("no resources are configured, so none are advertised");
    config_ = std::move(config);
    configure_jobs();
  }

  bool is_cleanup_pending() const { return cleanup_ && cleanup_->request() != CleanupWatcher::Request::none; }

  void on_cleanup_request() {
    if (is_cleaning_up_) return;
    if (!jobs_.for_each([this](Job& job) { job.set_cleanup_pending(is_cleanup_pending()); }))
      configure_again_.start(configure_again_after);
    if (reporter_) reporter_->report_soon();
    clean_up_if_requested();
  }

  void clean_up_if_requested() {
    if (!is_cleaning_up_) {
      if (!cleanup_ || cleanup_->request() != CleanupWatcher::Request::remove) return;
      std::string blocker;
      const bool all_answered = jobs_.for_each([&](const Job& job) {
        if (blocker.empty()) blocker = job.cleanup_blocker();
      });
      if (last_blocker_.has_changed(blocker)) log::warn("cleanup is postponed: {}", blocker);
      if (!all_answered || !blocker.empty()) return;
      is_cleaning_up_ = true;
    }
    bool is_done = true;
    if (!jobs_.for_each([&](Job& job) { is_done &= job.clean_up(); })) return;
    // The kubelet gets a moment to read that the devices were removed.
    if (is_done && !stop_.running()) stop_.start(std::chrono::milliseconds(200));
  }

  void on_job_changed() {
    if (reporter_) reporter_->check_for_changes();
    clean_up_if_requested();
  }

  std::vector<std::string> reasons_not_ready() const {
    auto reasons = jobs_.reasons_not_ready();
    std::ranges::move(Component::recent_errors(Clock::now()), std::back_inserter(reasons));
    return reasons;
  }

  void fill_in(api::NodeStatusReport& report) const {
    jobs_.for_each([&](const Job& job) { job.add_to_report(report); });
    report.not_ready = join(reasons_not_ready(), "; ");
    if (is_cleanup_pending()) report.cleanup = api::closed_status;
  }

  void write_metrics(Metrics& metrics) const {
    metrics.gauge("nodesteward_build_info", "Always 1.", {{"version", version()}, {"node", options_.node_name}}, 1);
    config_watcher_.write_metrics(metrics);
    jobs_.write_metrics(metrics);
    if (reporter_) reporter_->write_metrics(metrics);
    if (client_) client_->write_metrics(metrics);
  }

  const Options& options_;
  Config config_;
  std::optional<ListenAddress> listen_;
  std::optional<std::string> plugin_directory_;
  bool is_cleaning_up_ = false;
  bool is_cleaned_up_ = false;
  log::LastError last_blocker_;
  EventLoop loop_;
  kubelet::GrpcTransport grpc_;
  std::unique_ptr<kube::Client> client_;
  std::unique_ptr<kube::NodeWatch> own_node_;
  JobList jobs_;
  std::map<const Job*, Callback> configurers_;
  dra::Driver* dra_ = nullptr;
  ConfigWatcher config_watcher_;
  Probes probes_;
  Timer stop_;
  Timer configure_again_;
  std::optional<NodeReporter> reporter_;
  std::optional<CleanupWatcher> cleanup_;
};

}  // namespace

devices::Directories find_directories(const Options& options, const Config& config) {
  host::HostFs host(options.host_root);
  std::string plugins = host.locate("/var/lib/kubelet/device-plugins");
  if (config.plugin_directory) plugins = *config.plugin_directory;
  // --plugin-directory overrides --kubelet-directory, which overrides a file or a variable.
  const auto& given = options.overrides.plugin_directory;
  if (options.kubelet_directory && !(given && given->source.starts_with("--")))
    plugins = join_path(*options.kubelet_directory, "device-plugins");
  return {.host_root = options.host_root,
          .plugins = absolute_path(plugins),
          .cdi = absolute_path(options.cdi_directory.value_or(host.locate(kubelet::default_cdi_directory))),
          .device_info = absolute_path(
              options.device_info_directory.value_or(host.locate(devices::default_device_info_directory))),
          .kubelet = absolute_path(options.kubelet_directory.value_or(host.locate(host::usual_kubelet_directory)))};
}

bool run(const Options& options) {
  prepare_daemon();
  Diagnostics diagnostics;
  auto config = parse_config(options.files, options.overrides, diagnostics);
  if (config) log::set_level(config->log_level);
  log_diagnostics(diagnostics);
  if (!config) return false;

  log::info("nodesteward {} starts on {}", version(), options.node_name);
  const auto directories = find_directories(options, *config);
  const auto listen = config->listen;
  const auto access = Agent(options, std::move(*config)).run();
  if (access) remove_files_and_idle(directories, *access, options.node_name, listen);
  log::info("stopped; running pods keep their devices");
  return true;
}

}  // namespace nodesteward::agent
