#include "controller/controller.h"

#include "alluxio/controller.h"
#include "base/daemon.h"
#include "base/log.h"
#include "base/version.h"
#include "cordon/cordon_controller.h"
#include "cordon/env_policy_controller.h"
#include "http/probes.h"
#include "job/job.h"
#include "network/controller/device_class_controller.h"
#include "network/controller/profile_controller.h"
#include "network/controller/scale_down_controller.h"
#include "network/controller/spider_claim_parameter_controller.h"
#include "power/power_controller.h"
#include "reclaim/controller/fallback_controller.h"
#include "reclaim/controller/stale_capacity_controller.h"
#include "snapshot/heartbeats.h"
#include "webhook/server.h"
#include "workerset/set_controller.h"

namespace nodesteward::controller {
namespace {

// Every controller is added here.
void add_controllers(kube::Manager& manager, apply::OwnedObjectCache& owned_objects, const Options& options) {
  // These come first, because cordoning uses the informers for claims only if they have been started.
  if (options.serves_claims) {
    manager.add<network::ProfileController>(options.shared_namespaces, options.webhook.has_value());
    manager.add<network::SpiderClaimParameterController>();
    manager.add<network::DeviceClassController>();
    manager.add<network::ScaleDownController>();
  }
  if (options.cordons) {
    auto& cordons = manager.add<cordon::CordonController>(options.environment_policy);
    if (options.powers) manager.add<power::PowerController>(cordons, options.lease.in_namespace);
    manager.add<cordon::EnvPolicyController>(options.environment_policy);
  }
  manager.add<reclaim::StaleCapacityController>();
  if (options.batch_fallbacks)
    manager.add<reclaim::FallbackController>(options.lease.in_namespace, *options.batch_fallbacks);
  if (options.runs_caches) {
    manager.add<workerset::SetController>(owned_objects, options.prestop_image);
    manager.add<alluxio::AlluxioController>(owned_objects);
  }
}

void count_agents(kube::Manager& manager, Metrics& metrics) {
  if (!manager.informers().of<api::Node>().synced() || !manager.informers().of<api::NodeReport>().synced()) return;
  auto reports = manager.informers().all_of<api::NodeReport>();
  // The agent of a node that is down is expected to be silent.
  std::erase_if(reports, [&](const auto& report) {
    const auto node = manager.informers().of<api::Node>().find(report->meta.name);
    return !node || !node->ready || power_state_of(*node) != api::PowerState::on;
  });
  const auto silent =
      std::ranges::count_if(reports, [now = wall_now()](const auto& report) { return report->is_silent(now); });
  for (const auto& [state, count] : {std::pair("ok", std::ssize(reports) - silent), {"silent", silent}})
    metrics.gauge("nodesteward_agents", "Agents of Ready nodes, by whether their last heartbeat is recent.",
                  {{"state", state}}, static_cast<double>(count));
}

}  // namespace

void run(const Options& options) {
  prepare_daemon();
  log::info("nodesteward {} controller starts, with the API server {}", version(), options.access.server.text());
  EventLoop loop;
  loop.handle_signals([] {});
  std::optional<apply::OwnedObjectCache> owned_objects;  // It outlives the controllers.
  JobList jobs;
  auto& manager = jobs.add<kube::Manager>("general", loop, options.access, options.lease);
  snapshot::follow_heartbeats(manager.informers());
  add_controllers(manager, owned_objects.emplace(manager.informers()), options);
  if (options.webhook) {
    auto& server = jobs.add<webhook::Server>("webhook", manager, *options.webhook, options.webhook_listen,
                                             options.batch_priority_class);
    if (options.batch_fallbacks)
      server.use_fallbacks(manager.client(), options.lease.in_namespace, *options.batch_fallbacks);
  }
  if (options.pod_proxy)
    jobs.add<pod_proxy::Server>("pod-proxy", manager, *options.pod_proxy, options.lease.in_namespace);
  // Readiness only decides where the webhook's Service sends requests, so no other job may report a reason.
  Probes probes(loop, options.listen,
                {[&] { return jobs.reasons_not_ready(); },
                 [&](Metrics& metrics) {
                   metrics.gauge("nodesteward_build_info", "Always 1.", {{"version", version()}}, 1);
                   jobs.write_metrics(metrics);
                   if (manager.is_leader()) count_agents(manager, metrics);
                 }});
  loop.run();
  // The API server keeps calling the webhook until it has seen that this pod is terminating.
  Timer last_calls(loop, [&] { loop.stop(); });
  if (options.webhook) last_calls.start(std::chrono::seconds(3));
  bool has_stopped = false;
  manager.stop([&] {
    has_stopped = true;
    loop.stop();
  });
  while (!has_stopped || last_calls.running()) loop.run();
  log::info("stopped; cordoned nodes stay cordoned");
}

}  // namespace nodesteward::controller
