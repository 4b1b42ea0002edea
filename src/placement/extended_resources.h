// Extended resources that a DeviceClass backs. On a node that does not offer one, the scheduler allocates DRA devices.
#pragma once

#include <string_view>

#include "placement/cluster.h"
#include "placement/verdict.h"

namespace nodesteward::placement {

// Adds a doubt and returns true if DRA may give the pod this resource on the node.
bool doubt_if_backed_by_dra(const Cluster& cluster, const api::Pod& pod, NodeIndex index, std::string_view resource,
                            Verdict& verdict);

}  // namespace nodesteward::placement
