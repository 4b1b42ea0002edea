#include "snapshot/cluster_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/nodesteward/cache_worker_set.h"
#include "base/text.h"
#include "snapshot/from_informers.h"
#include "snapshot/heartbeats.h"

namespace nodesteward::snapshot {

using namespace std::chrono_literals;

ReadFailure read_failure_of(std::string_view action, const kube::ApiError& error) {
  return {error.status == 403 ? ReadFailure::Kind::forbidden : ReadFailure::Kind::failed,
          fmt::format("cannot {}: {}", action, error.message)};
}

ClusterReader::ClusterReader(const kube::RestConfig& config, kube::WatchMode mode)
    : client_(loop_, config), informers_(client_, mode, [this] { loop_.stop(); }) {}

void ClusterReader::wait(Duration time) {
  Timer end(loop_, [this] { loop_.stop(); });
  for (end.start(time); end.running();) loop_.run();
}

api::DaemonNamespaces ClusterReader::daemon_namespaces() {
  api::DaemonNamespaces own;
  for (const auto& binding : informers_.all_of<api::DaemonBinding>()) own.add(*binding);
  return own;
}

// Any tenant can create a Lease with the controller's name, so only those in the daemons' namespaces count.
void ClusterReader::add_leases(Snapshot& snapshot) {
  const auto* informer = informers_.find<api::ControllerLease>();
  if (informer == nullptr || !informer->live()) return;
  const auto own = daemon_namespaces();
  api::Objects<api::ControllerLease> leases;
  bool has_own_leader = false;
  std::vector<std::string> held_elsewhere;
  for (const auto& lease : informer->all()) {
    const bool is_held = api::has_leader(*lease, wall_now());
    if (own.contains(lease->meta.in_namespace)) {
      leases.push_back(lease);
      has_own_leader |= is_held;
    } else if (is_held) {
      held_elsewhere.push_back(lease->meta.in_namespace);
    }
  }
  if (has_own_leader || own.has_controller() || held_elsewhere.empty()) {
    snapshot.leases = std::move(leases);
    return;
  }
  const auto& problem = informers_.of<api::DaemonBinding>().problem();
  // First, because `status` shows only a few.
  snapshot.read_failures.insert(
      snapshot.read_failures.begin(),
      {problem ? read_failure_of("", *problem).kind : ReadFailure::Kind::unknown_leader,
       fmt::format("cannot tell whether the controller has a leader: the Lease in {} may be a tenant's, and {}",
                   name_some(held_elsewhere),
                   problem ? "clusterrolebindings could not be listed"
                           : "no ClusterRoleBinding of nodesteward names that namespace")});
}

void ClusterReader::await_lists() {
  Progress progress;
  Timer tick(loop_, [this] { loop_.stop(); });
  for (;; loop_.run()) {
    auto waiting = informers_.all();
    std::erase_if(waiting, [](const auto* informer) { return informer->synced() || informer->problem(); });
    if (waiting.empty()) return;
    const auto* largest = std::ranges::max(waiting, {}, &kube::Reflector::listed_so_far);
    progress.show(largest->listed_so_far() == 0
                      ? "Waiting for " + client_.access().server.text()
                      : fmt::format("Listing {}: {} so far", largest->kind().title(), largest->listed_so_far()));
    tick.start(200ms);
  }
}

Result<std::vector<ReadFailure>> ClusterReader::list_failures(Scope scope) {
  std::vector<ReadFailure> failures;
  const auto& nodes = informers_.of<api::Node>();
  if (const auto& problem = nodes.problem();
      problem && problem->status != 403 && nodes.synced() && informers_.of<api::Pod>().synced()) {
    failures.push_back({.message = "the API server does not answer, so this may be out of date: " + problem->message});
    return failures;
  }
  const bool needs_optional =
      scope != Scope::placement ||
      std::ranges::any_of(informers_.all_of<api::Pod>(), [](const auto& pod) { return !pod->claims.empty(); });
  std::vector<std::string> forbidden;
  for (const auto* informer : informers_.all()) {
    const auto& kind = informer->kind();
    const auto& problem = informer->problem();
    if (!problem || (kind.optional && !needs_optional)) continue;
    if (&kind == &api::WebhookConfig::kind && scope != Scope::everything) continue;
    auto failed = read_failure_of(fmt::format("list {}", kind.plural), *problem);
    if ((&kind == &api::Node::kind || &kind == &api::Pod::kind) && !informer->synced()) {
      if (problem->status != 404) return failure(failed.message);
      return failure(fmt::format("{} does not serve {}: is it a Kubernetes API server?", client_.access().server.text(),
                                 kind.plural));
    }
    if (scope != Scope::everything || problem->status != 403) {
      failures.push_back(std::move(failed));
    } else if (!contains(forbidden, kind.plural)) {
      forbidden.emplace_back(kind.plural);
    }
  }
  if (!forbidden.empty())
    failures.push_back({ReadFailure::Kind::forbidden,
                        "you may not list " + join(forbidden, ", ") + "; results that need those objects are omitted"});
  return failures;
}

Result<Snapshot> ClusterReader::read_one_node(const std::string& name) {
  informers_.start_selected<api::Node>("metadata.name=" + name);
  informers_.start_selected<api::NodeReport>("metadata.name=" + name);
  informers_.start_selected<api::NodeHeartbeat>("metadata.name=" + name);
  informers_.start_selected<api::Pod>(fmt::format("{},spec.nodeName={}", api::Pod::kind.field_selector, name));
  const auto nominated =
      fmt::format("{},spec.nodeName=,status.nominatedNodeName={}", api::Pod::kind.field_selector, name);
  const kube::Informer<api::Pod> nominees(
      client_, kube::WatchMode::nothing, [this] { loop_.stop(); }, nominated);
  auto snapshot = read(Scope::placement);
  informers_.stop<api::Node, api::NodeReport, api::NodeHeartbeat, api::Pod>();
  if (!snapshot) return snapshot;
  while (!nominees.synced() && !nominees.problem()) loop_.run();
  if (const auto& problem = nominees.problem()) return failure(read_failure_of("list pods", *problem).message);
  append(snapshot->pods, nominees.all());
  // A pod that was bound between the two lists is in both.
  const auto key_of = [](const auto& pod) { return pod->meta.key(); };
  std::ranges::stable_sort(snapshot->pods, {}, key_of);
  snapshot->pods.erase(std::ranges::unique(snapshot->pods, {}, key_of).begin(), snapshot->pods.end());
  return snapshot;
}

bool ClusterReader::is_known_to_have_ended(const std::string& in_namespace, const std::string& pod) {
  const auto found = kube::decode_reply<api::Pod>(
      kube::call(client_, {.path = api::Pod::kind.path(pod, in_namespace), .timeout = 1s}));
  return found ? found->finished : found.error().status == 404;
}

Result<Snapshot> ClusterReader::read(Scope scope) {
  start_core_informers(informers_);
  follow_heartbeats(informers_);
  start_scheduling_informers(informers_);
  start_claim_informers(informers_);
  informers_.start<api::PowerPolicy>();
  if (scope == Scope::everything) informers_.start<api::CacheWorkerSet, api::ControllerLease, api::DaemonBinding>();
  auto& webhooks = informers_.of<api::WebhookConfig>();
  await_lists();
  auto failures = list_failures(scope);
  if (!failures) return std::unexpected(failures.error());
  if (!metrics_ || Clock::now() - metrics_read_at_ > 30s) {
    metrics_ = kube::call(client_, {.path = api::NodeMetrics::kind.path(), .timeout = 15s});
    metrics_read_at_ = Clock::now();
  }
  const kube::Reply& reply = *metrics_;

  auto snapshot = take(informers_);
  snapshot.networks = network_catalog(informers_);
  snapshot.spider_claims = informers_.all_of<api::SpiderClaimParameter>();
  snapshot.worker_sets = informers_.all_of<api::CacheWorkerSet>();
  snapshot.webhooks = webhooks.all();
  auto& failed = snapshot.read_failures = std::move(*failures);
  add_leases(snapshot);
  if (!reply) {
    // `status` and `doctor` do without metrics, since agents report usage too.
    const auto status = reply.error().status;
    const bool is_excused = scope == Scope::everything && (status == 403 || !informers_.of<api::Node>().live());
    if (status != 404 && !is_excused) failed.push_back(read_failure_of("read metrics.k8s.io", reply.error()));
  } else if (std::string skipped; auto decoded = decode_node_metrics(*reply, skipped)) {
    snapshot.metrics = std::move(*decoded);
    if (!skipped.empty()) failed.push_back({.message = "cannot read a node's usage from metrics.k8s.io: " + skipped});
  } else {
    failed.push_back({.message = "cannot read metrics.k8s.io: " + decoded.error().message});
  }
  return snapshot;
}

}  // namespace nodesteward::snapshot
