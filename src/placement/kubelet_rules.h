// What decides whether a pod starts once it is on a node. The scheduler checks only the declared features.
#pragma once

#include "placement/cluster.h"
#include "placement/verdict.h"

namespace nodesteward::placement {

void check_kubelet(const Cluster& cluster, const api::Pod& pod, NodeIndex index, Verdict& verdict);

}  // namespace nodesteward::placement
