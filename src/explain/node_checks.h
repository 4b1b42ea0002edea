// The checks of `doctor` that look at each node: its agent, cgroups, CDI and kubelet. Pure.
#pragma once

#include "explain/checkup.h"

namespace nodesteward::explain {

bool uses_dra(const api::NodeReport& report);

void check_nodes(const Examination& cluster, Findings& findings);

}  // namespace nodesteward::explain
