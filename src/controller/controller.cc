#include "controller/controller.h"

#include "base/daemon.h"
#include "base/log.h"
#include "base/probes.h"
#include "base/version.h"
#include "cache/alluxio_controller.h"
#include "cache/set_controller.h"
#include "cordon/cordon_controller.h"
#include "cordon/environment_controller.h"
#include "network/class_controller.h"
#include "network/profile_controller.h"
#include "network/spider_controller.h"
#include "reclaim/withdrawal_controller.h"

namespace nodesteward::controller {
namespace {

struct ClaimControllers {
  ClaimControllers(kube::Runtime& runtime, const std::vector<std::string>& shared_namespaces)
      : profiles(runtime, shared_namespaces), spider_claims(runtime), classes(runtime) {}

  network::ProfileController profiles;
  network::SpiderController spider_claims;
  network::ClassController classes;
};

struct CacheControllers {
  explicit CacheControllers(kube::Runtime& runtime)
      : holdings(runtime.caches()), sets(runtime, holdings), alluxio(runtime, holdings) {}

  cache::Holdings holdings;
  cache::SetController sets;
  cache::AlluxioController alluxio;
};

}  // namespace

void run(const Options& options) {
  prepare_daemon();
  log::info("nodesteward {} controls {}", version(), options.access.server.text());
  EventLoop loop;
  loop.handle_signals([] {});
  kube::Runtime runtime(loop, options.access, options.lease);
  // First, so that cordoning finds the caches of claims started.
  std::optional<ClaimControllers> claims;
  if (options.serves_claims) claims.emplace(runtime, options.shared_namespaces);
  cordon::CordonController cordons(runtime, options.environment_policy);
  cordon::EnvironmentController environment(runtime, options.environment_policy);
  reclaim::WithdrawalController withdrawals(runtime);
  std::optional<CacheControllers> caches;
  if (options.runs_caches) caches.emplace(runtime);
  Probes probes(loop, options.listen,
                {[&] { return runtime.reasons_not_ready(); },
                 [&](Metrics& metrics) {
                   metrics.gauge("nodesteward_build_info", "Always 1.", {{"version", version()}}, 1);
                   runtime.write_metrics(metrics);
                 }});
  loop.run();
  runtime.stop([&] { loop.stop(); });
  loop.run();
  log::info("stopped; cordons stay as they are");
}

}  // namespace nodesteward::controller
