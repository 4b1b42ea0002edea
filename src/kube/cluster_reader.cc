#include "kube/cluster_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/cache_worker_set.h"
#include "api/installation.h"
#include "base/text.h"

namespace nodesteward::kube {

using namespace std::chrono_literals;

api::Gap gap_of(std::string_view action, const ApiError& error) {
  return {error.status == 403 ? api::Gap::Kind::forbidden : api::Gap::Kind::failed,
          fmt::format("cannot {}: {}", action, error.message)};
}

ClusterReader::ClusterReader(const Access& access, Follow follow)
    : client_(loop_, access), caches_(client_, follow, [this] { loop_.stop(); }) {}

void ClusterReader::wait(Duration time) {
  Timer end(loop_, [this] { loop_.stop(); });
  for (end.start(time); end.running();) loop_.run();
}

api::OwnNamespaces ClusterReader::own_namespaces() {
  api::OwnNamespaces own;
  for (const auto& binding : caches_.all_of<api::OurBinding>()) own.add(*binding);
  return own;
}

// Nothing if it is unknown whether a controller leads.
std::optional<api::Objects<api::ControllerLease>> ClusterReader::own_leases(std::vector<api::Gap>& gaps) {
  const auto* cache = caches_.find<api::ControllerLease>();
  if (cache == nullptr || !cache->live()) return std::nullopt;
  const auto own = own_namespaces();
  api::Objects<api::ControllerLease> leases;
  bool ours_leads = false;
  std::vector<std::string> held_elsewhere;
  for (const auto& lease : cache->all()) {
    const bool is_held = api::has_leader(*lease, wall_now());
    if (own.contains(lease->meta.in_namespace)) {
      leases.push_back(lease);
      ours_leads = ours_leads || is_held;
    } else if (is_held) {
      held_elsewhere.push_back(lease->meta.in_namespace);
    }
  }
  if (ours_leads || own.has_controller() || held_elsewhere.empty()) return leases;
  const auto doubt = fmt::format("it is unknown whether a controller leads: the Lease in {} may be a tenant's, and ",
                                 name_some(held_elsewhere));
  // It comes first, since `status` shows only a few.
  if (const auto& problem = caches_.of<api::OurBinding>().problem()) {
    gaps.insert(gaps.begin(), api::Gap{gap_of("", *problem).kind, doubt + "clusterrolebindings could not be listed"});
  } else {
    gaps.insert(gaps.begin(),
                api::Gap{api::Gap::Kind::unknown_leader, doubt + "no ClusterRoleBinding of ours names that namespace"});
  }
  return std::nullopt;
}

void ClusterReader::await_lists() {
  Progress progress;
  Timer tick(loop_, [this] { loop_.stop(); });
  for (;; loop_.run()) {
    auto waiting = caches_.all();
    std::erase_if(waiting, [](const Reflector* cache) { return cache->synced() || cache->problem(); });
    if (waiting.empty()) return;
    const auto* largest = std::ranges::max(waiting, {}, &Reflector::listed_so_far);
    progress.show(largest->listed_so_far() == 0
                      ? "Waiting for " + client_.access().server.text()
                      : fmt::format("Listing {}: {} so far", largest->kind().title(), largest->listed_so_far()));
    tick.start(200ms);
  }
}

Result<> ClusterReader::note_gaps(Scope scope, std::vector<api::Gap>& gaps) {
  const bool needs_optional =
      scope != Scope::placement ||
      std::ranges::any_of(caches_.all_of<api::Pod>(), [](const auto& pod) { return !pod->claims.empty(); });
  if (const auto& nodes = caches_.of<api::Node>(); nodes.synced() && nodes.problem() &&
                                                   nodes.problem().value_or(ApiError()).status != 403 &&
                                                   caches_.of<api::Pod>().synced()) {
    gaps.push_back({api::Gap::Kind::failed, "the API server does not answer, so this may be out of date: " +
                                                nodes.problem().value_or(ApiError()).message});
    return {};
  }
  std::vector<std::string> forbidden;
  for (const auto* cache : caches_.all()) {
    const auto& kind = cache->kind();
    const auto& problem = cache->problem();
    if (!problem || (kind.optional && !needs_optional)) continue;
    if (&kind == &api::WebhookConfig::kind && scope != Scope::everything) continue;
    const bool is_a_must = (&kind == &api::Node::kind || &kind == &api::Pod::kind) && !cache->synced();
    if (is_a_must && problem->status == 404)
      return failure(fmt::format("{} does not serve {}: is it a Kubernetes API server?", client_.access().server.text(),
                                 kind.plural));
    auto gap = gap_of(fmt::format("list {}", kind.plural), *problem);
    if (is_a_must) return failure(std::move(gap.message));
    if (scope == Scope::everything && problem->status == 403) {
      if (std::ranges::count(forbidden, kind.plural) == 0) forbidden.emplace_back(kind.plural);
    } else {
      gaps.push_back(std::move(gap));
    }
  }
  if (!forbidden.empty())
    gaps.push_back({api::Gap::Kind::forbidden,
                    "you may not list " + join(forbidden, ", ") + "; what depends on those is left out"});
  return {};
}

Result<api::Snapshot> ClusterReader::read(Scope scope, std::vector<api::Gap>& gaps) {
  caches_.start_for_snapshots();
  caches_.start_for_placement();
  caches_.start_for_claims();
  if (scope == Scope::everything) {
    caches_.of<api::CacheWorkerSet>();
    caches_.of<api::ControllerLease>();
    caches_.of<api::OurBinding>();
  }
  auto& webhooks = caches_.of<api::WebhookConfig>();
  await_lists();
  if (const auto usable = note_gaps(scope, gaps); !usable) return std::unexpected(usable.error());
  if (!metrics_ || Clock::now() - metrics_read_at_ > 30s) {
    metrics_ = call(client_, {.path = api::NodeMetrics::kind.path(), .timeout = 15s});
    metrics_read_at_ = Clock::now();
  }
  const Reply& reply = *metrics_;

  auto snapshot = caches_.snapshot();
  snapshot.networks = caches_.networks();
  snapshot.spider_claims = caches_.all_of<api::SpiderClaimParameter>();
  snapshot.worker_sets = caches_.all_of<api::CacheWorkerSet>();
  snapshot.webhooks = webhooks.all();
  snapshot.leases = own_leases(gaps);
  std::string skipped;
  auto decoded = reply ? decode_node_metrics(*reply, skipped) : failure(reply.error().message);
  if (decoded) {
    snapshot.metrics = std::move(*decoded);
    if (!skipped.empty()) gaps.push_back(gap_of("read a node's usage from metrics.k8s.io", {.message = skipped}));
  } else if (!reply && scope == Scope::everything && (reply.error().status == 403 || !caches_.of<api::Node>().live())) {
    // Without them a node's use shows as unknown, and agents report it anyway.
    return snapshot;
  } else if (reply || reply.error().status != 404) {
    gaps.push_back(gap_of("read metrics.k8s.io", reply ? ApiError{.message = decoded.error().message} : reply.error()));
  }
  return snapshot;
}

}  // namespace nodesteward::kube
