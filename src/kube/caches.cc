#include "kube/caches.h"

#include <fmt/core.h>

#include <algorithm>

namespace nodesteward::kube {

void Caches::start_for_snapshots() {
  of<api::Node>();
  of<api::Pod>();
  of<api::VolumeClaim>();
  of<api::Volume>();
  of<api::CsiNode>();
  of<api::CordonPolicy>();
  of<api::NodeReport>();
}

void Caches::start_for_claims() {
  of<api::ClaimProfile>();
  of<api::ResourceClaim>();
  of<api::ClaimTemplate>();
  of<api::SpiderClaimParameter>();
  of<api::NetworkAttachment>();
  of<api::SpiderMultusConfig>();
  of<api::IpPool>();
  of<api::Namespace>();
}

api::NetworkCatalog Caches::networks() {
  return {.attachments = all_of<api::NetworkAttachment>(),
          .spider_configs = all_of<api::SpiderMultusConfig>(),
          .pools = all_of<api::IpPool>(),
          .namespaces = all_of<api::Namespace>()};
}

api::Snapshot Caches::snapshot() {
  auto& claims = of<api::VolumeClaim>();
  const bool knows_storage = claims.synced() && of<api::Volume>().synced() && of<api::CsiNode>().synced();
  // Without all three a claim's pod could seem to fit where it does not. With no claims it is merely unknown.
  return {.nodes = of<api::Node>().all(),
          .pods = of<api::Pod>().all(),
          .claims = knows_storage ? claims.all() : api::Objects<api::VolumeClaim>(),
          .volumes = of<api::Volume>().all(),
          .csi_nodes = of<api::CsiNode>().all(),
          .policies = of<api::CordonPolicy>().all(),
          .reports = of<api::NodeReport>().all(),
          .metrics = std::nullopt,
          .has_all_claims = knows_storage,
          .profiles = all_of<api::ClaimProfile>(),
          .resource_claims = all_of<api::ResourceClaim>(),
          .templates = all_of<api::ClaimTemplate>()};
}

std::vector<const Reflector*> Caches::all() const {
  std::vector<const Reflector*> caches;
  caches.reserve(caches_.size());
  for (const auto& [name, cache] : caches_) caches.push_back(cache.get());
  return caches;
}

bool Caches::synced() const {
  return std::ranges::all_of(all(), [](const Reflector* cache) { return cache->synced() || cache->kind().optional; });
}
bool Caches::live() const {
  return std::ranges::all_of(all(), [](const Reflector* cache) { return cache->live() || cache->kind().optional; });
}

Result<api::Objects<api::NodeMetrics>> decode_node_metrics(const Response& response) {
  api::Objects<api::NodeMetrics> metrics;
  try {
    const Body body = response.body();
    for (api::Fields field(body.value()); field.next();) {
      try {
        if (field.is(0, "items"))
          metrics.push_back(std::make_shared<api::NodeMetrics>(api::NodeMetrics::decode(field)));
      } catch (const api::DecodeError&) {
        continue;
      }
    }
  } catch (const api::DecodeError& error) {
    return failure(fmt::format("the list is malformed: {}", error.what()));
  }
  return metrics;
}

Result<api::Snapshot> fetch_snapshot(const Access& access, bool needs_profiles, std::vector<std::string>& gaps) {
  EventLoop loop;
  Client client(loop, access);
  Caches caches(client, Follow::nothing, [&] { loop.stop(); });
  caches.start_for_snapshots();
  caches.start_for_claims();
  Caller caller(client);
  std::optional<Reply> metrics;
  caller.send({.path = api::NodeMetrics::kind.path(), .timeout = std::chrono::seconds(15)}, [&](const Reply& reply) {
    metrics = reply;
    loop.stop();
  });
  const auto has_ended = [](const Reflector* cache) { return cache->synced() || cache->problem(); };
  while (!metrics || !std::ranges::all_of(caches.all(), has_ended)) loop.run();

  const bool has_claims =
      std::ranges::any_of(caches.of<api::Pod>().all(), [](const auto& pod) { return !pod->claims.empty(); });
  for (const auto* cache : caches.all()) {
    if (cache->kind().optional && !has_claims && !needs_profiles) continue;
    const bool is_a_must = &cache->kind() == &api::Node::kind || &cache->kind() == &api::Pod::kind;
    if (const auto& problem = cache->problem(); is_a_must && problem && problem->status == 404)
      return failure(fmt::format("{} does not serve {}: is it a Kubernetes API server?", access.server.text(),
                                 cache->kind().plural));
    if (const auto& problem = cache->problem()) {
      auto message = fmt::format("cannot list {}: {}", cache->kind().plural, problem->message);
      if (is_a_must) return failure(std::move(message));
      gaps.push_back(std::move(message));
    }
  }
  auto snapshot = caches.snapshot();
  snapshot.networks = caches.networks();
  snapshot.spider_claims = caches.of<api::SpiderClaimParameter>().all();
  const Reply& reply = *metrics;
  auto decoded = reply ? decode_node_metrics(*reply) : failure(reply.error().message);
  if (decoded) {
    snapshot.metrics = std::move(*decoded);
  } else if (reply || reply.error().status != 404) {
    gaps.push_back("cannot read metrics.k8s.io: " + decoded.error().message);
  }
  return snapshot;
}

}  // namespace nodesteward::kube
