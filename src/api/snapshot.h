#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "api/cordon_policy.h"
#include "api/node.h"
#include "api/pod.h"
#include "api/storage.h"
#include "api/usage.h"

namespace nodesteward::api {

template <class T>
using Objects = std::vector<std::shared_ptr<const T>>;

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
};

}  // namespace nodesteward::api
