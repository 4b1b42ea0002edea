// The kinds that nodesteward's CRDs define.
#pragma once

#include <array>

#include "api/nodesteward/alluxio_runtime.h"
#include "api/nodesteward/cache_worker_set.h"
#include "api/nodesteward/claim_profile.h"
#include "api/nodesteward/cordon_policy.h"
#include "api/nodesteward/node_report.h"
#include "api/nodesteward/power_policy.h"

namespace nodesteward::api {

inline constexpr std::array crd_list{&AlluxioRuntime::kind, &CacheWorkerSet::kind, &ClaimProfile::kind,
                                     &CordonPolicy::kind,   &NodeHeartbeat::kind,  &NodeReport::kind,
                                     &PowerPolicy::kind};

// For a kind in the group nodesteward.dev. Empty if the kind exists.
std::string unknown_kind_message(std::string_view kind);

}  // namespace nodesteward::api
