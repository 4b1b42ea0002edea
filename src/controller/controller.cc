#include "controller/controller.h"

#include "admission/webhook.h"
#include "base/daemon.h"
#include "base/log.h"
#include "base/probes.h"
#include "base/version.h"
#include "cache/alluxio_controller.h"
#include "cache/set_controller.h"
#include "controller/pod_proxy.h"
#include "cordon/cordon_controller.h"
#include "cordon/environment_controller.h"
#include "network/class_controller.h"
#include "network/profile_controller.h"
#include "network/scale_down_controller.h"
#include "network/spider_controller.h"
#include "reclaim/withdrawal_controller.h"

namespace nodesteward::controller {
namespace {

struct ClaimControllers {
  ClaimControllers(kube::Runtime& runtime, const Options& options)
      : profiles(runtime, options.shared_namespaces, options.webhook.has_value()),
        spider_claims(runtime),
        classes(runtime),
        scale_down(runtime) {}

  network::ProfileController profiles;
  network::SpiderController spider_claims;
  network::ClassController classes;
  network::ScaleDownController scale_down;
};

struct CacheControllers {
  CacheControllers(kube::Runtime& runtime, const Options& options)
      : holdings(runtime.caches()), sets(runtime, holdings, options.prestop_image), alluxio(runtime, holdings) {}

  cache::Holdings holdings;
  cache::SetController sets;
  cache::AlluxioController alluxio;
};

struct CordonControllers {
  CordonControllers(kube::Runtime& runtime, const std::optional<api::CordonPolicy>& from_environment)
      : nodes(runtime, from_environment), environment(runtime, from_environment) {}

  cordon::CordonController nodes;
  cordon::EnvironmentController environment;
};

void count_agents(kube::Runtime& runtime, Metrics& metrics) {
  if (!runtime.caches().of<api::Node>().synced() || !runtime.caches().of<api::NodeReport>().synced()) return;
  auto reports = runtime.caches().all_of<api::NodeReport>();
  // That the agent of a node that is down says nothing is no news.
  std::erase_if(reports, [&](const auto& report) {
    const auto node = runtime.caches().of<api::Node>().find(report->meta.name);
    return !node || !node->ready;
  });
  const auto silent =
      std::ranges::count_if(reports, [now = wall_now()](const auto& report) { return report->is_silent(now); });
  for (const auto& [state, count] : {std::pair("ok", std::ssize(reports) - silent), {"silent", silent}})
    metrics.gauge("nodesteward_agents", "Agents of Ready nodes, by whether their NodeReport is recent.",
                  {{"state", state}}, static_cast<double>(count));
}

}  // namespace

void run(const Options& options) {
  prepare_daemon();
  log::info("nodesteward {} controls {}", version(), options.access.server.text());
  EventLoop loop;
  loop.handle_signals([] {});
  kube::Runtime runtime(loop, options.access, options.lease);
  // First, so that cordoning finds the caches of claims started.
  std::optional<ClaimControllers> claims;
  if (options.serves_claims) claims.emplace(runtime, options);
  std::optional<CordonControllers> cordons;
  if (options.cordons) cordons.emplace(runtime, options.environment_policy);
  reclaim::WithdrawalController withdrawals(runtime);
  std::optional<CacheControllers> caches;
  if (options.runs_caches) caches.emplace(runtime, options);
  std::optional<admission::Webhook> webhook;
  if (options.webhook) webhook.emplace(runtime, *options.webhook, options.webhook_listen, options.batch_priority_class);
  std::optional<PodProxy> pod_proxy;
  if (options.pod_proxy) {
    const Component::Scope scope(Component::named("pod-proxy"));
    pod_proxy.emplace(runtime, *options.pod_proxy, options.lease.in_namespace);
  }
  Probes probes(loop, options.listen,
                {[&] {
                   // Readiness only decides where the webhook's Service sends its calls, so no other job counts.
                   return webhook ? webhook->reasons_not_ready() : std::vector<std::string>();
                 },
                 [&](Metrics& metrics) {
                   metrics.gauge("nodesteward_build_info", "Always 1.", {{"version", version()}}, 1);
                   runtime.write_metrics(metrics);
                   if (runtime.leads()) count_agents(runtime, metrics);
                   if (webhook) webhook->write_metrics(metrics);
                 }});
  loop.run();
  // The API server goes on calling the webhook until it has heard that this pod is going.
  Timer last_calls(loop, [&] { loop.stop(); });
  if (webhook) last_calls.start(std::chrono::seconds(3));
  bool has_stopped = false;
  runtime.stop([&] {
    has_stopped = true;
    loop.stop();
  });
  while (!has_stopped || last_calls.running()) loop.run();
  log::info("stopped; cordons stay as they are");
}

}  // namespace nodesteward::controller
