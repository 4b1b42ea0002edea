#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "api/cordon_policy.h"
#include "api/daemon_set_rules.h"
#include "api/disruption_budget.h"
#include "api/dra_devices.h"
#include "api/networks.h"
#include "api/node.h"
#include "api/node_report.h"
#include "api/pod.h"
#include "api/resource_claim.h"
#include "api/storage.h"
#include "api/usage.h"

namespace nodesteward::api {

struct CacheWorkerSet;
struct ControllerLease;
struct WebhookConfig;

template <class T>
using Objects = std::vector<std::shared_ptr<const T>>;

// REQUIRES: they are sorted by key.
template <class T>
const T* find_by_key(const Objects<T>& objects, const std::string& key) {
  const auto found =
      std::ranges::partition_point(objects, [&](const auto& object) { return object->meta.compare_key(key) < 0; });
  return found != objects.end() && (*found)->meta.compare_key(key) == 0 ? found->get() : nullptr;
}

// Null if the node has no report.
inline const NodeFacts* facts_of(const Objects<NodeReport>& reports, const std::string& node) {
  const auto* report = find_by_key(reports, node);
  return report != nullptr ? &report->facts : nullptr;
}

// What a profile's names are resolved against. Each list is sorted by key.
struct NetworkCatalog {
  Objects<NetworkAttachment> attachments{};
  Objects<SpiderMultusConfig> spider_configs{};
  Objects<IpPool> pools{};
  Objects<Namespace> namespaces{};
  std::vector<std::string> shared_namespaces{"kube-system"};  // Whose networks any tenant may name.
};

// The cluster at one moment, from caches or from files. Its objects never change, so any thread may read it.
// Each list is sorted by key.
struct Snapshot {
  Objects<Node> nodes;
  Objects<Pod> pods;
  Objects<VolumeClaim> claims;
  Objects<Volume> volumes;
  Objects<CsiNode> csi_nodes;
  Objects<CordonPolicy> policies;
  Objects<NodeReport> reports;
  std::optional<Objects<NodeMetrics>> metrics;  // Nothing if there is no metrics server.
  // Whether a claim that is not here does not exist. A dump may simply have left claims out.
  bool has_all_claims = false;

  Objects<DisruptionBudget> budgets{};
  Objects<StorageClass> storage_classes{};
  Objects<CsiDriver> csi_drivers{};
  Objects<DeviceClass> device_classes{};
  Objects<VendorSlice> vendor_slices{};
  Objects<DeviceTaintRule> device_taint_rules{};  // Not sorted.
  Objects<DaemonSetRules> daemon_sets{};          // Only for the controller.
  // The titles of the kinds that could not be listed. Their objects may exist, although none is here.
  std::vector<std::string_view> unread_kinds{};

  template <class T>
  bool could_not_read() const {
    return std::ranges::count(unread_kinds, T::kind.title()) > 0;
  }

  Objects<ClaimProfile> profiles{};
  Objects<ResourceClaim> resource_claims{};
  Objects<ClaimTemplate> templates{};
  // These serve only to resolve a profile that the controller has not, so daemons leave them empty.
  Objects<SpiderClaimParameter> spider_claims{};
  NetworkCatalog networks{};

  // Only for commands.
  Objects<CacheWorkerSet> worker_sets{};
  Objects<WebhookConfig> webhooks{};
  std::optional<Objects<ControllerLease>> leases{};  // Nothing if they cannot be known.
};

}  // namespace nodesteward::api
