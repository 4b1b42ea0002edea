#include "kube/caches.h"

#include <fmt/core.h>

#include <algorithm>

namespace nodesteward::kube {

Caches::Group Caches::start_for_snapshots() {
  return start<api::Node, api::Pod, api::VolumeClaim, api::Volume, api::CsiNode, api::CordonPolicy, api::NodeReport>();
}

Caches::Group Caches::start_for_placement() {
  return start<api::DisruptionBudget, api::StorageClass, api::CsiDriver, api::DeviceClass, api::VendorSlice,
               api::DeviceTaintRule, api::BetaDeviceTaintRule, api::AlphaDeviceTaintRule>();
}

Caches::Group Caches::start_for_claims() {
  return start<api::ClaimProfile, api::ResourceClaim, api::ClaimTemplate, api::SpiderClaimParameter,
               api::NetworkAttachment, api::SpiderMultusConfig, api::IpPool, api::Namespace>();
}

api::NetworkCatalog Caches::networks() {
  return {.attachments = all_of<api::NetworkAttachment>(),
          .spider_configs = all_of<api::SpiderMultusConfig>(),
          .pools = all_of<api::IpPool>(),
          .namespaces = all_of<api::Namespace>()};
}

api::Snapshot Caches::snapshot() {
  const auto is_listed = [](const Reflector* cache) {
    return cache != nullptr && cache->synced() && cache->why_unreadable().empty();
  };
  const bool knows_storage =
      is_listed(find<api::VolumeClaim>()) && is_listed(find<api::Volume>()) && is_listed(find<api::CsiNode>());
  auto taint_rules = all_of<api::DeviceTaintRule>();
  std::ranges::copy(all_of<api::BetaDeviceTaintRule>(), std::back_inserter(taint_rules));
  std::ranges::copy(all_of<api::AlphaDeviceTaintRule>(), std::back_inserter(taint_rules));
  std::vector<std::string_view> unread;
  for (const auto* cache : all()) {
    if (!cache->synced() || cache->problem()) unread.push_back(cache->kind().title());
  }
  // Without all three a claim's pod could seem to fit where it does not. With no claims it is merely unknown.
  return {.nodes = all_of<api::Node>(),
          .pods = all_of<api::Pod>(),
          .claims = knows_storage ? all_of<api::VolumeClaim>() : api::Objects<api::VolumeClaim>(),
          .volumes = all_of<api::Volume>(),
          .csi_nodes = all_of<api::CsiNode>(),
          .policies = all_of<api::CordonPolicy>(),
          .reports = all_of<api::NodeReport>(),
          .metrics = std::nullopt,
          .has_all_claims = knows_storage,
          .budgets = all_of<api::DisruptionBudget>(),
          .storage_classes = all_of<api::StorageClass>(),
          .csi_drivers = all_of<api::CsiDriver>(),
          .device_classes = all_of<api::DeviceClass>(),
          .vendor_slices = all_of<api::VendorSlice>(),
          .device_taint_rules = std::move(taint_rules),
          .daemon_sets = all_of<api::DaemonSetRules>(),
          .unread_kinds = std::move(unread),
          .profiles = all_of<api::ClaimProfile>(),
          .resource_claims = all_of<api::ResourceClaim>(),
          .templates = all_of<api::ClaimTemplate>()};
}

void Caches::list_again() {
  is_held_ = false;
  for (const auto& [name, cache] : caches_) cache->list_again();
}

Caches::Group Caches::all() const {
  Group caches;
  caches.reserve(caches_.size());
  for (const auto& [name, cache] : caches_) caches.push_back(cache.get());
  return caches;
}

Result<api::Objects<api::NodeMetrics>> decode_node_metrics(const Response& response, std::string& skipped) {
  api::Objects<api::NodeMetrics> metrics;
  try {
    const Body body = response.body();
    for (api::Fields field(body.value()); field.next();) {
      try {
        if (field.is(0, "items"))
          metrics.push_back(std::make_shared<api::NodeMetrics>(api::NodeMetrics::decode(field)));
      } catch (const api::DecodeError& error) {
        if (skipped.empty())
          skipped =
              fmt::format("item {} of the list is malformed: {}: {}", metrics.size() + 1, error.key, error.what());
      }
    }
  } catch (const api::DecodeError& error) {
    return failure(fmt::format("the list is malformed: {}", error.what()));
  }
  return metrics;
}

}  // namespace nodesteward::kube
