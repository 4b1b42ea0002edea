// The CPUs that the kubelet's static CPU manager has pinned pods to.
#pragma once

#include <string>

#include "base/error.h"
#include "host/cpus.h"

namespace nodesteward::kubelet {

inline constexpr std::string_view cpu_manager_state_file = "cpu_manager_state";

// The CPUs that pods without pinned ones may use. Nothing if the manager pins none, and so has no such pool.
Result<std::optional<host::CpuSet>> read_shared_pool(const std::string& state_path);

}  // namespace nodesteward::kubelet
