#pragma once

#include <expected>

#include "cli/cluster_flags.h"
#include "cordon/decision.h"

namespace nodesteward::cli {

// What cordoning would do now. The plan points into `view`. Prints the errors and warnings, if there are any.
std::expected<cordon::Plan, Exit> plan_cordons(const ClusterView& view);

}  // namespace nodesteward::cli
