// A batch pod's CPU quota and memory limit, from its spec and from what its cgroups hold now.
#pragma once

#include <optional>

#include "reclaim/guard_post.h"

namespace nodesteward::reclaim {

// In millicores. `squeezed` is its share of what online work leaves, if that is short.
// Nothing if the quota is to stay as it is.
std::optional<std::int64_t> find_cpu_quota(const GuardPost& post, const BatchPod& pod,
                                           std::optional<std::int64_t> squeezed, Originals& originals);

// Nothing if the limit is to stay as it is.
std::optional<std::int64_t> find_memory_limit(const GuardPost& post, const BatchPod& pod, Originals& originals);

}  // namespace nodesteward::reclaim
